"""An LLM judge that lists a candidate's errors in RadEvalX's categories."""

from metricval.metrics.spec import LoaderContext, MetricSpec, OutputSpec, Scorer, SimilarityOutput
from metricval.taxonomy import ERROR_CATEGORIES, SIGNIFICANCE_LEVELS


def _create_scorer(context: LoaderContext) -> Scorer:
    from metricval.metrics.llm.scorer import create_scorer

    return create_scorer(context)


def _build_count_output(level: str, category: str | None = None) -> OutputSpec:
    name = f"{level}_{category}" if category else level
    description = name.replace("_", " ") if category else f"{level} errors"
    # The benchmarks' categories, whose names have no level, count the significant errors.
    columns = (name, category) if level == "significant" else (name,)
    return OutputSpec(
        f"llm_{name}",
        f"LLM {description}",
        variant=f"count of {description}",
        higher_is_better=False,
        predicts_errors=True,
        categories=tuple(map(str, columns)) if category else (),
    )


_COUNTS = (
    *map(_build_count_output, SIGNIFICANCE_LEVELS),
    *(
        _build_count_output(level, name)
        for level in SIGNIFICANCE_LEVELS
        for name in ERROR_CATEGORIES
    ),
)
_SCORE = SimilarityOutput(
    "llm_judge",
    "LLM judge",
    variant="matched findings / (matched findings + significant errors)",
    suggested_for=("judge", "llm", "llm_as_a_judge"),
    companions=tuple(output.name for output in _COUNTS),
)

SPEC = MetricSpec(
    name="llm_judge",
    outputs=(_SCORE, *_COUNTS),
    loader=_create_scorer,
    extra="judge",
    libraries=("openai",),
    # The score is GREEN's formula, and the categories are RadEvalX's.
    citations=("green", "radevalx"),
    requirements=("an OpenAI-compatible server at run time",),
    is_checkable=False,
)
