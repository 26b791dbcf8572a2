import polars as pl
import pytest
from polars.testing import assert_frame_equal

import metricval as mv
from benchmarks.simulation import simulate_rating_study
from tests.stats.helpers import get_first_row

ROW_PARITY = pl.int_range(pl.len()) % 2


@pytest.fixture
def table(rng):
    return simulate_rating_study(rng, 40, 2, m=0.6)


@pytest.fixture
def independent_rows(rng):
    return simulate_rating_study(rng, 60, m=0.5)


def estimate_correlation(table, metrics=("m",), **roles):
    return mv.stats.correlate(mv.Sample(table, metrics, **roles), resamples=10)["estimate"][0]


def estimate_interval(table):
    result = mv.stats.correlate(mv.Sample(table, ["m"], errors="errors"), resamples=500)
    return result.select("estimate", "ci_low", "ci_high")


def test_positive_estimate_means_agreement_in_every_orientation(table):
    expected = estimate_correlation(table, errors="errors")
    negated = table.with_columns(loss=-pl.col("m"), quality=9 - pl.col("errors"))
    assert expected > 0.3
    actual = estimate_correlation(negated, ["loss"], errors="errors", lower_is_better="loss")
    assert actual == pytest.approx(expected)
    assert estimate_correlation(negated, rating="quality") == pytest.approx(expected)


def test_radcliq_column_requires_direction(table):
    with pytest.raises(mv.InputError, match='`lower_is_better="RadCliQ_v1"`'):
        mv.Sample(table.rename({"m": "RadCliQ_v1"}), ["RadCliQ_v1"], errors="errors")
    sample = mv.Sample(table.rename({"m": "neg_radcliq_v1"}), ["neg_radcliq_v1"], errors="errors")
    assert not sample.lower_is_better


def test_blank_counts_without_zeros_require_blank_option(table):
    with_blanks = table.with_columns(pl.col("errors").replace(0, None))
    with pytest.raises(mv.InputError, match='`blank="zero"`'):
        mv.Sample(with_blanks, ["m"], errors="errors")
    expected = estimate_correlation(table, errors="errors")
    assert estimate_correlation(with_blanks, errors="errors", blank="zero") == expected
    sample = mv.Sample(with_blanks, ["m"], errors="errors", blank="unrated")
    assert len(sample) == (table["errors"] > 0).sum()
    assert sample.notes[0].code == "unrated_rows"


def test_metric_uses_its_complete_rows_and_comparison_uses_shared_rows(table):
    table = table.with_columns(other=pl.when(pl.int_range(pl.len()) >= 20).then(pl.col("m") ** 3))
    sample = mv.Sample(table, ["m", "other"], errors="errors")
    assert mv.stats.correlate(sample, resamples=10)["n"].to_list() == [80, 60]
    assert mv.stats.compare(sample, resamples=10).select("estimate", "n").row(0) == (0, 60)


def test_constant_scores_give_null_estimate_with_reason(table):
    sample = mv.Sample(table.with_columns(m=1.0), ["m"], errors="errors")
    row = get_first_row(mv.stats.correlate(sample))
    assert row["estimate"] is None
    assert row["note"] == "the scores are constant"


def test_patient_column_takes_precedence_over_study_column(table):
    table = table.with_columns(Subject_ID=pl.col("study_id") // 2)
    sample = mv.Sample(table, ["m"], errors="errors")
    assert len(sample.clusters.names) == 20
    assert "Subject_ID" in sample.cluster_rule.choice
    assert len(set(sample.studies)) == 40


def test_rows_of_different_pairs_are_not_averaged(table):
    ratings = pl.concat(table.with_columns(rater=pl.lit(name), slot=ROW_PARITY) for name in "AB")
    with pytest.raises(mv.InputError, match="`pair=`"):
        mv.Sample(ratings, ["m"], errors="errors", rater="rater")
    actual = estimate_correlation(ratings, errors="errors", rater="rater", pair="study_id,slot")
    assert actual == estimate_correlation(table, errors="errors")


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({"m": float("inf")}, {}, 'row 1, column "m".*infinite'),
        ({"errors": -1}, {}, "negative"),
        ({"study_id": None}, {"cluster": "study_id"}, "empty"),
        ({}, {"by": "m"}, "the limit is 50"),
        ({}, {"rating": "m"}, "once"),
        ({}, {"lower_is_better": "n"}, "not among the metrics"),
        (
            {"site": pl.lit("The heart is normal in size and shape.")},
            {"by": "site"},
            "may be a report",
        ),
    ],
)
def test_invalid_input_raises_error_with_cause(table, columns, roles, message):
    with pytest.raises(mv.InputError, match=message):
        mv.Sample(table.with_columns(**columns), ["m"], errors="errors", **roles)


def test_na_text_is_not_read_as_zero_errors():
    def read_error_counts(*cells):
        table = pl.DataFrame({"id": range(len(cells)), "errors": cells})
        sample = mv.Sample(table, [], errors="errors", blank="zero")
        return sample.restore_human_sign(sample.human["errors"]).tolist()

    assert read_error_counts("1", "", "n/a", "NA") == [1, 0]
    assert read_error_counts("1", "NA", "n/a") == [1, 0]
    with pytest.raises(mv.InputError, match="Write 0"):
        read_error_counts("1", "none")


def test_row_index_column_does_not_split_ratings_of_one_pair(table):
    ratings = pl.concat(table.with_columns(rater=pl.lit(name), system=ROW_PARITY) for name in "AB")
    assert len(mv.Sample(ratings.with_row_index("id"), ["m"], errors="errors", rater="rater")) == 80


def test_templated_reference_does_not_merge_studies(table):
    reference = pl.format("Normal {}.", pl.col("study_id") // 2)
    exams = table.select("m", "errors", exam="study_id", reference=reference)
    sample = mv.Sample(exams, ["m"], errors="errors")
    assert sample.studies is None
    sample = mv.Sample(exams, ["m"], errors="errors", cluster="reference", study="exam")
    assert len(set(sample.studies)) == 40
    assert "Normal" not in str([sample.clusters.names, sample.identifiers.rows()])


def test_duplicate_rows_with_repeated_id_do_not_narrow_interval(independent_rows):
    table = independent_rows.rename({"study_id": "ID"})
    assert_frame_equal(estimate_interval(pl.concat([table] * 4)), estimate_interval(table))


def test_duplicate_rows_with_row_index_id_do_not_narrow_interval(independent_rows):
    table = independent_rows.select("m", "errors", reference=pl.format("report {}", "study_id"))
    expected = estimate_interval(table.with_row_index("id"))
    assert_frame_equal(estimate_interval(pl.concat([table] * 4).with_row_index("id")), expected)


@pytest.mark.parametrize("name", ["case", None])
def test_duplicate_rows_without_standard_id_require_cluster_option(independent_rows, name):
    table = (
        independent_rows.rename({"study_id": name}) if name else independent_rows.drop("study_id")
    )
    with pytest.raises(mv.InputError, match="`cluster="):
        estimate_interval(pl.concat([table] * 4).with_row_index("id"))


def test_identifiers_are_read_as_text(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("study_id,m,errors\n007,1,0\n7,2,1\n7,3,2\n")
    assert sorted(mv.Sample(path, ["m"], errors="errors").clusters.names) == ["007", "7"]
