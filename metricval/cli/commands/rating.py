"""The commands of a rating study."""

from metricval import studies
from metricval.cli.output import print_notes, print_tidy_table
from metricval.errors import format_command
from metricval.studies.options.rating import CollectOptions, SheetsOptions

_MAX_DISAGREEMENT_ROWS = 30


def run_sheets(_: str, options: SheetsOptions) -> None:
    print_notes(studies.sheets(**vars(options)).notes)
    next_command = format_command("collect", str(options.out), out="ratings.csv")
    print(f"\nWhen the workbooks are back in {options.out}: {next_command}")


def run_collect(_: str, options: CollectOptions) -> None:
    collected = studies.collect(**vars(options))
    caption = "Each rater's pairs. Those begun have entries but are not marked done."
    print_tidy_table(collected.progress, caption)
    disagreements = collected.disagreements
    if pair_count := disagreements["pair_id"].n_unique():
        caption = f"Raters disagree on {pair_count:,} pairs, to discuss, widest first."
        if disagreements.height > _MAX_DISAGREEMENT_ROWS:
            caption += f" These are the first {_MAX_DISAGREEMENT_ROWS} rows."
        print_tidy_table(disagreements.head(_MAX_DISAGREEMENT_ROWS), caption)
    print_notes(collected.notes)
    print(f"\nWrote {collected.ratings.height:,} ratings, with report text, to {options.out}")
    print(f"Next: {collected.next_command}")
