"""The metrics of RadEval (Xu et al., 2025). `radeval.NAME` requests the one that it calls NAME."""

from collections.abc import Mapping
from typing import Any

from metricval.metrics.radeval_adapter import evaluators
from metricval.metrics.radeval_adapter.models import is_model_downloaded
from metricval.metrics.radeval_adapter.scorer import RadEvalSpec
from metricval.metrics.spec import KnownAnswer, OutputSpec, SimilarityOutput

_UPSTREAM = "RadEval at e0a3909"
# Candidate and reference.
_PAIRS = (
    ("Pleural effusion.", "No pleural effusion."),
    ("Severe pulmonary edema.", "Mild pulmonary edema."),
    ("No acute findings. Small right pneumothorax.", "No acute findings."),
)
_LEXICAL_PAIR = ("the lungs are clear today", "the lungs are clear bilaterally")
_RADGRAPH = "radgraph.tar.gz from StanfordAIMI/RRG_scorers"
_CHEXBERT = "chexbert.pth from StanfordAIMI/RRG_scorers"


def _build_spec(
    radeval_name: str,
    outputs: Mapping[str, OutputSpec],
    *citations: str,
    repositories: tuple[str, ...] = (),
    download_description: str = "",
    is_hosted: bool = False,
    **fields: Any,
) -> RadEvalSpec:
    """Declare a metric. `outputs` has the output for each key of RadEval's per-pair result."""
    requirements = list(repositories)
    if download_description:
        requirements.append(f"{download_description} (downloaded at run time, not checked)")
    if is_hosted:
        requirements.append("an OpenAI account at run time")
        fields["evaluator_class"] = evaluators.HostedEvaluator
    return RadEvalSpec(
        name=f"radeval.{radeval_name}",
        radeval_name=radeval_name,
        outputs=tuple(outputs.values()),
        result_keys={output.name: key for key, output in outputs.items()},
        citations=(*citations, "radeval"),
        repositories=repositories,
        download_description=download_description,
        is_hosted=is_hosted,
        requirements=tuple(requirements),
        is_downloaded=lambda: all(map(is_model_downloaded, repositories)),
        # A check must not download a model or call a hosted one.
        is_checkable=not (download_description or is_hosted),
        **fields,
    )


def _build_output(name: str, label: str, variant: str, *suggested_for: str) -> OutputSpec:
    return SimilarityOutput(name, label, variant=variant, suggested_for=suggested_for)


def _build_upstream_answers(name: str, *scores: float) -> tuple[KnownAnswer, ...]:
    cases = zip(_PAIRS, scores, strict=True)
    return tuple(KnownAnswer(name, *pair, score, _UPSTREAM, 1e-5) for pair, score in cases)


