import polars as pl
import pytest

import metricval as mv


def test_demo_equals_the_generated_pairs():
    demo = mv.datasets.demo().drop("bertscore")
    generated = mv.datasets.synthetic_pairs(40, 3, 0)
    assert demo.height == 120
    assert demo.equals(generated.select(demo.columns))


@pytest.mark.slow
@pytest.mark.download
def test_demo_bertscore_equals_the_computed_score():
    pytest.importorskip("torch")
    pairs = mv.datasets.demo().head(6)
    assert mv.score(pairs.drop("bertscore"), ["bertscore"])["bertscore"].to_list() == pytest.approx(
        pairs["bertscore"].to_list(), abs=1e-5
    )


def test_candidate_with_an_error_differs_from_its_reference():
    pairs_with_errors = mv.datasets.synthetic_pairs(300, 4).filter(
        pl.col("significant") + pl.col("insignificant") > 0
    )
    assert pairs_with_errors.height > 500
    assert (pairs_with_errors["reference"] != pairs_with_errors["candidate"]).all()


def test_synthetic_files_never_overwrite_real_files(tmp_path):
    (tmp_path / "refisco-v0.csv").write_text("id,score\n1,0\n")
    with pytest.raises(mv.InputError, match="not synthetic"):
        mv.datasets.stand_in("refisco", tmp_path)
