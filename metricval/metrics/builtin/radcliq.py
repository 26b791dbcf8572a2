"""RadCliQ (Yu et al., Patterns 2023): a linear model of other metrics, negated.

The coefficients are those of CXR-Report-Metric's pickled scikit-learn models. The 2022 model is
the one at its commit c2d3ba6.
"""

from typing import NamedTuple

import polars as pl

from metricval.metrics.spec import KnownAnswer, MetricSpec, OutputSpec, Scorer, build_signature

_PERFECT_PAIR = ("a report whose required metrics score 1", "its reference")
_UPSTREAM = "CXR-Report-Metric, as run by gssriram/MoERad"


class Term(NamedTuple):
    mean: float
    scale: float
    coefficient: float


def _build_spec(
    output: OutputSpec, raw: OutputSpec, perfect: tuple[float, str], intercept: float, **terms: Term
) -> MetricSpec:
    """Declare the negative of a regression that predicts an error count from standardized scores.

    `raw` labels a stored column that has the output's name, which is not negated.
    `perfect` is the known answer where every required score is 1, and its source.
    """

    def score_batch(scores: pl.DataFrame) -> pl.DataFrame:
        first_term, *other_terms = (
            term.coefficient * (scores[name] - term.mean) / term.scale
            for name, term in terms.items()
        )
        return pl.DataFrame({output.name: -sum(other_terms, first_term + intercept)})

    case = KnownAnswer(output.name, *_PERFECT_PAIR, *perfect, 1e-4, dict.fromkeys(terms, 1.0))
    return MetricSpec(
        name=output.name,
        outputs=(output,),
        loader=lambda _: Scorer(score_batch, build_signature()),
        required_metrics=tuple(terms),
        citations=("radcliq",),
        known_answers=(case,),
        external_outputs=(raw,),
    )


def _build_output(name: str, version: str, colour: str | None, variant: str) -> OutputSpec:
    label = f"−RadCliQ {version}"
    column = f"neg_radcliq_{version}"
    return OutputSpec(name, label, colour, variant, higher_is_better=True, column=column)


SPEC = _build_spec(
    _build_output("radcliq", "v1", "#332288", "v1, negated"),
    raw=OutputSpec("radcliq", "RadCliQ", "#CC79A7"),
    perfect=(1.44069, _UPSTREAM),
    intercept=2.466552561323256e-10,
    radgraph=Term(0.5379231241355762, 0.3028258411486429, -0.37708368261038905),
    bertscore=Term(0.6175725628125001, 0.22430938459304575, -0.37030009974480316),
    chexbert=Term(0.7647942121140658, 0.2539439110169773, -0.25261621789593225),
    bleu2=Term(0.44738335396242174, 0.2989271671041838, 4.315048405024756e-12),
)
V0_SPEC = _build_spec(
    _build_output("radcliq_v0", "v0", None, "v0, negated"),
    raw=OutputSpec("radcliq_v0"),
    perfect=(0.242133, _UPSTREAM),
    intercept=1.641666666666666,
    radgraph=Term(0.5398376019082272, 0.3018344440559102, -0.4796252644863446),
    bertscore=Term(0.6312549595000001, 0.22466950746141123, -0.6762170542369337),
    chexbert=Term(0.7716797866672277, 0.24750333805236252, -0.46366575161751994),
    bleu2=Term(0.4607372064809605, 0.30336670936092264, 0.2165861905287535),
)
V2022_SPEC = _build_spec(
    _build_output("radcliq_2022", "2022", "#CC79A7", "the 2022 model, negated"),
    raw=OutputSpec("radcliq_2022"),
    perfect=(0.1551, "RadEvalX, the minimum of its radcliq column"),
    intercept=1.641666666666666,
    radgraph=Term(0.538529809577417, 0.3010612987974649, -0.526294406929384),
    bleu2=Term(0.4642753387453441, 0.3022910692722077, -0.5586394764142495),
)
