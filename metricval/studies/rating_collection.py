"""Combine the raters' workbooks into one table that `validate` reads."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from metricval.errors import InputError, format_command
from metricval.notes import Note
from metricval.option_binding import accept_options
from metricval.rating.key import KEY_FILE_NAME, RatingKey
from metricval.rating.returns import find_workbooks, read_returns
from metricval.studies.options.rating import CollectOptions
from metricval.tables import Table
from metricval.tables.files import read_file_bytes
from metricval.tables.write import compute_checksum, validate_output_path, write_table
from metricval.taxonomy import SIGNIFICANCE_LEVELS

# The checksums of the outputs that the first release wrote.
_CHECKSUMS_FILE_NAME = ".collected"


@dataclass(frozen=True, eq=False)
class CollectedRatings:
    ratings: pl.DataFrame
    """One row per rater and completed pair, with the pair's own columns."""
    progress: pl.DataFrame
    """Each rater's number of pairs: `assigned`, `done`, and `begun` but not marked done."""
    disagreements: pl.DataFrame
    """The pairs that raters judged differently, largest difference first, with the item codes."""
    next_command: str
    notes: list[Note]


@accept_options(CollectOptions)
def collect(options: CollectOptions) -> CollectedRatings:
    """Only rows that are marked done are collected.

    Returns
    -------
    CollectedRatings
        The `ratings`, each rater's `progress`, the `disagreements`, the `next_command` and `notes`.
    """
    directory = Path(options.folder).expanduser()
    key = RatingKey.load(directory / KEY_FILE_NAME)
    workbook_paths = find_workbooks(directory)
    if not workbook_paths:
        raise InputError(f"{directory} holds no rater's workbook. Put the returned ones there.")
    entries, origins = read_returns(workbook_paths, key)
    key_origin = read_file_bytes(directory / KEY_FILE_NAME)[0]
    path = None
    if options.out:
        overwrite = options.overwrite or _is_listed_output(
            Path(options.out).expanduser(), directory
        )
        path = validate_output_path(options.out, [*origins, key_origin], overwrite, "collect")

    notes = [
        Note(
            "items_not_done",
            f"{rows['rater'][0]} made entries without marking these items done, so they were left "
            f"out: {', '.join(rows['item'])}.",
        )
        for rows in entries.filter(~pl.col("done")).partition_by("rater")
    ]
    if not entries["done"].any():
        problem = f'No row in {directory} is marked done yet. Raters choose "yes" under Done.'
        raise InputError(" ".join([problem, *notes]))
    table, targets = _build_ratings_table(entries.filter("done"), key)
    if path:
        write_table(table, path, "collect")
    return CollectedRatings(
        table.to_typed_frame(),
        _count_progress(entries, key),
        _find_disagreements(table, targets),
        _format_next_command(key, table, path),
        notes,
    )


def _is_listed_output(path: Path, directory: Path) -> bool:
    checksums_path = directory / _CHECKSUMS_FILE_NAME
    if not (path.is_file() and checksums_path.is_file()):
        return False
    return compute_checksum(path) in checksums_path.read_text().split()


def _build_ratings_table(entries: pl.DataFrame, key: RatingKey) -> tuple[Table, list[str]]:
    """Return the ratings beside their pairs, and the names of the target columns."""
    entries = entries.sort("pair_index", "rater")
    protocol = key.build_protocol()
    targets = protocol.targets
    entries = entries.with_columns(
        pl.sum_horizontal(names).alias(total) for total, names in protocol.totals.items()
    )
    columns = ["rater", "item", *targets, *protocol.entries, "comment"]
    ratings = entries.select(*dict.fromkeys(columns))
    pairs = pl.DataFrame(key.pairs, dict.fromkeys(key.pairs, pl.String))[entries["pair_index"]]
    frame = pairs.hstack(ratings).with_columns(sampling=pl.lit(key.sampling))
    return Table.from_frame(frame, untyped=key.pairs), targets


def _count_progress(entries: pl.DataFrame, key: RatingKey) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "rater": rater,
            "assigned": len(items),
            "done": entries.filter(rater=rater, done=True).height,
            "begun": entries.filter(rater=rater, done=False).height,
        }
        for rater, items in key.items.items()
    )


def _find_disagreements(table: Table, targets: list[str]) -> pl.DataFrame:
    ratings = table.frame.select(
        pl.col(table.resolve_column("pair_id")).alias("pair_id"), "rater", "item", *targets
    )
    ranges = [(pl.max(name) - pl.min(name)).over("pair_id") for name in targets]
    return ratings.filter(pl.sum_horizontal(ranges) > 0).sort(
        ranges, descending=True, maintain_order=True
    )


def _format_next_command(key: RatingKey, table: Table, path: Path | None) -> str:
    options: dict[str, str | bool] = {"metrics": ",".join(key.metrics or ["bleu2", "rouge_l"])}
    protocol = key.build_protocol()
    if protocol.choices:
        levels = ",".join(map(str, range(len(protocol.choices))))
        options |= {"errors": "severity", "levels": levels, "ordinal": True}
    elif set(SIGNIFICANCE_LEVELS) == set(protocol.totals):
        options |= {"errors": "significant", "insignificant": "insignificant"}
    else:
        options["errors"] = "total"
    options["rater"] = "rater"
    if table.find_column("system"):
        options["system"] = "system"
    return format_command("validate", str(path or "RATINGS"), **options)
