"""The data set readers, on small synthetic files."""

import shutil

import polars as pl
import pytest

import metricval as mv
from metricval.datasets.er_reason.decisions import ACUITIES, parse_label
from metricval.datasets.radeval_expert.reader import parse_annotation, read_radeval_expert
from metricval.datasets.rate_eval.reader import read_rate_eval
from metricval.datasets.rexerr.reader import normalize_class_label
from metricval.datasets.rexval.reader import COUNT_FILE, read_rexval


def test_pair_ids_do_not_depend_on_row_order_or_release(tmp_path):
    path = tmp_path / "Task2_paragraph_rate/rate_test.csv"
    path.parent.mkdir()
    path.write_text(
        "gt_report,similar_report,Score,type\nNo mass.,A mass.,1,CT\nEdema.,Edema.,five,CT\n"
    )
    table = read_rate_eval(tmp_path, "paragraph", "test").table
    assert table.frame["pair_id"][0] == "p02c09a2b45c8a79f"
    assert table.frame["Score"].to_list() == [1, None]
    assert "invalid_ratings" in [note.code for note in table.notes]
    pl.read_csv(path).reverse().write_csv(path)
    reversed_table = read_rate_eval(tmp_path, "paragraph", "test").table
    assert reversed_table.frame["pair_id"].reverse().equals(table.frame["pair_id"])


def test_rate_eval_does_not_read_the_other_tasks_file(stand_in):
    with pytest.raises(mv.InputError, match="`task=`"):
        read_rate_eval(stand_in("rate-eval") / "Task1_sentence_rate", "paragraph", "test")


def test_rexval_notes_missing_pairs_and_categories(stand_in, tmp_path):
    directory = shutil.copytree(stand_in("rexval"), tmp_path / "data")
    counts = pl.read_csv(directory / COUNT_FILE).slice(1).filter(pl.col("study_number") != 3)
    counts.write_csv(directory / COUNT_FILE)
    notes = {note.code: note for note in read_rexval(directory).table.notes}
    assert "4 pairs" in notes["unrated_pairs"]
    assert "1 judgements" in notes["missing_categories"]


@pytest.mark.parametrize(
    "heading", ["Insignificant:", "Clinically Non-Significant Errors", "**Not significant**"]
)
def test_annotation_is_parsed_with_none_for_malformed_counts(heading):
    significant_lines = [
        "1. False prediction: 2",
        "2) Omission 1",
        "3. Location: 1-2",
        "4. Severity:",
        "5. Comparison: 0 ",
        "6. Change: 1.5",
        "7. Grammar: 10",
    ]
    insignificant_lines = [f"{number}. Kind: 0" for number in range(1, 8)]
    text = "\n".join(["Significant:", *significant_lines, "", heading, *insignificant_lines])
    assert parse_annotation(text) == {
        "significant": [2, 1, None, None, 0, None, 10],
        "insignificant": [0] * 7,
    }


def test_malformed_count_makes_its_sum_null(stand_in):
    rows = pl.read_csv(stand_in("radeval-expert")).head(1)
    rows = rows.with_columns(pl.col("annotation2").str.replace(r"Grammar: \d", "Grammar: ?"))
    table = read_radeval_expert(rows).table
    assert table.frame["significant"].is_null().to_list() == [False, True, False]
    assert not table.frame["insignificant"].has_nulls()
    assert [note.code for note in table.notes] == ["malformed_counts"]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Add Homophone", "homophone"),
        ("Change to homophone", "homophone"),
        ("add repetitions", "repetition"),
        ("Add Opposite Sentence", "contradiction"),
        ("Change Position of Device", "device_position"),
        ("Add medical device", "add_device"),
        ("False prediction", "false_finding"),
        ("The heart is big.", "(unlabelled)"),
    ],
)
def test_rexerr_class_labels_are_normalized(label, expected):
    assert normalize_class_label(label) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Not urgent", None),
        ("Non-emergent", None),
        ("ESI 5 (non-urgent)", "Non-Urgent"),
        ("less urgent.", "Less Urgent"),
    ],
)
def test_acuity_label_is_parsed_unless_negated(text, expected):
    assert parse_label(text, ACUITIES) == expected
