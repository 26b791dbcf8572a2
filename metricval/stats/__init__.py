"""The statistics. Each function takes its data and a bootstrap, and returns one tidy table."""

from metricval.stats.answers import Answers
from metricval.stats.best_group import rank_groups
from metricval.stats.blend import blend
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.calibration import calibration
from metricval.stats.correlation import by_category, compare, correlate, redundancy
from metricval.stats.counts import count_accuracy, count_calibration
from metricval.stats.discrimination import discriminate, roc
from metricval.stats.influence import disagreements, leave_one_out
from metricval.stats.labels import (
    accuracy,
    balanced_accuracy,
    compare_models,
    confusion,
    label_agreement,
    rank_agreement,
    top_k,
    weighted_kappa,
)
from metricval.stats.length_control import control_length
from metricval.stats.means import report_kinds, scores_by_level, tertiles
from metricval.stats.minimal_difference import minimal_difference
from metricval.stats.noninferiority import noninferiority
from metricval.stats.ordinal import (
    level_probabilities,
    ordinal,
    ordinal_checks,
    ordinal_without_each_rater,
)
from metricval.stats.reliability import reliability
from metricval.stats.sample import Sample
from metricval.stats.separation import separate
from metricval.stats.strata import compare_strata, stratify
from metricval.stats.systems import rank_systems, system_means
from metricval.stats.tie_calibration import tie_calibration
from metricval.stats.within_study import compare_within_study, within_study

__all__ = [
    "Answers",
    "Bootstrap",
    "Sample",
    "accuracy",
    "balanced_accuracy",
    "blend",
    "by_category",
    "calibration",
    "compare",
    "compare_models",
    "compare_strata",
    "compare_within_study",
    "confusion",
    "control_length",
    "correlate",
    "count_accuracy",
    "count_calibration",
    "disagreements",
    "discriminate",
    "label_agreement",
    "leave_one_out",
    "level_probabilities",
    "minimal_difference",
    "noninferiority",
    "ordinal",
    "ordinal_checks",
    "ordinal_without_each_rater",
    "rank_agreement",
    "rank_groups",
    "rank_systems",
    "redundancy",
    "reliability",
    "report_kinds",
    "roc",
    "scores_by_level",
    "separate",
    "stratify",
    "system_means",
    "tertiles",
    "tie_calibration",
    "top_k",
    "weighted_kappa",
    "within_study",
]
