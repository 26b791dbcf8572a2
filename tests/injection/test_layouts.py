"""Class labels are correct in reports with sections, labelled lines, lists and wrapped text."""

import pytest

from metricval.injection import inject
from metricval.injection.parser import ReportParser
from metricval.injection.vocabulary import load_vocabulary

PARSER = ReportParser(load_vocabulary())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("There is no\npneumothorax. Clear lungs.", ["There is no\npneumothorax", "Clear lungs"]),
        ("There is a\nSwan-Ganz catheter.", ["There is a\nSwan-Ganz catheter"]),
        ("small effusion\nno edema", ["small effusion", "no edema"]),
        ("SMALL EFFUSION\r\nNO EDEMA", ["SMALL EFFUSION", "NO EDEMA"]),
        ("PLEURA: Small effusion\nHEART: Normal.", ["Small effusion", "HEART: Normal"]),
        ("Left lung:\nClear.", ["Left lung:\nClear"]),
        ("HISTORY: Cough. Pneumonia.\n\nSmall effusion.", ["Small effusion"]),
    ],
)
def test_layout_is_split_into_sentences(text, expected):
    assert [sentence.statement.text for sentence in PARSER.parse(text).sentences] == expected


@pytest.mark.parametrize(
    ("class_name", "template", "before", "after"),
    [
        ("location", "FINDINGS: A {0} effusion. IMPRESSION: New {0} effusion.", "left", ["right"]),
        (
            "location",
            "FINDINGS: A {0} consolidation. IMPRESSION: A {0} pneumonia.",
            "left",
            ["right"],
        ),
        ("severity", "FINDINGS: A {0} effusion. IMPRESSION: New {0} effusion.", "small", ["large"]),
        ("measurement", "A {0} cm mass. IMPRESSION: Mass of {0} cm.", "1", ["2", "3"]),
        ("measurement", "Mass, {0} cm x {0} cm.", "1", ["2", "3"]),
        (
            "device_position",
            "FINDINGS: ET tube {0} the carina. IMPRESSION: ETT {0} the carina.",
            "above",
            ["below"],
        ),
    ],
)
def test_description_changes_in_every_restatement(
    draw_candidates, class_name, template, before, after
):
    assert draw_candidates(class_name, template.format(before), 40) == set(
        map(template.format, after)
    )


@pytest.mark.parametrize(
    "template",
    [
        "Old {} rib fracture. Old {} clavicle fracture.",
        "A {} effusion or scar. A {} opacity or scar.",
        "Ribs: Old {} fracture.\nBones: Acute {} fracture.",
    ],
)
def test_two_findings_of_one_family_move_separately(draw_candidates, template):
    assert draw_candidates("location", template.format("left", "left"), 30) == {
        template.format("left", "right"),
        template.format("right", "left"),
    }


def test_contralateral_finding_keeps_its_grade(draw_candidates):
    assert draw_candidates("severity", "Small left effusion. Small right effusion.", 30) == {
        "Large left effusion. Small right effusion.",
        "Small left effusion. Large right effusion.",
    }


@pytest.mark.parametrize(
    ("class_name", "text"),
    [
        ("severity", "FINDINGS: Mild to moderate edema. IMPRESSION: Mild edema."),
        ("contradiction", "No mediastinal mass."),
        ("contradiction", "Mediastinum: No mass."),
        ("contradiction", "Left lung: Clear. No effusion."),
        ("contradiction", "Pneumothorax: No evidence."),
        ("contradiction", "Effusion:\n- none"),
        ("location", "Left lung: Small effusion. No pneumothorax."),
        ("omission", "Pleura: Small effusion.\nHeart: Normal."),
        ("reorder", "Pleura: No effusion.\nBones: No fracture."),
        ("device_name", "An epidural catheter."),
        ("add_device", "Lungs:"),
        ("false_finding", "Lungs:"),
    ],
)
def test_class_is_skipped_where_the_context_makes_its_label_incorrect(
    draw_candidates, class_name, text
):
    assert draw_candidates(class_name, text, 1) == set()


def test_edit_after_a_label_keeps_the_label_and_the_capitalization(draw_candidates):
    assert draw_candidates("false_negation", "Pleura: Small effusion.", 30) == {
        "Pleura: No effusion.",
        "Pleura: No evidence of effusion.",
    }
    assert draw_candidates("severity", "Left pleura: Small effusion.", 1) == {
        "Left pleura: Large effusion."
    }


def test_topic_over_the_sentence_limit_is_skipped():
    texts = ["Left effusion. " * count for count in (40, 41)]
    pairs = inject(texts, classes=["location"]).pairs.filter(series="single")
    assert pairs.select("report", "candidate").rows() == [(0, "Right effusion. " * 40)]
