"""The studies of rated report pairs, on synthetic files in the published layouts."""

import shutil

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import metricval as mv
from metricval.datasets.radevalx import reader as radevalx
from metricval.datasets.radevalx.reference_values import COUNTS_BY_CATEGORY
from metricval.datasets.rexval import reader as rexval
from metricval.notes import Note
from metricval.registry import DATASETS

SYNTHETIC_DATASETS = [name for name in DATASETS if DATASETS[name].synthetic_writer]


def run_study(name, path, **options):
    return getattr(mv.studies, name.replace("-", "_"))(path, resamples=200, **options)


def compute_overlap(references, candidates):
    pairs = zip(references, candidates, strict=True)
    return [
        len(set(reference.split()) & set(candidate.split())) / 7 for reference, candidate in pairs
    ]


OVERLAP = mv.Metric("overlap", compute_overlap)


def edit_csv(path, transform):
    transform(pl.read_csv(path, infer_schema=False)).write_csv(path)


@pytest.mark.slow
@pytest.mark.parametrize("name", SYNTHETIC_DATASETS)
def test_shuffled_score_file_gives_the_same_tables_as_the_function(name, stand_in, tmp_path):
    assert not run_study(name, stand_in(name), export=tmp_path / "pairs.csv").tables
    pairs = pl.read_csv(tmp_path / "pairs.csv", infer_schema=False).fill_null("")
    assert pairs.columns[:3] == ["pair_id", "reference", "candidate"]
    assert set(pairs.columns[3:]) <= {"indication", "type"}
    scored = pairs.with_columns(
        overlap=np.array(compute_overlap(pairs["reference"], pairs["candidate"]))
    )
    scored.sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "scores.csv")
    imported = run_study(name, stand_in(name), scores=tmp_path / "scores.csv")
    computed = run_study(name, stand_in(name), metrics=[OVERLAP])
    assert {key: table.write_csv() for key, table in imported.tables.items()} == {
        key: table.write_csv() for key, table in computed.tables.items()
    }
    assert imported.synthetic
    assert f"layout of {DATASETS[name].title}" in imported.methods


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda scores: scores.slice(1), 'lacks identifiers, 1 in all: "S001"'),
        (lambda scores: pl.concat([scores, scores.head(1)]), 'repeat: "S001"'),
        (
            lambda scores: pl.concat(
                [scores, scores.head(1).with_columns(pair_id=pl.lit("other"))]
            ),
            '"other"',
        ),
        (
            lambda scores: scores.with_columns(
                mine=pl.col("mine").cast(pl.String).replace("3", "n.a.")
            ),
            'row 4, column "mine"',
        ),
    ],
)
def test_missing_repeated_and_unknown_identifiers_are_named(stand_in, transform, message):
    scores = pl.DataFrame(
        {"pair_id": [f"S{number:03}" for number in range(1, 41)], "mine": range(40)}
    )
    with pytest.raises(mv.InputError, match=message):
        run_study("radevalx", stand_in("radevalx"), scores=transform(scores))


def test_metric_receives_context_but_not_the_judgement(stand_in):
    def score_context(references, candidates, indication):
        return [len("".join(texts)) for texts in zip(indication, candidates, strict=True)]

    def score_judgement(references, candidates, mes):
        return mes

    assert (
        "score_context" in run_study("refisco", stand_in("refisco"), metrics=[score_context]).labels
    )
    with pytest.raises(mv.InputError, match="mes"):
        run_study("refisco", stand_in("refisco"), metrics=[score_judgement])


@pytest.mark.parametrize("task", ["sentence", "paragraph"])
def test_both_rate_eval_tasks_are_oriented(stand_in, task):
    assert (
        run_study("rate-eval", stand_in("rate-eval"), task=task)
        .tables["correlation"]["estimate"]
        .min()
        > 0.1
    )


