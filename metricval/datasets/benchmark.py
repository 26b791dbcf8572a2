"""The `Benchmark` type, and the helpers that the data set readers share."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from metricval.errors import InputError
from metricval.notes import Note
from metricval.options import ParsingOptions, SampleRoles, StrPath, TableSource
from metricval.tables import Table, read_table


@dataclass(frozen=True, eq=False)
class Benchmark:
    """Report pairs with human judgements, as a data set's reader returns them.

    Parameters
    ----------
    table
        One row per judgement, with the columns `pair_id`, `reference` and `candidate`. A
        `pair_id` must not depend on the row order, because scores are joined on it.
    roles
        The columns of `table` that hold the human ratings, the clusters and the raters.
    context
        Further columns that are exported and passed to metrics.
    stored
        Score columns that are part of the data set.
    lower_is_better
        The `stored` columns for which a lower score is better.
    statements
        Notes that also appear in the methods paragraph.
    """

    table: Table
    roles: SampleRoles
    context: tuple[str, ...] = ()
    stored: tuple[str, ...] = ()
    lower_is_better: tuple[str, ...] = ()
    statements: tuple[Note, ...] = ()


def find_file(directory: StrPath, name: str) -> Path | None:
    """Return the relative path `name` in `directory`, or else the shallowest file of that name."""
    directory = Path(directory).expanduser()
    expected = Path(name)
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory. Pass the directory of {expected.name}.")
    if (directory / name).is_file():
        return directory / name
    file_names = {expected.name.lower() + suffix for suffix in ("", ".gz")}
    for depth in range(4):
        paths = directory.glob("*/" * depth + "*")
        matches = sorted(path for path in paths if path.name.lower() in file_names)
        matches = [path for path in matches if path.parent.name == expected.parent.name] or matches
        if len(matches) > 1:
            raise InputError(f"{matches[0]} and {matches[1]} match. Pass the directory of one.")
        if matches:
            return matches[0]
    return None


def read_dataset_file(
    directory: StrPath, name: str, columns: Sequence[str], parsing: ParsingOptions | None
) -> Table:
    """Find the file `name` in `directory`, and read it. It must have `columns`."""
    path = find_file(directory, name)
    if path is None:
        raise InputError(f"{directory} has no file {name}. Pass the data set's directory.")
    return read_required_columns(path, columns, parsing)


def read_required_columns(
    source: TableSource, columns: Sequence[str], parsing: ParsingOptions | None
) -> Table:
    table = read_table(source, columns, parsing=parsing)
    table.require_columns(columns)
    return table


def derive_table(frame: pl.DataFrame, *sources: Table, rows: pl.Series | None = None) -> Table:
    """Wrap `frame` in a table that inherits the origins, notes and synthetic flag of `sources`."""
    if any(source.is_synthetic for source in sources):
        frame = frame.with_columns(synthetic=True)
    table = Table.from_frame(frame, sources[0].name)
    return replace(
        table,
        rows=table.rows if rows is None else rows,
        origins=tuple(origin for source in sources for origin in source.origins),
        notes=tuple(note for source in sources for note in source.notes),
    )


def compute_content_ids(*columns: Iterable[object]) -> pl.Series:
    """Hash each row's contents into a `pair_id`, for data that have no stable identifier."""
    rows = zip(*columns, strict=True)
    contents = ("\x1f".join(" ".join(str(cell).split()) for cell in row) for row in rows)
    ids = [f"p{hashlib.sha256(text.encode()).hexdigest()[:16]}" for text in contents]
    return pl.Series("pair_id", ids, pl.String)


def deduplicate_ids(ids: pl.Series) -> pl.Series:
    """Append `-2`, `-3`, ... to the second and later occurrences of an identifier."""
    occurrence = pl.int_range(1, pl.len() + 1).over(ids.name)
    suffixed = pl.format("{}-{}", ids.name, occurrence)
    unique_ids = pl.when(occurrence > 1).then(suffixed).otherwise(ids.name)
    return ids.to_frame().select(unique_ids.alias(ids.name)).to_series()
