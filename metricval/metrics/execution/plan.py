"""Plan and run the requested metrics. Everything is validated before any metric is computed."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain

import polars as pl

from metricval.errors import InputError, format_install_hint, format_value_list
from metricval.metrics.catalog import MetricRequest
from metricval.metrics.execution.cache import ScoreCache
from metricval.metrics.execution.dask_executor import connect_client
from metricval.metrics.execution.job import ScoringJob
from metricval.metrics.execution.pairs import (
    build_empty_text_notes,
    list_study_references,
    read_pair_texts,
)
from metricval.metrics.execution.resolver import MetricResolver, ScoreSource
from metricval.metrics.scores import ScoreColumn, Scores
from metricval.metrics.spec import TRUNCATED_COLUMN, LoaderContext, MetricSpec, Scorer
from metricval.notes import Note
from metricval.options import MetricArgument, ScoringOptions, TextColumns
from metricval.tables import Table

type StepResults = dict[MetricSpec, list[ScoreColumn]]


@dataclass(frozen=True, eq=False)
class ScoringStep:
    """One metric to compute, from `texts` or else from its required metrics."""

    spec: MetricSpec
    scorer: Scorer
    texts: pl.DataFrame | None
    required: Mapping[str, ScoreSource]

    def build_inputs(self, results: StepResults) -> pl.DataFrame:
        scores = {name: column.values for name, column in self._iter_required_columns(results)}
        return pl.DataFrame(scores) if self.texts is None else self.texts

    def build_columns(self, frame: pl.DataFrame, results: StepResults) -> Iterator[ScoreColumn]:
        """Attach its spec and signature to each output in `frame`."""
        origins = [
            f"{name}:({column.signature})" if column.signature else f"{name}:column {column.name}"
            for name, column in self._iter_required_columns(results)
        ]
        for output in self.spec.resolve_outputs(frame.columns):
            prefix = f"{output.name}|variant:{output.variant}" if output.variant else self.spec.name
            signature = "|".join([prefix, *origins, self.scorer.signature])
            yield ScoreColumn.from_frame(frame, output, signature)

    def build_notes(self, frame: pl.DataFrame) -> Iterator[Note]:
        yield from self.scorer.notes
        yield from self.scorer.summarize(frame)
        sources = self.required.values()
        if stored_names := [source.name for source in sources if isinstance(source, ScoreColumn)]:
            origin = format_value_list(stored_names)
            origin += " and from the texts" if len(stored_names) < len(sources) else ""
            text = (
                f"{self.spec.outputs[0].column_name} was computed from the table's {origin}. It "
                "is valid only if those columns contain the variants listed by `metricval metrics`."
            )
            yield Note("stored_required_metric", text)
        if self.scorer.token_limit and TRUNCATED_COLUMN in frame and frame[TRUNCATED_COLUMN].sum():
            action = f"{self.spec.name} truncated a report to {self.scorer.token_limit} tokens"
            text = f"{action} in {frame[TRUNCATED_COLUMN].sum():,.0f} of {len(frame):,} pairs."
            yield Note("truncated_text", text)

    def _iter_required_columns(self, results: StepResults) -> Iterator[tuple[str, ScoreColumn]]:
        return ((name, _get_columns(source, results)[0]) for name, source in self.required.items())


@dataclass(frozen=True, eq=False)
class ScoringPlan:
    """Metrics that have passed every check that is possible without computing them."""

    resolver: MetricResolver
    options: ScoringOptions
    sources: Sequence[ScoreSource]
    """One per entry of `metrics=`, followed by its companions."""
    steps: Sequence[ScoringStep]
    """In execution order: a metric follows its required metrics."""
    notes: Sequence[Note]

    def run(self) -> Scores:
        """Compute the metrics."""
        cache = ScoreCache() if self.options.cache else None
        table = self.resolver.table
        results: StepResults = {}
        notes = list(self.notes)
        with (
            connect_client(self.options.scheduler if self.steps else None) as client,
            ExitStack() as stack,
        ):

            def create_job(step: ScoringStep) -> ScoringJob:
                stack.callback(step.scorer.close)
                inputs = step.build_inputs(results)
                return ScoringJob(step.spec, step.scorer, inputs, table, cache, client)

            # Creating a job loads its model, so a corrupt file fails before any computation.
            jobs = {step: create_job(step) for step in self.steps if not step.required}
            for step in self.steps:
                frame = (jobs.pop(step, None) or create_job(step)).run()
                results[step.spec] = list(step.build_columns(frame, results))
                notes += step.build_notes(frame)
        columns = [column for source in self.sources for column in _get_columns(source, results)]
        # A user's function may have returned outputs that the plan could not check.
        items = (column.output if column.signature else column for column in columns)
        names = self.resolver.allocate_column_names(items)
        notes = list(dict.fromkeys(notes + (cache.notes if cache else [])))
        return Scores(tuple(map(ScoreColumn.rename, columns, names, strict=True)), tuple(notes))


def plan_scoring(
    table: Table,
    metrics: Sequence[MetricArgument],
    scoring: ScoringOptions | None = None,
    texts: TextColumns | None = None,
    *,
    recompute: Collection[str] = (),
    categories: Collection[str] | None = None,
    find_studies: Callable[[], Iterable[int]] | None = None,
) -> ScoringPlan:
    """Resolve and validate the metrics, and locate their weights.

    Parameters
    ----------
    table
        The report pairs, or their stored scores.
    metrics
        Column names, registered names, ``module:function`` paths, functions, `Metric` objects or
        `MetricSpec` objects.
    scoring
        Models, device, precision, cache and scheduler.
    texts
        The reference and candidate columns.
    recompute
        Columns that are never used instead of computing a metric. An output with one of these
        names gets the suffix `_recomputed`.
    categories
        In a study, the raters' categories. A companion that counts one category of error is then
        omitted unless the raters counted that category.
    find_studies
        Function that returns each row's study, for a metric that counts each study's reference
        once. By default each row is a study.

    Returns
    -------
    ScoringPlan
        The plan, whose `run` method computes the scores.
    """
    options = scoring or ScoringOptions()
    resolver = MetricResolver(table, recompute)
    model_paths = resolver.catalog.parse_model_paths(options)
    sources = resolver.resolve_metrics(metrics, categories)
    required = {
        spec: {name: resolver.resolve_required_metric(name) for name in spec.required_metrics}
        for spec in _list_specs(sources)
    }
    specs = _list_specs(chain(sources, *map(dict.values, required.values())))
    # Metrics without weights run first, so that a failing user function costs no model time.
    specs.sort(key=lambda spec: (bool(spec.required_metrics), bool(spec.weights)))
    needs_texts = not all(spec.required_metrics for spec in specs)
    pairs = read_pair_texts(table, texts or TextColumns()) if needs_texts else pl.DataFrame()
    _check_dependencies(specs, options)
    list_references = partial(list_study_references, pairs, find_studies)
    steps = []
    weights_errors = []
    for spec in specs:
        try:
            scorer = spec.loader(LoaderContext(spec, table, options, model_paths, list_references))
        except InputError as error:
            if not spec.weights:
                raise
            weights_errors.append(str(error))
            continue
        context = [table.get_text(name).alias(name) for name in scorer.context_columns]
        step_texts = None if spec.required_metrics else pairs.with_columns(context)
        steps.append(ScoringStep(spec, scorer, step_texts, required.get(spec, {})))
    if weights_errors:
        raise InputError("\n".join(weights_errors))
    notes = [*build_empty_text_notes(pairs), *resolver.notes]
    return ScoringPlan(resolver, options, sources, steps, notes)


def _check_dependencies(specs: Sequence[MetricSpec], options: ScoringOptions) -> None:
    if specs and isinstance(options.scheduler, str) and find_spec("distributed") is None:
        raise InputError(f"`scheduler=` requires Dask. {format_install_hint('cluster')}")
    for spec in specs:
        if missing := ", ".join(spec.missing_libraries):
            raise InputError(f"{spec.name} requires {missing}. {format_install_hint(spec.extra)}")


def _list_specs(sources: Iterable[ScoreSource]) -> list[MetricSpec]:
    specs = (source.spec for source in sources if isinstance(source, MetricRequest))
    return list(dict.fromkeys(specs))


def _get_columns(source: ScoreSource, results: StepResults) -> list[ScoreColumn]:
    if isinstance(source, ScoreColumn):
        return [source]
    if columns := [item for item in results[source.spec] if source.output in (None, item.output)]:
        return columns
    raise InputError(f'The metric "{source.spec.name}" did not return "{source.outputs[0].name}".')
