"""A scorer that loads its model once per process, and encodes each distinct text once."""

import threading
from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import polars as pl

from metricval.errors import InputError
from metricval.metrics import weights
from metricval.metrics.errors import BatchError
from metricval.metrics.spec import (
    TRUNCATED_COLUMN,
    LoaderContext,
    MetricSpec,
    Scorer,
    build_signature,
)
from metricval.metrics.weights import ModelFiles, WeightsSpec
from metricval.notes import Note
from metricval.tables.scripts import find_non_latin_texts

if TYPE_CHECKING:
    from metricval.metrics.encoders.encoder import Encoder
    from metricval.metrics.encoders.hardware import Hardware

# BERT's maximum sequence length, including the start and end tokens.
TOKEN_LIMIT = 512
# Their versions cannot affect a score, so the signature omits them.
_UNSIGNED_LIBRARIES = ("huggingface_hub", "cachetools")
# About 100 short pairs, so that an interrupted run loses only a few seconds of work.
_BATCH_BYTES = 50_000
# For texts that recur across batches, such as a template candidate.
_ENCODING_CACHE_BYTES = 200_000_000
# A candidate of one or two stray characters is a generator's error, and is scored as such.
_MIN_NON_LATIN_LETTERS = {"reference": 1, "candidate": 3}
_SCRIPT_HINT = "Use bertscore_multilingual, bleu2 or rouge_l in `metrics=`."
# Also serializes the imports of torch and transformers in a multithreaded Dask worker.
_LOAD_LOCK = threading.Lock()


class Model(Protocol):
    """Encodes each text as an object with `nbytes`, and scores a pair from its two encodings."""

    def encode_texts(self, texts: Sequence[str]) -> Iterable[Any]: ...

    def score_pair(self, reference: Any, candidate: Any) -> dict[str, float]: ...


@dataclass(frozen=True)
class ModelConfig:
    """Everything that a process needs to load exactly the planned model."""

    model_class: Callable[[ModelConfig], Model]
    libraries: tuple[str, ...]
    model_paths: tuple[tuple[str, Path], ...]
    device: str | None
    precision: str
    files: ModelFiles
    long_texts: str = "window"
    signature: str = ""
    is_remote: bool = field(default=False, compare=False)
    """Whether `files` are another process's. A worker locates its own, and compares signatures."""

    def load(self) -> Model:
        with _LOAD_LOCK:
            return _load_cached_model(self)

    def select_hardware(self) -> Hardware:
        from metricval.metrics.encoders.hardware import Hardware

        return Hardware.select(self.device, self.precision)

    def create_encoder(self, tensors: dict, layer_count: int | None = None) -> Encoder:
        from metricval.metrics.encoders.encoder import Encoder

        return Encoder(self.files.encoder_directory, tensors, self.select_hardware(), layer_count)


class ModelBatchFunction:
    """The batch function of a model. A copy or an unpickled instance has an empty cache."""

    def __init__(self, config: ModelConfig, is_english_only: bool) -> None:
        from cachetools import LRUCache

        self._config = config
        self._is_english_only = is_english_only
        self._cache: MutableMapping[str, Any] = LRUCache(
            _ENCODING_CACHE_BYTES, lambda encoding: min(encoding.nbytes, _ENCODING_CACHE_BYTES)
        )

    def __copy__(self) -> ModelBatchFunction:
        return ModelBatchFunction(self._config, self._is_english_only)

    def __reduce__(self) -> tuple[type, tuple[ModelConfig, bool]]:
        return ModelBatchFunction, (replace(self._config, is_remote=True), self._is_english_only)

    def __call__(self, pairs: pl.DataFrame) -> pl.DataFrame:
        if self._is_english_only:
            check_latin_script(pairs)
        model = self._config.load()
        texts = dict.fromkeys(text for pair in pairs.iter_rows() for text in pair)
        encodings = {text: self._cache[text] for text in texts if text in self._cache}
        with self._config.select_hardware().set_precision():
            if new_texts := [text for text in texts if text not in encodings]:
                encodings.update(zip(new_texts, model.encode_texts(new_texts), strict=True))
            scores = [model.score_pair(*map(encodings.get, pair)) for pair in pairs.iter_rows()]
        self._cache.update(encodings)
        return pl.DataFrame(scores, dict.fromkeys(scores[0], pl.Float64))


