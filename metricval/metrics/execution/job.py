"""Run one scorer over a table: read the cached scores, and compute the rest in batches."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from metricval.errors import InputError, format_value_list
from metricval.metrics.errors import BatchError
from metricval.metrics.execution.cache import ScoreCache, compute_cache_keys
from metricval.metrics.execution.dask_executor import score_remotely, should_run_remotely
from metricval.metrics.execution.local_executor import score_locally
from metricval.metrics.execution.pairs import find_empty_texts
from metricval.metrics.spec import MetricSpec, Scorer
from metricval.progress import track_progress
from metricval.tables import Table

_LOOKUP_CHUNK_ROWS = 20_000


@dataclass(eq=False)
class ScoringJob:
    """The state of one scorer's run. Creating it reads the cache and loads the model, if needed."""

    spec: MetricSpec
    scorer: Scorer
    inputs: pl.DataFrame
    """The columns that `scorer` receives, with one row per row of `table`."""
    table: Table
    cache: ScoreCache | None
    client: Any

    def __post_init__(self) -> None:
        self._scores: dict[str, np.ndarray] = {}
        is_skipped, self._is_empty_candidate = find_empty_texts(self.inputs)
        # An empty candidate still adds its reference to a corpus aggregate's statistics.
        outputs = self.spec.outputs
        if all(item.empty_candidate_score is not None and not item.aggregate for item in outputs):
            is_skipped |= self._is_empty_candidate
        self._pending_rows = np.flatnonzero(~is_skipped)
        # For each row, the first row that has the same inputs.
        self._source_rows = np.arange(len(self.inputs))
        if self.scorer.cached:
            self._deduplicate_and_read_cache()
        if len(self._pending_rows) and not should_run_remotely(self.scorer, self.client):
            self.scorer.load()

    def run(self) -> pl.DataFrame:
        """Score the pending rows, and return one column per output of the scorer."""
        row_batches = self._split_batches() if len(self._pending_rows) else []
        batches = enumerate(self.inputs[rows] for rows in row_batches)
        if should_run_remotely(self.scorer, self.client):
            results = score_remotely(self.client, self.spec.name, self.scorer, batches)
        else:
            results = score_locally(self.scorer, batches)
        with closing(results), track_progress(self.spec.name, len(self._pending_rows)) as advance:
            for batch_index, result in results:
                rows = row_batches[batch_index]
                if isinstance(result, BatchError):
                    raise self._make_error(rows, result.problem, result.row_index)
                self._record_scores(rows, result)
                if self.cache and self.scorer.cached:
                    # A missing score can be transient, as after a timeout, so it is not cached.
                    is_complete = ~np.isnan(result.to_numpy()).any(axis=1)
                    keys = self._compute_keys(rows[is_complete])
                    self.cache.write_entries(keys, result.filter(is_complete).to_dicts())
                advance(len(rows))
        outputs = self.spec.outputs
        columns = self._scores or self._allocate_columns(self.spec.scorer_columns)
        columns = {name: scores[self._source_rows] for name, scores in columns.items()}
        for output in outputs:
            if output.name in columns and output.empty_candidate_score is not None:
                columns[output.name][self._is_empty_candidate] = output.empty_candidate_score
        return pl.DataFrame(columns, nan_to_null=True)

    def _allocate_columns(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        return {name: np.full(len(self.inputs), np.nan) for name in names}

    def _deduplicate_and_read_cache(self) -> None:
        """Reduce the pending rows to the first occurrence of each uncached input."""
        first_rows: dict[bytes, int] = {}
        uncached_rows = []
        for start in range(0, len(self._pending_rows), _LOOKUP_CHUNK_ROWS):
            rows = self._pending_rows[start : start + _LOOKUP_CHUNK_ROWS]
            keyed_rows = list(zip(self._compute_keys(rows), rows.tolist(), strict=True))
            self._source_rows[rows] = [first_rows.setdefault(key, row) for key, row in keyed_rows]
            new_keys = [key for key, row in keyed_rows if first_rows[key] == row]
            entries = self.cache.read_entries(new_keys) if self.cache else {}
            uncached_rows += [first_rows[key] for key in new_keys if key not in entries]
            if entries:
                schema = dict.fromkeys(next(iter(entries.values())), pl.Float64)
                scores = pl.DataFrame(list(entries.values()), schema)
                self._record_scores(np.array([first_rows[key] for key in entries]), scores)
        # Rows with the same reference (column 0) become adjacent, so that a model encodes it once.
        rows = np.array(uncached_rows, dtype=int)
        hashes = self.inputs.to_series(0).hash().to_numpy()[rows]
        _, first_indices, group_indices = np.unique(hashes, return_index=True, return_inverse=True)
        self._pending_rows = rows[np.argsort(first_indices[group_indices], kind="stable")]

    def _split_batches(self) -> list[np.ndarray]:
        rows = self._pending_rows
        if self.scorer.batch_bytes:
            sizes = self.inputs.select(pl.sum_horizontal(pl.all().str.len_bytes())).to_series()
            batch_indices = sizes.to_numpy()[rows].cumsum() // self.scorer.batch_bytes
        else:
            batch_indices = np.arange(len(rows)) // (self.scorer.batch_rows or len(rows))
        return np.split(rows, np.flatnonzero(np.diff(batch_indices)) + 1)

    def _compute_keys(self, rows: np.ndarray) -> list[bytes]:
        signature = self.scorer.signature + self.scorer.cache_salt
        # An entry that lacks one of the statistics must not match.
        fields = [self.spec.name, signature, *self.spec.statistic_names]
        return compute_cache_keys("|".join(fields), self.inputs[rows])

    def _record_scores(self, rows: np.ndarray, scores: pl.DataFrame) -> None:
        if not isinstance(scores, pl.DataFrame) or len(scores) != len(rows):
            raise self._make_error(rows, "must return a polars DataFrame with one row per pair.")
        self._scores = self._scores or self._allocate_columns(scores.columns)
        if set(scores.columns) != set(self._scores):
            names, earlier_names = map(format_value_list, (scores.columns, self._scores))
            hint = "Return the same outputs for all pairs, and change the version when they change."
            raise self._make_error(rows, f"returned {names} after {earlier_names}. {hint}", 0)
        for column in scores:
            self._scores[column.name][rows] = column.to_numpy()

    def _make_error(self, rows: np.ndarray, problem: str, index: int | None = None) -> InputError:
        """Locate `problem` at `rows[index]`, or in the whole batch if `index` is None."""
        problem = f'the metric "{self.spec.name}" {problem}'
        if index is not None or len(rows) == 1:
            return self.table.make_error(rows[index or 0], None, problem)
        first_row, last_row = self.table.rows.gather([rows.min(), rows.max()])
        return InputError(f"{self.table.name}, rows {first_row} to {last_row}: {problem}")
