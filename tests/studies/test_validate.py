import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import metricval as mv

DEMO = mv.score(mv.datasets.demo(), ["bleu2"])
WIDE_DEMO = DEMO.pivot("system", index="study_id", values=["significant", "bleu2"])
COUNT_OPTIONS = {"errors": "significant", "insignificant": "insignificant"}


def run_validation(table, metrics=("bleu2",), **options):
    return mv.validate(table, metrics, resamples=300, **options)


def assert_tables_equal(actual, expected, *names):
    for name in names or ("correlation", "within_study"):
        assert_frame_equal(actual.tables[name].drop("target"), expected.tables[name].drop("target"))


def join_notes(report, code):
    return " ".join(note for note in report.notes if note.code == code)


def test_tables_have_the_released_columns_and_no_nan():
    report = run_validation(DEMO, "bleu2,bertscore", **COUNT_OPTIONS, system="system", by="system")
    key_columns = {
        "correlation": "metric target statistic",
        "comparison": "metric other target statistic",
        "separation": "metric",
        "discrimination": "metric target",
        "within_study": "metric target",
        "systems": "metric target statistic",
        "strata": "metric target statistic stratum",
    }
    for name, keys in key_columns.items():
        expected = [*keys.split(), "estimate", "ci_low", "ci_high", "p_value", "n", "n_clusters"]
        assert report.tables[name].columns[: len(expected)] == expected
    for table in report.tables.values():
        assert not table.select(pl.selectors.float().is_nan().any()).to_numpy().any()
    row = report.tables["correlation"].filter(metric="bleu2", target="total", statistic="kendall")
    kendall = stats.kendalltau(DEMO["bleu2"], DEMO["significant"] + DEMO["insignificant"])
    assert row["estimate"].item() == pytest.approx(-kendall.statistic)


def test_metric_without_a_column_is_computed_only_for_rated_rows():
    scored_candidates = []

    def compute_length(references, candidates):
        scored_candidates.extend(candidates)
        return [len(text) for text in candidates]

    table = DEMO.with_columns(pl.when(pl.col("study_id") > "S020").then("significant"))
    report = run_validation(table.drop("bleu2"), ["bleu2", compute_length], errors="significant")
    expected = run_validation(table, errors="significant")
    assert set(scored_candidates) == set(table.drop_nulls()["candidate"])
    assert set(report.provenance["signatures"]) == {"bleu2", "compute_length"}
    assert (
        report.tables["correlation"].filter(metric="bleu2").equals(expected.tables["correlation"])
    )


def test_first_finding_warns_of_a_reversed_metric():
    table = DEMO.with_columns(loss=-pl.col("bleu2"))
    undeclared = run_validation(table, "bleu2,loss", errors="significant")
    declared = run_validation(table, "loss", errors="significant", lower_is_better="loss")
    assert "lower-is-better" in undeclared.findings[0]
    assert "agrees with" in declared.findings[0]
    assert '"loss"' in join_notes(declared, "negated_metric")


def test_finding_claims_no_agreement_if_the_interval_includes_zero(rng):
    report = run_validation(DEMO.with_columns(noise=rng.random(120)), "noise", errors="significant")
    assert "do not show" in report.findings[0]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"significant": pl.lit("two")}, {}),
        ({"significant": -1}, {}),
        ({}, {"by": "missing_column"}),
        ({}, {"out": __file__}),
        ({}, {"resamples": 0}),
    ],
)
def test_invalid_input_is_rejected_before_any_metric_runs(columns, options):
    def fail_if_called(references, candidates):
        pytest.fail("the metric ran")

    with pytest.raises(mv.InputError):
        mv.validate(DEMO.with_columns(**columns), [fail_if_called], errors="significant", **options)


def test_where_filters_rows_and_is_stated_in_the_methods():
    report = run_validation(DEMO, errors="significant", where={"system": "Hasty"})
    assert report.tables["correlation"]["n"][0] == 40
    assert "system is Hasty" in report.methods


@pytest.mark.slow
@pytest.mark.parametrize("row_count", [1, 2, 5])
def test_too_few_rows_give_null_intervals_and_a_complete_report(row_count, tmp_path):
    options = {**COUNT_OPTIONS, "system": "system", "by": "system", "ordinal": True}
    report = run_validation(DEMO.head(row_count), "bleu2,bertscore", **options, out=tmp_path)
    assert report.tables["correlation"]["ci_low"].is_null().all()
    assert (tmp_path / "report.html").exists()


