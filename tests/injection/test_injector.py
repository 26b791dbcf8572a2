"""The table that `inject` returns, and its sampling scheme."""

import json
import os
import subprocess
import sys
from collections import Counter

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from metricval import limits
from metricval.errors import InputError
from metricval.injection import inject
from metricval.taxonomy import EDIT_CLASS_GROUPS, HARMLESS_CLASSES

SENTENCES = [
    "The heart is mildly enlarged.",
    "Heart size is normal.",
    "There is a small left pleural effusion.",
    "No consolidation, edema, or pneumothorax.",
    "There is an 8 mm nodule in the right upper lobe.",
    "This may represent a granuloma.",
    "A right PICC ends in the SVC.",
    "Stable degenerative changes of the spine.",
    "The osseous structures are intact.",
    "The lungs are clear.",
    "No acute cardiopulmonary abnormality.",
    "Tortuous aorta",
]
FULL_REPORT = " ".join(SENTENCES[index] for index in (0, 2, 3, 4, 6, 7, 8))
FRAGMENTS = ["FINDINGS:", "IMPRESSION:", "1.", "2.", "3.", "-", "XXXX", ".", "\n", "İß", "^", "$"]
FRAGMENTS += ["HISTORY:", "Pleura:", "Left lung:", ":", "\r\n", "2 cm x"]
WORDS = sorted({word for sentence in SENTENCES for word in sentence.split()})


def append_latin_words(text):
    """Make arbitrary Unicode mostly Latin, as the built-in vocabulary requires."""
    return text + " abcd" * sum(not character.isascii() for character in text)


REPORTS = st.one_of(
    st.text(max_size=60).map(append_latin_words),
    st.builds(
        lambda fragments, separator, convert_case: convert_case(separator.join(fragments)),
        st.lists(st.sampled_from(SENTENCES * 2 + FRAGMENTS) | st.sampled_from(WORDS), max_size=10),
        st.sampled_from([" ", " ", "\n", ""]),
        st.sampled_from([str, str.upper, lambda text: text.lower().replace(".", " .")]),
    ),
)
QUICK_SETTINGS = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def parse_classes(changes):
    return {change["error_type"] for change in json.loads(changes)}


def sample_third_doses(texts, series="mixed"):
    rows = inject(texts).pairs.filter(series=series, dose=3, reference=texts[0])
    return [parse_classes(changes) for changes in rows["changes"]]


@QUICK_SETTINGS
@given(st.lists(REPORTS, min_size=10, max_size=20), st.integers())
def test_recorded_changes_reproduce_the_candidate(texts, seed):
    pairs = inject(texts, seed=seed).pairs
    assert pairs.filter(dose=0)["reference"].to_list() == [text for text in texts if text.strip()]
    for row in pairs.iter_rows(named=True):
        text = row["reference"]
        max_offset = len(text)
        for change in reversed(json.loads(row["changes"])):
            start = change["start"]
            end = change["end"]
            assert start <= end <= max_offset
            assert text[start:end] == change["before"]
            text = text[:start] + change["after"] + text[end:]
            max_offset = start
        assert text == row["candidate"]
        assert (text == row["reference"]) == (row["dose"] == 0)


@QUICK_SETTINGS
@given(st.lists(REPORTS, min_size=10, max_size=20))
def test_each_dose_adds_one_class_to_the_previous_dose(texts):
    pairs = inject(texts).pairs.filter(pl.col("series").is_in(["mixed", "clinical", "harmless"]))
    for (_, series), rows in pairs.group_by("report", "series"):
        assert rows["dose"].to_list() == [1, 2, 3][: rows.height]
        assert rows["candidate"].n_unique() == rows.height
        previous_changes = []
        for dose, name, changes in rows.select("dose", "error_type", "changes").iter_rows():
            classes = parse_classes(changes)
            assert len(classes) == dose
            assert {name} == (classes if dose == 1 else {None})
            assert all(change in json.loads(changes) for change in previous_changes)
            if series != "mixed":
                assert classes & HARMLESS_CLASSES == (classes if series == "harmless" else set())
            previous_changes = json.loads(changes)


@QUICK_SETTINGS
@given(
    st.lists(
        st.text(st.characters(exclude_categories=()), max_size=40).map(append_latin_words)
        | REPORTS,
        max_size=4,
    )
)
@example(["\ud800"])
@example(["\x00", "Lungs:", "1.", ": ."])
def test_any_text_gives_a_result_or_an_input_error(texts):
    try:
        result = inject(texts)
    except InputError as error:
        assert "not valid Unicode" in str(error)
    else:
        report_count = sum(bool(text.strip()) for text in texts)
        assert set(result.skipped["n_applied"] + result.skipped["n_skipped"]) == {report_count}


@settings(QUICK_SETTINGS, max_examples=15)
@given(st.lists(REPORTS, min_size=5, max_size=10), st.integers())
def test_same_seed_gives_the_same_output(texts, seed):
    first = inject(texts, seed=seed)
    second = inject(texts, seed=seed)
    assert first.pairs.equals(second.pairs)
    assert first.skipped.equals(second.skipped)


def test_every_class_applies_to_a_full_report():
    result = inject([FULL_REPORT])
    assert result.pairs.filter(series="single")["error_type"].to_list() == list(EDIT_CLASS_GROUPS)
    assert result.pairs.columns == [
        "report", "series", "dose", "error_type", "reference", "candidate", "changes",
    ]  # fmt: skip
    assert result.notes == ()


