"""The judge's outputs in `score`, `validate` and the benchmarks."""

import polars as pl
import pytest

import metricval as mv
from tests.metrics.llm.replies import build_reply, format_judgement
from tests.metrics.support import build_pairs, score_pairs

MAIN_OUTPUTS = ["llm_judge", "llm_significant", "llm_insignificant"]


def test_request_for_the_score_includes_every_count_once(server):
    frame = server.score_candidates("a", metrics=["llm_judge", "llm_significant"]).frame
    assert frame.width == 19
    assert frame.select(*MAIN_OUTPUTS, "llm_significant_omitted_finding").row(0) == (0.75, 1, 0, 1)
    assert server.score_candidates("a", metrics=["llm_significant"]).frame.width == 1


def test_empty_candidate_scores_zero_and_its_omissions_are_counted(server):
    scores = score_pairs(build_pairs(["a", ""], ["", "b"]), "llm_judge", **server.options)
    assert scores.frame.select(MAIN_OUTPUTS).rows() == [(0, 1, 0), (None, None, None)]
    assert server.candidates == [""]


@pytest.fixture
def rated_pairs(server, rng):
    """Ratings, and a server that reproduces them exactly."""
    counts = rng.integers(0, 3, (16, 3))

    def create_reply(candidate):
        false_count, omitted_count, minor_count = counts[int(candidate.split()[1])]
        significant = ["false_finding"] * false_count + ["omitted_finding"] * omitted_count
        return build_reply(format_judgement(2, significant, ["omitted_finding"] * minor_count))

    server.create_reply = create_reply
    texts = [[f"{role} {index}" for index in range(16)] for role in ("Reference", "Candidate")]
    columns = {
        "significant": counts[:, :2].sum(axis=1),
        "insignificant": counts[:, 2],
        "False finding": counts[:, 0],
        "insignificant_omitted_finding": counts[:, 2],
        "omitted_finding": counts[:, 1:].sum(axis=1),
    }
    return build_pairs(*texts, **columns)


def validate_judge(pairs, categories, **options):
    roles = {"errors": "significant", "insignificant": "insignificant", "categories": categories}
    return mv.validate(pairs, metrics="llm_judge", resamples=100, **roles, **options).tables


@pytest.mark.slow
@pytest.mark.parametrize("is_stored", [False, True])
def test_counts_are_compared_with_the_matching_human_counts(server, rated_pairs, is_stored):
    pairs = mv.score(rated_pairs, ["llm_judge"], **server.options) if is_stored else rated_pairs
    categories = ["False finding", "insignificant_omitted_finding"]
    tables = validate_judge(pairs, categories, **({} if is_stored else server.options))
    errors = tables["count_accuracy"].filter(statistic="mean_absolute_error")
    assert errors.select("metric", "target", "estimate").rows() == [
        ("llm_significant", "significant", 0),
        ("llm_insignificant", "insignificant", 0),
        ("llm_significant_false_finding", "False finding", 0),
        ("llm_insignificant_omitted_finding", "insignificant_omitted_finding", 0),
    ]
    assert set(tables["categories"]["metric"]) == {"llm_judge", *errors["metric"]}
    row = tables["categories"].filter(
        metric="llm_significant_false_finding", category=categories[0]
    )
    assert row["estimate"].item() == pytest.approx(1)


@pytest.mark.slow
def test_category_of_both_levels_is_not_compared_with_a_significant_count(server, rated_pairs):
    assert rated_pairs.select((pl.col("omitted_finding") > pl.col("significant")).any()).item()
    tables = validate_judge(rated_pairs, ["omitted_finding"], **server.options)
    assert set(tables["count_accuracy"]["metric"]) == set(MAIN_OUTPUTS[1:])


@pytest.mark.slow
def test_radevalx_compares_its_three_categories(server, stand_in):
    options = {"metrics": "llm_judge", "resamples": 100, **server.options}
    report = mv.studies.radevalx(stand_in("radevalx"), **options)
    targets = report.tables["count_accuracy"]["target"].unique(maintain_order=True).to_list()
    categories = ["false_finding", "omitted_finding", "omitted_comparison"]
    assert targets == ["significant", "insignificant", *categories]


def test_command_line_parses_options_after_the_judge_has_imported_pydantic(server, cli):
    build_pairs(["a"], ["b"]).write_csv("pairs.csv")
    flags = ["--judge-url", server.options["judge_url"], "--judge-model", "test-model"]
    status, output = cli("score", "pairs.csv", "--metrics", "llm_judge", *flags)
    assert status == 0, output
    assert "100 prompt tokens" in output


@pytest.mark.slow
def test_sensitivity_has_the_score_and_the_two_counts(server):
    reports = mv.datasets.demo().select("reference").unique(maintain_order=True).head(4)
    options = {"text": "reference", "resamples": 50, **server.options}
    table = mv.studies.sensitivity(reports, "llm_judge", **options).tables["sensitivity"]
    assert set(table["metric"]) == set(MAIN_OUTPUTS)