class TestInputLayouts:
    @pytest.fixture
    def wide_table(self):
        values = ["candidate", "significant", "bertscore"]
        return DEMO.pivot("system", index=["study_id", "reference"], values=values)

    def test_column_per_rater_equals_row_per_rater(self, rng):
        raters = ["r1", "r2", "r3"]
        wide_table = DEMO.with_columns(
            **{rater: pl.col("significant") + rng.integers(2, size=120) for rater in raters}
        )
        long_table = wide_table.unpivot(
            raters, index=["study_id", "system", "bleu2"], variable_name="rater"
        )
        actual = run_validation(wide_table, errors="r1,r2,r3", wide_raters=True)
        expected = run_validation(long_table, errors="value", rater="rater")
        assert_tables_equal(actual, expected, "correlation", "reliability")
        invalid_table = wide_table.with_columns(r2=pl.lit("2?"))
        with pytest.raises(mv.InputError, match='row 1, column "r2"'):
            run_validation(invalid_table, errors="r1,r2,r3", wide_raters=True)
        with pytest.raises(mv.InputError, match="`wide_raters=True`"):
            run_validation(wide_table, errors="r1,r2,r3")

    def test_column_per_candidate_equals_row_per_candidate(self, wide_table):
        columns = "candidate_careful,candidate_verbatim,candidate_hasty"
        metrics = "bleu2,bertscore"
        actual = run_validation(wide_table, metrics, candidate=columns, errors="significant")
        expected = run_validation(DEMO, metrics, errors="significant", system="system")
        assert_tables_equal(actual, expected, "correlation", "within_study", "systems")

    def test_stacking_candidates_keeps_duplicate_studies_in_one_cluster(self, wide_table):
        report = run_validation(
            pl.concat([wide_table.drop("study_id")] * 2),
            candidate="candidate_careful,candidate_hasty",
            errors="significant_careful,significant_hasty",
        )
        assert report.tables["correlation"].select("n", "n_clusters").row(0) == (160, 40)

    def test_preference_gives_the_same_within_study_table_as_counts(self, wide_table):
        difference = pl.col("significant_careful") - pl.col("significant_hasty")
        choices = wide_table.select(
            "study_id",
            "reference",
            candidate_a="candidate_careful",
            candidate_b="candidate_hasty",
            choice=difference.sign().replace_strict({-1: "A", 0: "Tie", 1: "b"}),
        )
        expected = run_validation(DEMO.filter(pl.col("system") != "verbatim"), errors="significant")
        assert_tables_equal(run_validation(choices, preference="choice"), expected, "within_study")
        with pytest.raises(mv.InputError, match="not A, B or tie"):
            run_validation(choices.with_columns(choice=pl.lit("both")), preference="choice")

    def test_rows_per_category_are_summed(self):
        long_table = DEMO.with_columns(
            omitted=pl.col("significant") // 2,
            false=pl.col("significant") - pl.col("significant") // 2,
        ).unpivot(
            ["omitted", "false"],
            index=["study_id", "system", "bleu2"],
            variable_name="kind",
            value_name="count",
        )
        summed = run_validation(long_table.with_row_index("id"), errors="count", sum_over="kind")
        assert_tables_equal(summed, run_validation(DEMO, errors="significant"))
        assert summed.tables["categories"]["n_errors"].sum() == DEMO["significant"].sum()
        with pytest.raises(mv.InputError, match='`sum_over="kind"`'):
            run_validation(long_table, errors="count")
        unsummed = run_validation(long_table.drop("kind"), errors="count")
        assert "`sum_over=`" in join_notes(unsummed, "repeated_rows")

    def test_separate_scores_table_is_joined_by_key(self):
        scores = DEMO.select("study_id", "system", custom="bleu2")
        scores = scores.sample(fraction=1, shuffle=True, seed=0)
        actual = run_validation(DEMO, None, errors="significant", scores=scores)
        expected = run_validation(DEMO.rename({"bleu2": "custom"}), "custom", errors="significant")
        assert_tables_equal(actual, expected)
        incomplete_scores = scores.filter(pl.col("study_id") != "S001")
        with pytest.raises(mv.InputError, match="S001"):
            run_validation(DEMO, None, errors="significant", scores=incomplete_scores)


def test_each_predicted_count_is_compared_with_the_matching_human_count():
    row_by_pair = {(row["reference"], row["candidate"]): row for row in DEMO.to_dicts()}

    def predict_counts(references, candidates):
        rows = [row_by_pair[pair] for pair in zip(references, candidates, strict=True)]
        counts = {name: np.array([row[name] for row in rows]) for name in COUNT_OPTIONS.values()}
        return counts | {
            "judge_total": sum(counts.values()) + 1,
            "judge_grammar": counts["significant"],
        }

    metric = mv.Metric("judge", predict_counts, predicts_errors=True)
    report = run_validation(DEMO, [metric], **COUNT_OPTIONS)
    biases = report.tables["count_accuracy"].filter(statistic="bias")
    assert biases.select("metric", "target", "estimate").rows() == [
        ("predicted_significant", "significant", 0),
        ("predicted_insignificant", "insignificant", 0),
        ("judge_total", "total", 1),
    ]
    assert '`predicts="judge_grammar=COLUMN"`' in join_notes(report, "count_target")
    assert report.tables["correlation"]["estimate"][0] == pytest.approx(1)


def test_disagreements_are_joined_to_the_input_texts():
    report = run_validation(DEMO, errors="significant")
    joined = report.with_texts(DEMO)
    assert "candidate" not in report.tables["disagreements"].columns
    assert joined["candidate"].to_list() == DEMO["candidate"].gather(joined["row"] - 1).to_list()
    assert joined["score"].equals(joined["bleu2"])
    with pytest.raises(mv.InputError):
        report.with_texts(DEMO.reverse())


