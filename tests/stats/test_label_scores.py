import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from metricval.stats import Bootstrap
from metricval.stats.label_scores import estimate_label_scores


def estimate_label(true_positives, false_positives, false_negatives):
    counts = np.eye(4, 3).repeat([true_positives, false_positives, false_negatives, 50], axis=0)
    label_counts = {("labeler", "Edema"): counts}
    table = estimate_label_scores(label_counts, None, np.arange(len(counts)), Bootstrap())
    return {row["statistic"]: row for row in table.to_dicts()}


def test_label_without_true_positives_has_wilsons_interval():
    recall = estimate_label(0, 0, 15)["recall"]
    expected = proportion_confint(0, 15, method="wilson")
    assert (recall["ci_low"], recall["ci_high"]) == pytest.approx(expected)
    assert recall["n"] == 15


def test_ratio_without_a_denominator_is_null():
    precision = estimate_label(0, 0, 15)["precision"]
    assert precision["estimate"] is None
    assert precision["note"] == "no candidate has the label"


def test_rare_label_has_no_interval():
    f1 = estimate_label(2, 1, 1)["f1"]
    assert f1["estimate"] == pytest.approx(2 / 3)
    assert f1["ci_low"] is None
