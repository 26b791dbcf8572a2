from metricval import figures
from metricval.stats.intervals import tidy


def test_cell_without_interval_shows_sample_size():
    rows = [
        {"metric": "a", "category": "rare", "estimate": 0.5, "n": 3},
        {
            "metric": "a",
            "category": "common",
            "estimate": 0.5,
            "n": 90,
            "ci_low": 0.3,
            "ci_high": 0.7,
        },
    ]
    figure = figures.categories(tidy(rows, ("metric", "category")))
    texts = {text.get_text() for text in figure.axes[0].texts}
    assert texts == {"0.50", "n = 3", "0.30, 0.70"}