class TestRadEvalX:
    @pytest.fixture
    def directory(self, stand_in, tmp_path):
        return shutil.copytree(stand_in("radevalx"), tmp_path / "data")

    def test_correlations_equal_scipy_and_reproduction_has_raw_signs(self, directory):
        edit_csv(directory / radevalx.SCORES, pl.DataFrame.reverse)
        errors = pl.read_csv(directory / radevalx.SIGNIFICANT_FILE).select(
            "report_id", count=pl.sum_horizontal(pl.col(*"12345678").cast(pl.Int64))
        )
        rows = errors.join(pl.read_csv(directory / radevalx.SCORES), "report_id")
        report = run_study("radevalx", directory)
        expected_correlations = [
            stats.spearmanr(rows[name], rows["count"]).statistic for name in radevalx.METRICS
        ]
        assert report.tables["correlation"]["estimate"][:6].to_list() == pytest.approx(
            [*np.negative(expected_correlations[:5]), expected_correlations[5]]
        )
        published = report.tables["reproduction"]
        assert published["estimate"][:6].to_list() == pytest.approx(expected_correlations)
        assert published["reference"][3] == -0.41
        assert published.filter(quantity="significant errors").select("estimate", "matches").row(
            0
        ) == (rows["count"].sum(), False)
        assert "neg_radcliq_v1" in report.labels
        assert "unpublished_files" in {note.code for note in report.notes if isinstance(note, Note)}

    def test_user_metric_is_compared_with_the_stored_metrics(self, directory):
        report = run_study("radevalx", directory, metrics=["bleu4", OVERLAP])
        assert list(report.labels)[-2:] == ["bleu4_recomputed", "overlap"]
        assert report.tables["comparison"].filter(metric="CheXbert", other="overlap").height == 9

    def test_correlations_are_reported_with_and_without_perfect_rows(self, directory):
        edit_csv(
            directory / radevalx.SCORES,
            lambda rows: rows.with_columns(
                bleu4=pl.when(pl.col("id").is_in(["0", "1", "200"]))
                .then(pl.lit("1"))
                .otherwise("bleu4")
            ),
        )
        tables = run_study("radevalx", directory).tables
        assert (tables["correlation"]["n"][0], tables["without_perfect"]["n"][0]) == (40, 38)
        assert (
            tables["reproduction"]
            .filter(pl.col("quantity").str.contains("BLEU-4 of 1"))["estimate"]
            .item()
            == 3
        )

    def test_swapped_error_files_are_rejected(self, directory):
        for name, level in (
            (radevalx.SIGNIFICANT_FILE, "insignificant"),
            (radevalx.INSIGNIFICANT_FILE, "significant"),
        ):
            totals = {
                str(number): pl.when(pl.col("report_id") == "S001").then(count)
                for number, count in enumerate(COUNTS_BY_CATEGORY[level], 1)
            }
            edit_csv(directory / name, lambda rows, totals=totals: rows.with_columns(**totals))
        with pytest.raises(mv.InputError, match="each other's names"):
            run_study("radevalx", directory)

    def test_error_names_a_missing_file(self, directory):
        (directory / radevalx.SCORES).unlink()
        with pytest.raises(mv.InputError, match=radevalx.SCORES):
            run_study("radevalx", directory)


@pytest.mark.slow
def test_rexval_sums_categories_and_averages_raters(stand_in):
    directory = stand_in("rexval")
    texts = pl.read_csv(directory / rexval.TEXT_FILE)
    counts = pl.read_csv(directory / rexval.COUNT_FILE)
    means = (
        counts.filter("clinically_significant")
        .group_by("study_number", "candidate_type")
        .agg(pl.sum("num_errors") / 6)
        .rows()
    )
    scores = [
        compute_overlap([texts[row, "gt_report"]], [texts[row, system]])[0]
        for row, system, _ in means
    ]
    report = run_study("rexval", directory, metrics=[OVERLAP])
    first_row = report.tables["correlation"].row(0, named=True)
    assert (first_row["statistic"], first_row["n"], first_row["n_clusters"]) == ("kendall", 160, 40)
    assert first_row["estimate"] == pytest.approx(
        -stats.kendalltau(scores, [mean for *_, mean in means]).statistic
    )
    assert report.tables["reliability"].filter(statistic="rater_vs_rest").height == 6
    assert run_study("rexval", directory, where="system=bleu").tables["correlation"]["n"][0] == 40


@pytest.mark.slow
def test_summary_does_not_pool_and_marks_fitted_metrics(stand_in, tmp_path):
    neg_radcliq_v1 = mv.Metric("neg_radcliq_v1", compute_overlap)

    first = run_study("radevalx", stand_in("radevalx"), metrics=[OVERLAP])
    second = run_study(
        "rexval", stand_in("rexval"), metrics=["bleu2", neg_radcliq_v1], out=tmp_path / "rexval"
    )
    table = mv.studies.summary(
        [first, tmp_path / "rexval"], fitted="overlap=X", names="X,V", out=tmp_path / "all"
    ).tables["summary"]
    expected = second.tables["rank_groups"].filter(target="significant", statistic="spearman")
    assert_frame_equal(table.filter(benchmark="V").select(expected.columns), expected)
    assert table.filter("fitted").select("metric", "benchmark").rows() == [
        ("overlap", "X"),
        ("neg_radcliq_v1", "V"),
    ]
    assert table.filter(metric="bleu2").height == 2
    assert (tmp_path / "all/tables/paper.md").read_text().count("†") == 2
    with pytest.raises(mv.InputError, match="is an input"):
        mv.studies.summary([tmp_path / "rexval"], out=tmp_path / "rexval")


def test_radeval_expert_is_tested_within_raters(stand_in):
    report = run_study("radeval-expert", stand_in("radeval-expert"), metrics=[OVERLAP])
    assert "within-rater Spearman" in report.sections[0].finding
    assert "reliability" not in report.tables
