"""List the registered metrics with their requirements, and check their known answers."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import cast

import polars as pl

from metricval.errors import InputError
from metricval.metrics.catalog import MetricCatalog, MetricRequest, list_builtin_outputs
from metricval.metrics.execution.plan import plan_scoring
from metricval.metrics.spec import MetricSpec
from metricval.metrics.weights import ModelNotDownloadedError, locate_model_files
from metricval.options import ModelOptions, ScoringOptions
from metricval.tables import Table

_LIST_SCHEMA = ["metric", "column", "direction", "variant", "needs", "present"]
_CHECK_SCHEMA = ["metric", "case", "expected", "found", "source", "status"]


def list_metrics(scoring: ModelOptions) -> pl.DataFrame:
    """Return one row per output of each registered metric, without downloading or loading a model.

    A broken plug-in has one row, with its error as the variant. Counts by category are omitted.
    """
    catalog = MetricCatalog()
    model_paths = catalog.parse_model_paths(scoring)
    installed = {spec for spec in catalog.specs if _is_installed(spec, model_paths)}
    builtin_names = [output.name for output in list_builtin_outputs() if not output.categories]
    rows = []
    for name in dict.fromkeys([*builtin_names, *catalog.plugins]):
        try:
            request = cast(MetricRequest, catalog.find_request(name))
            required = map(catalog.find_required_metric, request.spec.required_metrics)
            is_present = {request.spec, *(spec for spec, _ in required)} <= installed
        except InputError as error:
            rows.append((name, name, "unavailable", str(error), "a working plug-in", False))
            continue
        needs = _describe_requirements(request.spec)
        for output in request.outputs:
            direction = f"{'lower' if output.higher_is_better is False else 'higher'} is better"
            variant = output.variant or "plug-in"
            rows.append((name, output.column_name, direction, variant, needs, is_present))
    return pl.DataFrame(rows, _LIST_SCHEMA, orient="row")


def check_known_answers(scoring: ModelOptions) -> pl.DataFrame:
    """Run the known answers of every installed metric, without the cache or a download.

    A built-in metric that has none is "not checked", or "not checkable" if none can apply. A
    plug-in that has none is omitted, and one that raises is "FAILED".
    """
    catalog = MetricCatalog()
    model_paths = catalog.parse_model_paths(scoring)
    options = ScoringOptions(model=scoring.model, device=scoring.device, cache=False)
    rows: list[tuple] = []
    for spec in catalog.specs:
        is_installed = _is_installed(spec, model_paths)
        if is_installed and spec.known_answers:
            try:
                rows += _run_known_answers(spec, options)
            except Exception as error:
                if spec in catalog.builtins:
                    raise
                rows.append((f"{spec.name}: {error}", None, None, None, None, "FAILED"))
        elif spec.known_answers or spec in catalog.builtins:
            status = "not checked" if spec.is_checkable else "not checkable"
            status = status if is_installed else "not installed"
            rows.append((spec.name, None, None, None, None, status))
    return pl.DataFrame(rows, _CHECK_SCHEMA, orient="row", infer_schema_length=None)


def _run_known_answers(spec: MetricSpec, options: ScoringOptions) -> Iterator[tuple]:
    pairs = pl.DataFrame(
        {"reference": case.reference, "candidate": case.candidate, **case.required_scores}
        for case in spec.known_answers
    )
    scores = plan_scoring(Table.from_frame(pairs), [spec], options).run()
    values = {column.output.name: column.values for column in scores.columns}
    for row_index, case in enumerate(spec.known_answers):
        actual = values[case.output_name][row_index]
        is_close = actual is not None and abs(actual - case.expected) <= case.tolerance
        status = "passed" if is_close else "FAILED"
        description = f"{case.candidate} / {case.reference}"
        yield case.output_name, description, case.expected, actual, case.source, status


def _is_installed(spec: MetricSpec, model_paths: Mapping[str, Path]) -> bool:
    try:
        if spec.weights and not spec.missing_libraries:
            locate_model_files(spec.weights, model_paths, allow_download=False)
    except ModelNotDownloadedError:
        return False
    return not spec.missing_libraries and spec.is_downloaded()


def _describe_requirements(spec: MetricSpec) -> str:
    requirements = [f'the "{spec.extra}" extra'] if spec.extra else []
    if spec.weights:
        requirements.append(f"{spec.weights.files[0]} from {spec.weights.repository}")
    if spec.required_metrics:
        requirements.append(f"{', '.join(spec.required_metrics)}, computed or as columns")
    return "; ".join([*requirements, *spec.requirements]) or "nothing"
