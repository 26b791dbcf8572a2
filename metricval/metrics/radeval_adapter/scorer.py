"""The spec and the scorer of a metric that RadEval computes."""

import hashlib
import logging
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

import polars as pl

from metricval.errors import InputError
from metricval.metrics.encoders.model_scorer import check_latin_script
from metricval.metrics.radeval_adapter.evaluators import Evaluator
from metricval.metrics.radeval_adapter.models import identify_model
from metricval.metrics.spec import (
    TRUNCATED_COLUMN,
    LoaderContext,
    MetricSpec,
    Scorer,
    build_signature,
)
from metricval.notes import Note


@contextmanager
def _disable_library_logs() -> Iterator[None]:
    """Discard log records, in which RadEval quotes reports, and undo its warning filters."""
    previous_level = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(previous_level)


class _BatchFunction:
    """Holds the loaded metric between `load` and `close`."""

    def __init__(self, spec: RadEvalSpec) -> None:
        self._spec = spec
        self._evaluator: Evaluator | None = None
        self._null_count = 0

    def load(self) -> None:
        try:
            with _disable_library_logs():
                self._evaluator = self._spec.evaluator_class(self._spec.radeval_name)
        except Exception as error:
            reason = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
            raise InputError(f"RadEval could not load {self._spec.name} ({reason})") from error

    def close(self) -> None:
        self._evaluator = None

    def score_batch(self, batch: pl.DataFrame) -> pl.DataFrame:
        assert self._evaluator
        if not self._spec.is_hosted:
            check_latin_script(batch)
        with _disable_library_logs():
            results = self._evaluator.score_pairs(*batch.to_dict(as_series=False).values())
        keys = dict(self._spec.result_keys)
        if TRUNCATED_COLUMN in results:
            keys[TRUNCATED_COLUMN] = TRUNCATED_COLUMN
        scores = pl.DataFrame({name: list(map(float, results[key])) for name, key in keys.items()})
        self._null_count += int(scores.select(pl.any_horizontal(pl.all().is_nan()).sum()).item())
        return scores

    def build_notes(self, scores: pl.DataFrame) -> Iterator[Note]:
        name = self._spec.name
        evaluator_class = self._spec.evaluator_class
        if self._null_count:
            count = f"{self._null_count:,} of the distinct pairs"
            yield Note(
                "null_scores", f"{name} has no score for {count}: {evaluator_class.null_reason}."
            )
        if TRUNCATED_COLUMN in scores and (truncated_count := scores[TRUNCATED_COLUMN].sum()):
            action = f"{name} truncated a report to {evaluator_class.input_limit}"
            yield Note(
                "truncated_text", f"{action} in {truncated_count:,.0f} of {len(scores):,} pairs."
            )


def _create_scorer(context: LoaderContext) -> Scorer:
    spec = context.spec
    assert isinstance(spec, RadEvalSpec)
    options = context.options
    if spec.is_hosted and not options.allow_remote:
        raise InputError(
            f"{spec.name} sends the reports to OpenAI. Data use agreements, such as PhysioNet's, "
            "may forbid that. If yours permits it, set `allow_remote=True`."
        )
    if spec.is_hosted and not all(map(find_spec, ("openai", "tenacity"))):
        raise InputError(
            f'{spec.name} requires openai and tenacity. Run: pip install "radeval[api]"'
        )
    settings = {}
    libraries = ["radeval"]
    notes = []
    if spec.repositories:
        settings["model"] = ", ".join(identify_model(spec.name, name) for name in spec.repositories)
    if spec.repositories or spec.download_description:
        import torch

        # RadEval's precision depends on the device.
        settings["device"] = "cuda" if torch.cuda.is_available() else "cpu"
        libraries += ["torch", "transformers"]
        if options.device not in (None, settings["device"]) or options.precision != "float32":
            text = "`device=` and `precision=` do not apply to RadEval, which selects its own."
            notes.append(Note("radeval_hardware", text))
    batch_rows = spec.evaluator_class.batch_rows
    if batch_rows is None:
        notes.append(Note("corpus_dependent", f"{spec.name} depends on the table's other rows."))
    url = os.environ.get("OPENAI_BASE_URL", "") if spec.is_hosted else ""
    function = _BatchFunction(spec)
    return Scorer(
        function.score_batch,
        build_signature(*libraries, **settings),
        batch_rows=batch_rows,
        cached=batch_rows is not None,
        local_only=True,
        cache_salt=hashlib.sha256(url.encode()).hexdigest(),
        load=function.load,
        close=function.close,
        notes=tuple(notes),
        summarize=function.build_notes,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class RadEvalSpec(MetricSpec):
    """A metric that RadEval computes."""

    radeval_name: str
    result_keys: Mapping[str, str]
    """RadEval's key for each output."""
    evaluator_class: type[Evaluator] = Evaluator
    repositories: tuple[str, ...] = ()
    """The models that RadEval loads through the Hugging Face cache."""
    download_description: str = ""
    """Any model that RadEval downloads to a directory of its own."""
    is_hosted: bool = False
    loader: Callable[[LoaderContext], Scorer] = _create_scorer
    extra: str = "radeval"
    libraries: tuple[str, ...] = ("radeval",)