def check_latin_script(pairs: pl.DataFrame) -> None:
    """Raise `BatchError` for the first text of `pairs` that is mostly in another script."""
    for role, min_letter_count in _MIN_NON_LATIN_LETTERS.items():
        if row_indices := find_non_latin_texts(pairs[role], min_letter_count).arg_true().to_list():
            problem = f"reads only English, and the {role} is mostly not in Latin script."
            raise BatchError(f"{problem} {_SCRIPT_HINT}", row_indices[0])


def _check_reference_script(context: LoaderContext) -> None:
    """Reject a table in another script before any download. Each batch is checked later."""
    is_non_latin = find_non_latin_texts(context.list_references().cast(pl.String))
    if is_non_latin.sum() > len(is_non_latin) / 2:
        raise InputError(
            f"{context.spec.name} reads only English, and the references of {context.table.name} "
            f"are mostly not in Latin script. {_SCRIPT_HINT}"
        )


def _create_scorer(context: LoaderContext) -> Scorer:
    """Locate and hash the weights. The model is loaded later, and only if a pair is uncached."""
    spec = context.spec
    assert isinstance(spec, ModelMetricSpec)
    if spec.is_english_only:
        _check_reference_script(context)
    options = context.options
    names = spec.weights.path_names
    paths = tuple((name, path) for name, path in context.model_paths.items() if name in names)
    files = weights.locate_model_files(spec.weights, context.model_paths)
    libraries = tuple(name for name in spec.libraries if name not in _UNSIGNED_LIBRARIES)
    device = options.device and str(options.device)
    long_texts = options.long_texts if spec.token_limit else "window"
    config = ModelConfig(
        spec.model_class, libraries, paths, device, options.precision, files, long_texts
    )
    signature, notes = _identify_model(config)
    config = replace(config, signature=signature)
    return Scorer(
        ModelBatchFunction(config, spec.is_english_only),
        signature,
        batch_bytes=_BATCH_BYTES,
        cached=True,
        load=config.load,
        token_limit=spec.token_limit if long_texts == "truncate" else None,
        notes=notes + weights.build_vocabulary_notes(spec.weights, context.model_paths),
        summarize=partial(_describe_windows, spec, long_texts),
    )


def _describe_windows(
    spec: ModelMetricSpec, long_texts: str, scores: pl.DataFrame
) -> Iterator[Note]:
    if long_texts != "window" or TRUNCATED_COLUMN not in scores:
        return
    if pair_count := scores[TRUNCATED_COLUMN].sum():
        yield Note(
            "windowed_text",
            f"{spec.name} scored a report of over {spec.token_limit} tokens in windows in "
            f'{pair_count:,.0f} of {len(scores):,} pairs. `long_texts="truncate"` scores only the '
            "first window, as the upstream metric does.",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelMetricSpec(MetricSpec):
    """A metric that `model_class` computes from published weights."""

    model_class: Callable[[ModelConfig], Model]
    weights: WeightsSpec
    token_limit: int | None = TOKEN_LIMIT
    """None if the model always splits a long text into windows, whatever `long_texts` is."""
    is_english_only: bool = True
    loader: Callable[[LoaderContext], Scorer] = _create_scorer
    extra: str = "neural"
    libraries: tuple[str, ...] = ("torch", "transformers", "tokenizers", *_UNSIGNED_LIBRARIES)


def _identify_model(config: ModelConfig) -> tuple[str, tuple[Note, ...]]:
    """Return the signature of the scores from `config.files`, and any note on the weights."""
    with weights.translate_load_errors(config.files.spec, config.files.weights_path):
        weights_hash, encoder_hash = weights.hash_model_files(config.files)
    notes = weights.build_weights_notes(config.files, weights_hash)
    model = "unpublished weights" if notes else config.files.spec.repository
    settings = {"model": model, "weights": weights_hash[:16], "encoder": encoder_hash[:16]}
    settings |= {"long_texts": config.long_texts, "precision": config.precision}
    return build_signature(*config.libraries, **settings), notes


@lru_cache(maxsize=4)
def _load_cached_model(config: ModelConfig) -> Model:
    spec = config.files.spec
    if config.is_remote:
        config = replace(config, files=weights.locate_model_files(spec, dict(config.model_paths)))
        if (signature := _identify_model(config)[0]) != config.signature:
            raise InputError(
                f"{spec.name} has the signature {signature} on the worker and {config.signature} "
                "on the client. Install the same files and library versions on both."
            )
    hardware = config.select_hardware()
    with weights.translate_load_errors(spec, config.files.weights_path), hardware.set_precision():
        return config.model_class(config)
