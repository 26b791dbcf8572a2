import polars as pl
import pytest

import metricval as mv

SPECIAL_NAMES = ["<script>", "50%_a&b", "$x$", "=1+1", "../x"]


@pytest.fixture(scope="session")
def edge_case_report():
    """A report whose metric and stratum names are syntax in HTML, LaTeX, Excel or a path."""
    scores = {
        name: pl.col("bertscore") ** (index + 1) + pl.int_range(pl.len()) % (index + 2) / 50
        for index, name in enumerate(SPECIAL_NAMES)
    }
    table = mv.datasets.demo().with_columns(**scores, site=pl.Series(SPECIAL_NAMES[:3] * 40))
    return mv.validate(
        table,
        SPECIAL_NAMES,
        errors="significant",
        insignificant="insignificant",
        by="site",
        system="site",
        resamples=300,
    )