GREEN_SPEC = _build_spec(
    "green",
    {"green": _build_output("green", "GREEN", "null for an unreadable answer", "green_score")},
    "green",
    repositories=("StanfordAIMI/GREEN-radllama2-7b",),
    evaluator_class=evaluators.GreenEvaluator,
    known_answers=_build_upstream_answers("green", 0.0, 0.5, 0.5),
)
RATESCORE_SPEC = _build_spec(
    "ratescore",
    {
        "ratescore": _build_output(
            "ratescore", "RaTEScore", "a report without entities is empty", "rate"
        )
    },
    "ratescore",
    repositories=("Angelakeke/RaTE-NER-Deberta", "FremyCompany/BioLORD-2023-C"),
    evaluator_class=evaluators.RateScoreEvaluator,
)
SRR_BERT_SPEC = _build_spec(
    "srrbert",
    {
        "srrbert_weighted_f1": _build_output(
            "srr_bert",
            "SRR-BERT Jaccard",
            "Jaccard index of the leaf labels with statuses",
            "f1_srr_bert",
            "srrbert_weighted_f1",
        )
    },
    "srrbert",
    repositories=("StanfordAIMI/SRR-BERT-Leaves-with-Statuses",),
    evaluator_class=evaluators.SrrBertEvaluator,
    known_answers=(
        KnownAnswer(
            "srr_bert",
            "Large left pleural effusion with compressive atelectasis.",
            "No acute cardiopulmonary process.",
            0.0,
            "RadEval 2.2.1, tests/test_srr_bert.py",
        ),
    ),
)
TEMPORAL_SPEC = _build_spec(
    "temporal",
    {
        "temporal_f1": _build_output(
            "temporal_f1",
            "Temporal F1",
            "F1 of the words for change, 1 if neither report has one",
            "temporal",
            "f1_temporal",
        )
    },
    "libra",
    download_description="Stanza's radiology model",
)
CRIMSON_SPEC = _build_spec(
    "crimson",
    {
        "crimson": _build_output(
            "crimson", "CRIMSON", "local model, no patient context, null for a truncated answer"
        )
    },
    "crimson",
    repositories=("rajpurkarlab/medgemma-4b-it-crimson",),
    evaluator_class=evaluators.CrimsonEvaluator,
)
BLEU_SPEC = _build_spec(
    "bleu",
    {"bleu": _build_output("radeval.bleu", "RadEval BLEU-4", "sentence-level, case-sensitive")},
    "bleu",
    known_answers=(KnownAnswer("radeval.bleu", *_LEXICAL_PAIR, 0.2**0.25, "the definition"),),
)
ROUGE_SPEC = _build_spec(
    "rouge",
    {
        f"rouge{order}": _build_output(
            f"radeval.rouge{order}", f"RadEval ROUGE-{order}", "F-measure, stemmed"
        )
        for order in "12L"
    },
    "rouge",
    known_answers=(KnownAnswer("radeval.rouge2", *_LEXICAL_PAIR, 0.75, "the definition"),),
)
BERTSCORE_SPEC = _build_spec(
    "bertscore",
    {
        "bertscore": _build_output(
            "radeval.bertscore", "DistilBERT BERTScore", "layer 5, F1, rescaled"
        )
    },
    "bertscore",
    repositories=("distilbert-base-uncased",),
    evaluator_class=evaluators.BertScoreEvaluator,
    known_answers=_build_upstream_answers("radeval.bertscore", 0.892751, 0.954945, 0.604184),
)
MODERNBERT_SPEC = _build_spec(
    "radeval_bertscore",
    {
        "radeval_bertscore": _build_output(
            "radeval.radeval_bertscore",
            "RadEval BERTScore",
            "layer 22, F1, not rescaled",
            "radeval_bertscore",
        )
    },
    "bertscore",
    repositories=("IAMJB/RadEvalModernBERT",),
    evaluator_class=evaluators.BertScoreEvaluator,
)
CHEXBERT_SPEC = _build_spec(
    "f1chexbert",
    {
        f"f1chexbert_sample_acc_{key}": _build_output(
            f"radeval.chexbert_accuracy_{count}",
            f"CheXbert-{count} accuracy",
            f"proportion of {count} labels that agree, not an F1",
        )
        for key, count in (("all", 14), ("5", 5))
    },
    "chexbert",
    download_description=_CHEXBERT,
)
RADBERT_CT_SPEC = _build_spec(
    "f1radbert_ct",
    {
        "f1radbert_ct_sample_acc": _build_output(
            "radeval.radbert_ct_exact_match",
            "RadBERT-CT exact match",
            "1 if all labels agree, not an F1",
            "f1radbert_ct",
        )
    },
    repositories=("IAMJB/RadBERT-CT",),
)
RADGRAPH_SPEC = _build_spec(
    "radgraph",
    {
        f"radgraph_{level}": _build_output(
            f"radeval.radgraph_{level}", f"RadEval RadGraph-XL {level}", f"{level} reward"
        )
        for level in ("simple", "partial", "complete")
    },
    "radgraphxl",
    "radgraphrewards",
    download_description="radgraph-xl.tar.gz from StanfordAIMI/RRG_scorers",
)
RADGRAPH_RADCLIQ_SPEC = _build_spec(
    "radgraph_radcliq",
    {
        "radgraph_radcliq": _build_output(
            "radeval.radgraph_radcliq", "RadEval RadGraph F1", "mean of entity F1 and relation F1"
        )
    },
    "radgraph",
    download_description=_RADGRAPH,
)
RADCLIQ_SPEC = _build_spec(
    "radcliq",
    {
        "radcliq_v1": OutputSpec(
            "radeval.radcliq",
            "RadEval RadCliQ",
            variant="v1 with idf, not inverted",
            higher_is_better=False,
        )
    },
    "radcliq",
    download_description=f"{_RADGRAPH}, chexbert.pth and distilroberta-base",
    evaluator_class=evaluators.RadCliqEvaluator,
)
MAMMO_GREEN_SPEC = _build_spec(
    "mammo_green",
    {
        "mammo_green": _build_output(
            "radeval.mammo_green", "MammoGREEN", "RadEval's default OpenAI model", "mammo_green"
        )
    },
    is_hosted=True,
)
RADFACT_CT_SPEC = _build_spec(
    "radfact_ct",
    {
        f"radfact_ct_{key}": _build_output(
            f"radeval.radfact_ct_{key}",
            f"RadFact-CT {label}",
            f"logical {label}, RadEval's default OpenAI model",
            "radfact_ct",
            "radfact",
        )
        for key, label in (("f1", "F1"), ("precision", "precision"), ("recall", "recall"))
    },
    is_hosted=True,
)