class TestScoreToPairMatching:
    def test_scores_without_the_system_column_are_rejected(self):
        scores = DEMO.filter(system="hasty").select("study_id", custom="bleu2")
        with pytest.raises(mv.InputError, match="does not tell apart"):
            run_validation(DEMO, None, errors="significant", scores=scores)

    def test_score_columns_are_stacked_with_their_candidates(self):
        ratings = WIDE_DEMO.select("study_id", "^significant.*$")
        scores = WIDE_DEMO.select("study_id", "^bleu2.*$")
        options = {"errors": "significant", "candidate": "careful,verbatim,hasty", "scores": scores}
        expected = run_validation(DEMO, errors="significant")
        assert_tables_equal(run_validation(ratings, **options), expected)
        with pytest.raises(mv.InputError, match="which candidate"):
            run_validation(ratings, None, **options)

    def test_listed_columns_must_be_in_candidate_order(self):
        with pytest.raises(mv.InputError, match="order"):
            run_validation(
                WIDE_DEMO, errors="significant_hasty,significant_careful", candidate="careful,hasty"
            )

    def test_shuffled_pandas_index_is_not_read_as_a_metric(self, tmp_path):
        path = tmp_path / "scores.csv"
        columns = DEMO.select("study_id", "system", custom="bleu2").to_dict(as_series=False)
        pd.DataFrame(columns).sample(frac=1, random_state=0).to_csv(path)
        report = run_validation(DEMO, None, errors="significant", scores=path)
        assert list(report.labels) == ["custom"]


def test_errors_in_another_order_than_the_candidates_are_rejected():
    table = pl.DataFrame({"a_report": "A.", "b_output": "B.", "a_errors": [0, 1], "b_errors": 2})
    with pytest.raises(mv.InputError, match='"b_errors" would be paired with "a_report"'):
        run_validation(table, candidate="a_report,b_output", errors="b_errors,a_errors")


def test_preference_that_starts_with_neither_is_a_tie():
    table = WIDE_DEMO.select("study_id", bleu2_a="bleu2_careful", bleu2_b="bleu2_hasty")

    def validate_choices(answer):
        choices = table.with_columns(choice=pl.Series(["A", "A", "B", answer] * 10))
        return run_validation(choices, candidate="A,B", preference="choice")

    actual = validate_choices("Neither one is closer to the reference")
    assert_tables_equal(actual, validate_choices("tie"), "within_study")


def test_ratings_without_a_metric_give_the_reliability_table():
    grades = "423332334412" + "433332324412" + "323332333322"
    table = pl.DataFrame(
        {"study_id": list(range(12)) * 3, "rater": np.repeat(list("xyz"), 12), "grade": [*grades]}
    )
    report = run_validation(table, None, rating="grade", rater="rater")
    alpha = report.tables["reliability"].filter(statistic="krippendorff_alpha")["estimate"].item()
    assert "correlation" not in report.tables
    assert alpha == pytest.approx(0.7466, abs=5e-5)


def test_input_summary_is_logged_before_scoring_and_is_in_the_report(caplog):
    messages = []

    def record_messages(references, candidates):
        messages.extend(caplog.messages)
        return [len(text) for text in candidates]

    table = pl.concat(DEMO.with_columns(reader=pl.lit(name)) for name in "AB")
    with caplog.at_level("INFO", "metricval"):
        report = run_validation(table, [record_messages], errors="significant", rater="reader")
    expected = (
        'Input: 240 rows of the table. Text columns: "reference", "candidate"; clusters: 40, by '
        '"study_id"; rated pairs: 120; raters: 2, by "reader".'
    )
    assert messages[0] == expected
    assert join_notes(report, "input_summary") == expected


def test_stacked_candidates_are_clustered_by_the_study_option():
    table = pl.concat([WIDE_DEMO.rename({"study_id": "case"})] * 2).with_row_index("report_id")
    report = run_validation(table, errors="significant", candidate="careful,hasty", study="case")
    assert report.tables["correlation"]["n_clusters"][0] == 40


@pytest.mark.parametrize(
    ("name", "target"),
    [("non_significant_errors", "insignificant"), ("n_sig", "significant"), ("judge", "total")],
)
def test_count_target_is_inferred_from_the_metric_name_and_noted(name, target):
    table = DEMO.with_columns(pl.col("significant").alias(name))
    report = run_validation(table, name, predicts=name, **COUNT_OPTIONS)
    assert report.tables["count_accuracy"]["target"][0] == target
    assert f'compared with "{target}"' in join_notes(report, "count_target")


@pytest.mark.parametrize("column", ["bleu2", "significant"])
def test_error_names_the_empty_column(column):
    table = DEMO.with_columns(pl.lit(None, pl.Float64).alias(column))
    with pytest.raises(mv.InputError, match=column):
        run_validation(table, **COUNT_OPTIONS, blank="unrated")
