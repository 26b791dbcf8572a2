"""BERTScore on other models than the published one, through the bert-score library."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from metricval.errors import InputError, format_install_hint, quote_value
from metricval.metrics.encoders.model_scorer import ModelConfig, ModelMetricSpec
from metricval.metrics.metric import Metric
from metricval.metrics.spec import TRUNCATED_COLUMN, KnownAnswer, SimilarityOutput, build_signature
from metricval.metrics.weights import WeightsSpec
from metricval.options import ScoringOptions, StrPath

if TYPE_CHECKING:
    from metricval.metrics.encoders.bert_score_model import WindowEmbeddings

_NAME = "bertscore_multilingual"
# bert-score's layer for bert-base-multilingual-cased.
_LAYER = 9
# For the references and template candidates that recur within one call.
_MAX_CACHED_TEXTS = 256


def create_bertscore(
    model: StrPath,
    *,
    layer: int | None = None,
    idf: bool = False,
    long_texts: str = "window",
    device: str | None = None,
    name: str = "bertscore_custom",
) -> Metric:
    """Load a model, and create a metric that is bert-score's F1 on it, not rescaled.

    The scores are not cached, and are computed in this process.

    Parameters
    ----------
    model
        Hugging Face repository, or a local directory.
    layer
        Layer whose token vectors are matched. Defaults to bert-score's choice, if it has one.
    idf
        Weight tokens by their inverse document frequency in the references of the scored table.
        A pair's score then depends on the other rows.
    long_texts
        For a text over the model's token limit: "window" scores all of it in consecutive windows,
        and "truncate" only its start, as bert-score does.
    device
        A torch device. Defaults to the GPU, if there is one.
    name
        Name of the score column.

    Returns
    -------
    Metric
        A higher-is-better metric, whose signature records these settings.
    """
    options = ScoringOptions(long_texts=long_texts, device=device)
    if find_spec("bert_score") is None:
        raise InputError(f"create_bertscore requires bert_score. {format_install_hint('neural')}")
    from metricval.metrics.encoders.bert_score_model import BertScoreModel, compute_f1
    from metricval.metrics.encoders.hardware import Hardware

    path = Path(model).expanduser()
    source = str(path) if path.is_dir() else str(model)
    # A local directory is identified by its name alone, because the signature is published.
    model_name = path.resolve().name if path.is_dir() else source
    layer = _resolve_layer(model_name, layer)
    hardware = Hardware.select(options.device, options.precision)
    try:
        scorer = BertScoreModel(source, layer, hardware, long_texts)
    except (OSError, ValueError, AssertionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{source} cannot be loaded at layer {layer}: {reason}") from error

    def score_pairs(references: list[str], candidates: list[str]) -> list[float]:
        weights = scorer.compute_idf_weights(references) if idf else scorer.uniform_weights
        encode = lru_cache(_MAX_CACHED_TEXTS)(partial(scorer.encode_text, token_weights=weights))
        with hardware.set_precision():
            return [
                compute_f1(encode(reference), encode(candidate)) if candidate.strip() else 0.0
                for reference, candidate in zip(references, candidates, strict=True)
            ]

    # The signature of a `Metric` contains its function's name.
    settings = {"model": model_name, "layer": layer, "idf": idf, "long_texts": long_texts}
    signature = build_signature("bert_score", "torch", "transformers", **settings)
    score_pairs.__name__ = f"bertscore({signature})"
    return Metric(name, score_pairs, higher_is_better=True)


def _resolve_layer(model_name: str, layer: int | None) -> int:
    from bert_score.utils import model2layers

    if layer is None:
        # bert-score lists the older models without their organization.
        layer = model2layers.get(model_name) or model2layers.get(model_name.rpartition("/")[2])
    if layer is None:
        raise InputError(f"bert-score has no default layer for {model_name}. Set `layer=`.")
    if not isinstance(layer, int):
        raise InputError(f"`layer=` must be an integer, got {quote_value(layer)}.")
    return layer


class MultilingualBertScore:
    def __init__(self, config: ModelConfig) -> None:
        from transformers.utils import logging

        from metricval.metrics.encoders.bert_score_model import BertScoreModel

        # transformers would print a progress bar, and list the unused pre-training heads.
        verbosity = logging.get_verbosity()
        has_progress_bar = logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            source = str(config.files.encoder_directory)
            self.model = BertScoreModel(source, _LAYER, config.select_hardware(), config.long_texts)
        finally:
            logging.set_verbosity(verbosity)
            if has_progress_bar:
                logging.enable_progress_bar()

    def encode_texts(self, texts: Sequence[str]) -> Iterator[WindowEmbeddings]:
        return (self.model.encode_text(text, self.model.uniform_weights) for text in texts)

    def score_pair(self, reference: WindowEmbeddings, candidate: WindowEmbeddings) -> dict:
        from metricval.metrics.encoders.bert_score_model import compute_f1

        exceeds_limit = reference.exceeds_limit or candidate.exceeds_limit
        return {_NAME: compute_f1(reference, candidate), TRUNCATED_COLUMN: exceeds_limit}


_VARIANT = "F1, layer 9, no idf, not rescaled"
_CASES = (
    ("左侧少量胸腔积液。", "右侧大量胸腔积液。", 0.979037),
    ("Kein Pleuraerguss.", "Herz normal groß, kein Erguss.", 0.701933),
)

SPEC = ModelMetricSpec(
    name=_NAME,
    outputs=(SimilarityOutput(_NAME, "Multilingual BERTScore", variant=_VARIANT),),
    model_class=MultilingualBertScore,
    is_english_only=False,
    weights=WeightsSpec(
        _NAME,
        "google-bert/bert-base-multilingual-cased",
        ("model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"),
        sha256="876f584f15ebf14887dec17539c114bb99a032e96b9e72507a51c41e205337fc",
        alternative_names=("pytorch_model.bin",),
    ),
    libraries=(*ModelMetricSpec.libraries, "bert_score"),
    citations=("bertscore",),
    known_answers=tuple(KnownAnswer(_NAME, *case, "bert-score 0.3.13", 1e-4) for case in _CASES),
)
