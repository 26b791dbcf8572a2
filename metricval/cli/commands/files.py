"""The commands that write a table of pairs."""

from pathlib import Path

from metricval import datasets, studies
from metricval.cli.output import print_notes, print_tidy_table
from metricval.datasets.spec import StandInOptions
from metricval.errors import format_command
from metricval.studies.options.injection import InjectOptions
from metricval.studies.options.scoring import ScoreCommandOptions


def run_score(_: str, options: ScoreCommandOptions) -> None:
    from metricval.studies.pair_scoring import score_and_summarize
    from metricval.studies.signatures_file import get_signatures_path

    content = score_and_summarize(options)
    for section in content.sections:
        print_tidy_table(section.table, section.caption, content.labels)
    # The summary of the input was logged before the scoring.
    print_notes(note for note in content.notes if note.code != "input_summary")
    if options.out:
        print(f"\nWrote {options.out} and {get_signatures_path(Path(options.out))}")
    else:
        print("\nGive --out FILE to keep each pair's scores.")


def run_inject(_: str, options: InjectOptions) -> None:
    print(f"Wrote {studies.inject(**vars(options)).height:,} pairs to {options.out}")


def run_stand_in(_: str, options: StandInOptions) -> None:
    path = datasets.stand_in(**vars(options))
    print(f"Wrote synthetic data. Next: {format_command(options.name, str(path))}")