def test_mixed_series_draws_one_class_uniformly_from_each_group():
    # Each class has a separate finding to edit, so no draw is rejected as a conflict.
    draws = sample_third_doses(
        [FULL_REPORT + " Hiatal hernia. Heart is big. No rib fracture."] * 1200
    )
    assert len(draws) == 1200
    for classes in draws:
        assert sorted(EDIT_CLASS_GROUPS[name] for name in classes) == [
            "addition",
            "context",
            "linguistic",
        ]
    counts = Counter(name for classes in draws for name in classes)
    for group, share in (("addition", 1 / 3), ("context", 1 / 5), ("linguistic", 1 / 4)):
        for name in (name for name in EDIT_CLASS_GROUPS if EDIT_CLASS_GROUPS[name] == group):
            assert counts[name] / 1200 == pytest.approx(share, abs=0.045)


def test_rare_tag_is_drawn_more_often():
    # Location is in every report and severity in a quarter, so their weights are 1 and 4.
    draws = sample_third_doses(["Small left effusion. No edema."] * 500 + ["Left effusion."] * 1500)
    share = sum("severity" in classes for classes in draws) / len(draws)
    assert share == pytest.approx(4 / 5, abs=0.055)


def test_report_without_a_tag_draws_from_the_other_two_groups():
    draws = sample_third_doses(["The heart is normal. No pleural effusion. Lungs are clear."] * 50)
    assert len(draws) == 50
    assert all(
        {EDIT_CLASS_GROUPS[name] for name in draw} == {"addition", "linguistic"} for draw in draws
    )


def test_mixed_series_is_in_random_order():
    first_classes = inject([FULL_REPORT] * 600).pairs.filter(series="mixed", dose=1)["error_type"]
    counts = Counter(EDIT_CLASS_GROUPS[name] for name in first_classes)
    assert [count / 600 for count in counts.values()] == pytest.approx([1 / 3] * 3, abs=0.06)


def test_two_errors_never_edit_the_same_finding():
    effusion_classes = {"false_negation", "omission", "severity", "location", "uncertainty"}
    draws = sample_third_doses(["Small left effusion. The bones are intact."] * 200, "clinical")
    assert {len(classes & effusion_classes) for classes in draws} == {0, 1}


def test_repetition_does_not_copy_an_edited_sentence():
    pairs = inject(
        ["Left effusion. Heart is normal."] * 50, classes=["location", "repetition"]
    ).pairs
    assert set(pairs.filter(series="mixed", dose=2)["candidate"]) == {
        "Right effusion. Heart is normal. Heart is normal."
    }


def test_edits_do_not_depend_on_row_order():
    texts = [FULL_REPORT, *SENTENCES]
    forward, backward = (
        inject(order).pairs.drop("report").sort(pl.all()) for order in (texts, texts[::-1])
    )
    assert forward.equals(backward)


def test_duplicate_reports_and_other_seeds_give_different_edits():
    first, second = inject([FULL_REPORT, FULL_REPORT]).pairs.partition_by("report")
    assert first["candidate"].equals(inject([FULL_REPORT]).pairs["candidate"])
    assert not first["candidate"].equals(second["candidate"])
    assert not first["candidate"].equals(inject([FULL_REPORT], seed=1).pairs["candidate"])


def test_another_process_gives_the_same_bytes():
    texts = [FULL_REPORT, *SENTENCES] * 10
    script = (
        "import sys; from metricval.injection import inject;"
        f"inject({texts!r}).pairs.write_csv(sys.stdout.buffer)"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "12345"}
    process = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert process.stdout.decode() == inject(texts).pairs.write_csv()


def test_skipped_classes_and_empty_reports_are_counted():
    result = inject(["Left effusion.", " ", None, "No edema."], classes=["location", "severity"])
    assert result.skipped.rows() == [("severity", 0, 2), ("location", 1, 1)]
    assert result.pairs["report"].unique().sort().to_list() == [0, 3]
    assert [note.code for note in result.notes] == ["empty_reports", "classes_not_applicable"]
    assert result.notes[0] == "2 of 4 reports are empty and were left out."
    assert "none of the reports: severity." in result.notes[1]


def test_empty_input_gives_an_empty_table_with_the_same_schema():
    pairs = inject([]).pairs
    assert pairs.is_empty()
    assert pairs.schema == inject([FULL_REPORT]).pairs.schema


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([FULL_REPORT], {"classes": ["typos"]}, '`classes=`. Did you mean "typo"'),
        ([FULL_REPORT], {"classes": []}, "`classes=` is empty"),
        ([FULL_REPORT], {"seed": 0.5}, "`seed=` must be an integer"),
        (FULL_REPORT, {}, "list of strings"),
        ([FULL_REPORT, 3], {}, "Report 2 is of type int"),
        (["effusion " * limits.MAX_REPORT_CHARACTERS], {}, "Report 1 has 900,000 characters"),
        (["effusion \ud800"], {}, "not valid Unicode"),
    ],
    ids=["class", "no class", "seed", "single string", "number", "long", "surrogate"],
)
def test_invalid_argument_is_named_without_quoting_a_report(texts, options, message):
    with pytest.raises(InputError, match=message) as exception_info:
        inject(texts, **options)
    assert "effusion" not in str(exception_info.value)
