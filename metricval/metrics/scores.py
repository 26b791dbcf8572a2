"""The result of scoring: the score columns and their metadata."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from metricval.metrics.catalog import list_builtin_outputs
from metricval.metrics.spec import OutputSpec
from metricval.notes import Note


@dataclass(frozen=True, eq=False)
class ScoreColumn:
    """One Float64 score per row of the table."""

    values: pl.Series
    output: OutputSpec
    signature: str | None = None
    """None for a column that was read from the table."""
    statistics: pl.DataFrame | None = None
    """Each row's sufficient statistics, if `output` has an aggregate and was computed."""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, output: OutputSpec, signature: str) -> ScoreColumn:
        """Select `output` and its statistics from the columns that a scorer returned."""
        nulls = pl.repeat(None, len(frame), dtype=pl.Float64, eager=True).alias(output.name)
        statistics = frame.select(output.aggregate.statistics) if output.aggregate else None
        values = frame[output.name] if output.has_pair_scores else nulls
        return cls(values, output, signature, statistics)

    @property
    def name(self) -> str:
        return self.values.name

    def rename(self, name: str) -> ScoreColumn:
        return replace(self, values=self.values.alias(name))


@dataclass(frozen=True, eq=False)
class Scores:
    """The score columns in the requested order, and the notes to report with them."""

    columns: tuple[ScoreColumn, ...]
    notes: tuple[Note, ...]

    @property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame([column.values for column in self.columns])

    @property
    def signatures(self) -> dict[str, str]:
        return {column.name: column.signature for column in self.columns if column.signature}

    @property
    def computed(self) -> tuple[str, ...]:
        """The columns that were not read from the table."""
        return tuple(self.signatures)

    @property
    def declared(self) -> frozenset[str]:
        """The columns whose direction is declared by their metric."""
        return self._select_names(lambda output: output.higher_is_better is not None)

    @property
    def lower_is_better(self) -> frozenset[str]:
        """The columns that are declared lower-is-better. Their values are not negated."""
        return self._select_names(lambda output: output.higher_is_better is False)

    @property
    def predicts_errors(self) -> frozenset[str]:
        return self._select_names(lambda output: output.predicts_errors)

    @property
    def builtins(self) -> dict[str, str]:
        """The output name of each column that a built-in metric computed."""
        outputs = {column.name: column.output for column in self.columns if column.signature}
        builtin_outputs = list_builtin_outputs()
        return {name: output.name for name, output in outputs.items() if output in builtin_outputs}

    def _select_names(self, predicate: Callable[[OutputSpec], bool]) -> frozenset[str]:
        return frozenset(column.name for column in self.columns if predicate(column.output))
