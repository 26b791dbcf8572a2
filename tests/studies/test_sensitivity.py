"""Metrics with known behaviour, on the injector's output and on synthetic ReXErr files."""

import re

import polars as pl
import pytest
from rapidfuzz.distance import Levenshtein

import metricval as mv

REPORTS = mv.datasets.synthetic_pairs(120, 1).select("study_id", "reference")


def compute_known_metrics(references, candidates):
    pairs = list(zip(references, candidates, strict=True))
    edit_distances = [
        Levenshtein.distance(reference.split(), candidate.split()) for reference, candidate in pairs
    ]
    return {
        "constant": [0.5] * len(pairs),
        "changed_words": [-count for count in edit_distances],
        "changed_share": [
            1 - count / len(reference.split())
            for count, (reference, _) in zip(edit_distances, pairs, strict=True)
        ],
        "ignores_laterality": [
            Levenshtein.normalized_similarity(
                *(re.sub("(?i)left|right", "", text) for text in pair)
            )
            for pair in pairs
        ],
    }


@pytest.fixture(scope="module", params=["injector", "rexerr"])
def tables(request, stand_in):
    if request.param == "rexerr":
        return mv.studies.rexerr(stand_in("rexerr"), [compute_known_metrics], resamples=300).tables
    return mv.studies.sensitivity(
        REPORTS, [compute_known_metrics], text="reference", resamples=300
    ).tables


def test_constant_metric_detects_no_errors(tables):
    rows = tables["sensitivity"].filter(metric="constant")
    assert (rows["estimate"] == 0).all()
    assert (rows["detection_rate"] == 0).all()
    assert rows["relative_drop"].is_null().all()


def test_edit_distance_has_chance_auc_among_edits_of_equal_size(tables):
    rows = tables["harm"].filter(pl.col("metric").str.starts_with("changed"))
    assert rows.filter(statistic="auc_same_size")["estimate"].to_list() == [0.5, 0.5]
    assert rows["estimate"][0] > 0.55


def test_dose_curve_starts_at_the_original_and_decreases(tables):
    curve = tables["dose_response"].filter(metric="changed_share")
    assert curve["dose"].to_list() == [0, 1, 2, 3]
    assert curve["estimate"][0] == 1
    assert (curve["estimate"].diff()[1:] < 0).all()
    assert curve["n"].n_unique() == 1


def test_metric_that_ignores_laterality_misses_laterality_errors():
    reports = pl.DataFrame(
        {
            "id": range(30),
            "report": [
                f"There is a {side} pneumothorax. Film {number}."
                for number in range(15)
                for side in ("left", "right")
            ],
        }
    )
    rows = (
        mv.studies.sensitivity(reports, [compute_known_metrics], resamples=50)
        .tables["sensitivity"]
        .filter(error_type="location")
    )
    drops = dict(rows.select("metric", "estimate").rows())
    assert drops["ignores_laterality"] == 0
    assert drops["changed_words"] == 1


def test_results_do_not_depend_on_row_order():
    original, reordered = (
        mv.studies.sensitivity(rows, "bleu2", text="reference", limit=30, resamples=50).tables
        for rows in (REPORTS, REPORTS.reverse())
    )
    assert original["sensitivity"].equals(reordered["sensitivity"])
    assert original["sensitivity"]["n"].max() == 30


def test_inject_keeps_identifiers_and_counts_skipped_reports(cli, caplog):
    pl.DataFrame(
        {"study_id": ["007", "8"], "findings": ["Small left pleural effusion.", None]}
    ).write_csv("in.csv")
    assert cli("inject", "in.csv", "--text", "findings", "--out", "out.csv")[0] == 0
    injected = pl.read_csv("out.csv", infer_schema=False)
    assert set(injected["study_id"]) == {"007"}
    assert "Small right pleural effusion." in injected.filter(error_type="location")["candidate"]
    assert "1 of 2 reports are empty" in caplog.text
    assert "measurement 1" in caplog.text


class TestReXErr:
    SENTENCES = """\
study_id,subject_id,original_sentence,error_sentence,error_present,error_type
1,9,Left effusion.,Right effusion.,1.0,Change location
1,9,Prior seen.,Altered words.,2,Not applicable
1,9,No mass.,,1,False Negations
1,9,,Left effusion.,1,Add repetition
1,9,Heart normal.,Heart  normal,0,Not applicable
2,9,Edema.,Oedema.,1,Invent a spelling
"""

    @pytest.fixture
    def directory(self, tmp_path):
        (tmp_path / "ReXErr-sentence-level_val.csv").write_text(self.SENTENCES)
        requested_classes = ["['Change location', 'Add Opposite Sentence']", "['Add typo']", "[]"]
        reports = {
            "study_id": ["1", "2", "3"],
            "subject_id": ["9", "9", "8"],
            "original_report": "Text.",
            "error_report": "Other.",
            "errors_sampled": requested_classes,
        }
        pl.DataFrame(reports).write_csv(tmp_path / "ReXErr-report-level_val.csv")
        return tmp_path

    def test_reports_are_rebuilt_with_subsets_of_their_errors(self, directory):
        mv.studies.rexerr(directory, split="val", export=directory / "pairs.csv")
        pairs = dict(pl.read_csv(directory / "pairs.csv").select("pair_id", "candidate").rows())
        assert pairs["1:none"] == "Left effusion. Prior seen. No mass. Heart normal."
        assert pairs["1:3"] == "Left effusion. Prior seen. Heart normal."
        assert pairs["1:1+3+4"] == "Right effusion. Prior seen. Left effusion. Heart normal."

    @pytest.mark.slow
    def test_labelled_and_requested_classes_are_both_reported(self, directory):
        report = mv.studies.rexerr(
            directory, "bleu2", split="val", resamples=50, out=directory / "out"
        )
        assert report.tables["sensitivity"]["error_type"].to_list() == [
            "false_negation",
            "location",
            "repetition",
            "Invent a spelling",
        ]
        assert report.tables["sensitivity_confirmed"]["error_type"].to_list() == ["location"]
        realised = dict(report.tables["class_frequencies"].select("error_type", "realised").rows())
        assert (realised["location"], realised["contradiction"]) == (1, 0)
        assert any("1 reports have no sentence rows" in note for note in report.notes)

    def test_input_summary_is_logged(self, stand_in, tmp_path, caplog):
        caplog.set_level("INFO", "metricval")
        mv.studies.rexerr(stand_in("rexerr"), limit=12, export=tmp_path / "pairs.csv")
        assert "Input: 36 rows" in caplog.text
        assert 'clusters: 12, by "subject_id"' in caplog.text

    def test_limit_samples_all_reports_of_a_patient(self, stand_in):
        row = (
            mv.studies.rexerr(stand_in("rexerr"), "bleu2", limit=12, resamples=50)
            .tables["report_level"]
            .row(0, named=True)
        )
        assert (row["n"], row["n_clusters"]) == (36, 12)


def test_finding_names_each_undetected_class_even_if_rare():
    report = mv.studies.sensitivity(REPORTS.head(30), "bleu2", text="reference", resamples=300)
    missed = report.tables["sensitivity"].filter(~pl.col("harmless"), detection_rate=0)
    finding = next(text for text in report.findings if text.startswith("Blind spots"))
    assert (missed["detection_rate_ci_high"] > 0.1).any()
    for name in missed["error_type"]:
        assert name.replace("_", " ") in finding
