import polars as pl

from metricval.report.text_formatter import TextFormatter
from metricval.sections import injection
from metricval.stats.intervals import tidy
from metricval.stats.simultaneous import CLAIM_SIGN

SIZE = {"n": 300, "n_clusters": 300}


def test_metrics_with_equal_auc_tie_for_the_highest():
    rows = [
        {"metric": metric, "statistic": "auc_same_size", "estimate": auc, **SIZE}
        for metric, auc in {"a": 1.0, "b": 0.999, "c": 0.6}.items()
    ]
    table = tidy(rows, ("metric", "statistic")).with_columns(pl.Series(CLAIM_SIGN, [1, 1, 0]))
    section = injection.describe_harm(table, TextFormatter())
    assert "a and b tied for the highest AUC" in section.finding
    assert section.claims == ("detects_harm:a", "detects_harm:b")
    assert CLAIM_SIGN not in section.table.columns


def test_undetected_class_needs_corrected_bound_and_inconclusive_class_states_size():
    rates = {"missed": (0.0, 0.01), "borderline": (0.065, 0.095)}
    rates |= {f"class{index}": (0.9, 0.95) for index in range(20)}
    rows = [
        {"error_type": name, "detection_rate": rate, "detection_rate_ci_high": high}
        for name, (rate, high) in rates.items()
    ]
    table = pl.DataFrame(rows).with_columns(metric=pl.lit("a"), harmless=False, **SIZE)
    section = injection.describe_sensitivity(table, TextFormatter())
    assert "1 of 22 classes (missed) for a" in section.finding
    assert "but not significantly: borderline (n = 300)" in section.finding


def test_direction_warning_is_corrected_for_the_number_of_metrics():
    rows = [
        {"metric": metric, "kind": "mixed", "estimate": -1.0, "p_value": p_value, **SIZE}
        for metric, p_value in {"a": 0.001, "b": 0.04, "c": 0.5}.items()
    ]
    section = injection.describe_dose_slope(tidy(rows, ("metric", "kind")), TextFormatter())
    assert section.claims == ("runs_against:a",)
    assert len(section.warnings) == 1
