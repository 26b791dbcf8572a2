import numpy as np
import pytest
from scipy import stats

import metricval as mv
from benchmarks.simulation import simulate_rating_study


def plan_study(**options):
    return mv.studies.plan(**options).tables["plan"]


def test_sample_size_follows_bonett_and_wright():
    def compute_width(n):
        margins = np.array(stats.norm.interval(0.95)) * np.sqrt(1.08 / (n - 3))
        return np.ptp(np.tanh(np.arctanh(0.4) + margins))

    n = plan_study(rho=0.4, width=0.3)["n"].item()
    assert compute_width(n) <= 0.3 < compute_width(n - 1)


@pytest.mark.slow
@pytest.mark.parametrize("per_study", [1, 4])
def test_planned_sample_size_gives_requested_width(per_study):
    pilot = simulate_rating_study(np.random.default_rng(999), 5000, per_study, m=0.5)
    study_count = plan_study(pilot=pilot, metrics="m", errors="errors", width=0.25)[
        "n_clusters"
    ].item()
    widths = []
    for seed in range(60):
        table = simulate_rating_study(np.random.default_rng(seed), study_count, per_study, m=0.5)
        result = mv.stats.correlate(mv.Sample(table, ["m"], errors="errors"), resamples=1000)
        widths.append(result["ci_high"][0] - result["ci_low"][0])
    assert np.mean(widths) == pytest.approx(0.25, rel=0.1)


def test_comparison_of_highly_correlated_metrics_needs_fewer_reports():
    n_high = plan_study(rho=0.5, other_rho=0.4, between=0.9)["n"][0]
    n_low = plan_study(rho=0.5, other_rho=0.4, between=0.3)["n"][0]
    assert n_high < n_low / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 0.2}, "`rho=`"),
        ({"rho": 0.4}, "`width=`"),
        ({"rho": 0.4, "width": 3}, "`width=`"),
        ({"rho": 0.4, "width": 0.2, "power": 80}, "`power=`"),
        ({"rho": 1.0, "width": 0.2}, "between -1 and 1"),
        ({"rho": 0.4, "width": 0.2, "per_study": 0.5}, "`per_study=`"),
        ({"rho": 0.4, "width": 0.2, "per_study": 4}, "`icc_score=`"),
        ({"rho": 0.4, "width": 0.2, "icc_human": 2}, "`icc_human=`"),
        ({"rho": 0.4, "other_rho": 0.3}, "`between=`"),
        ({"rho": 0.9, "other_rho": 0.1, "between": 0.9}, "No data"),
        ({"rho": 0.4, "other_rho": 0.4, "between": 0.5}, "needs over"),
    ],
)
def test_invalid_plan_is_rejected(options, message):
    with pytest.raises(mv.InputError, match=message):
        mv.studies.plan(**options)
