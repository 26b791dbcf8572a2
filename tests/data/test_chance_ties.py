import numpy as np
import polars as pl

import metricval as mv


def test_chance_ties_of_an_integer_score_do_not_make_another_column_a_rater():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        counts = {name: rng.poisson(2, 40) for name in ("judge", "errors", "unused_count")}
        table = pl.DataFrame({"study_id": np.arange(40) // 2, **counts})
        assert len(mv.Sample(table, "judge", errors="errors")) == 40
