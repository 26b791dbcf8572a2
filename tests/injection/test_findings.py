"""False findings, false negations, omissions and contradictions have the correct label."""

import re

import pytest


@pytest.mark.parametrize(
    ("text", "forbidden_words"),
    [
        ("Small left pleural effusion.", ["effusion"]),
        ("There is pleural fluid on the left.", ["effusion"]),
        ("Blunting of the left costophrenic angle.", ["effusion"]),
        ("No change in the left effusion.", ["effusion"]),
        ("No pneumothorax, small left effusion.", ["effusion"]),
        ("An effusion cannot be excluded.", ["effusion"]),
        ("Patchy opacity at the left base.", ["pneumonia", "consolidation", "atelectasis"]),
        ("The cardiac silhouette is enlarged.", ["cardiomegaly", "heart"]),
        ("Heart size is borderline.", ["cardiomegaly", "enlarged"]),
    ],
)
def test_false_finding_is_not_one_that_the_report_may_assert(
    draw_candidates, text, forbidden_words
):
    candidates = draw_candidates("false_finding", text)
    assert len(candidates) > 10
    for candidate in candidates:
        assert candidate.startswith(text)
        assert not any(word in candidate.removeprefix(text).lower() for word in forbidden_words)


@pytest.mark.parametrize(
    ("text", "finding", "shortened_list"),
    [
        (
            "No consolidation, effusion, or pneumothorax.",
            "effusion",
            "No consolidation or pneumothorax.",
        ),
        (
            "No edema, mass, effusion, or pneumothorax.",
            "pneumothorax",
            "No edema, mass, or effusion.",
        ),
        ("There is no large effusion or pneumothorax.", "effusion", "There is no pneumothorax."),
        (
            "no edema , mass , effusion or pneumothorax .",
            "effusion",
            "no edema , mass or pneumothorax .",
        ),
    ],
)
def test_false_finding_is_removed_from_the_negated_list(
    draw_candidates, text, finding, shortened_list
):
    candidates = draw_candidates("false_finding", text)
    matches = [candidate for candidate in candidates if candidate.startswith(shortened_list)]
    assert matches
    assert all(finding in candidate.removeprefix(shortened_list) for candidate in matches)


@pytest.mark.parametrize(
    ("assertion_pattern", "negation"),
    [
        ("(left|right) pneumothorax", "No pneumothorax"),
        ("enlarged|cardiomegaly", "heart is normal"),
    ],
)
def test_false_finding_removes_every_negation(draw_candidates, assertion_pattern, negation):
    text = "FINDINGS: The heart is normal. No pneumothorax. IMPRESSION: No pneumothorax."
    candidates = draw_candidates("false_finding", text)
    matches = [candidate for candidate in candidates if re.search(assertion_pattern, candidate)]
    assert matches
    assert not any(negation in candidate for candidate in matches)


def test_list_is_not_shortened_if_its_verb_would_disagree(draw_candidates):
    text = "There is no pneumothorax or pleural effusions."
    candidates = draw_candidates("false_finding", text)
    assert candidates
    assert not any("is no pleural effusions" in candidate for candidate in candidates)


def test_false_negation_applies_to_every_section(draw_candidates):
    text = "FINDINGS: Small left effusion. Heart is normal. IMPRESSION: Left effusion."
    assert draw_candidates("false_negation", text) == {
        f"FINDINGS: {negation}. Heart is normal. IMPRESSION: {negation}."
        for negation in ("No effusion", "No evidence of effusion")
    }


@pytest.mark.parametrize("class_name", ["false_negation", "omission"])
@pytest.mark.parametrize(
    "text",
    [
        "No pleural effusion. Heart is normal.",
        "The effusion has resolved. Heart is normal.",
        "The heart is not enlarged. Lungs are clear.",
        "Small left effusion. Blunting of the left costophrenic angle. Heart is normal.",
        "Left basilar opacity. Heart is normal. Atelectasis or pneumonia is likely.",
        "There is a left upper lobe nodule. It measures 8 mm. Heart is normal.",
        "Cardiomegaly with a small effusion. No pneumothorax.",
        "INDICATION: Pneumonia. FINDINGS: Lungs are clear. Heart is normal.",
    ],
)
def test_absent_or_inseparable_finding_is_not_edited(draw_candidates, class_name, text):
    assert draw_candidates(class_name, text, draw_count=1) == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mild cardiomegaly. Lungs are clear.", "Lungs are clear."),
        ("lungs are clear . the heart is enlarged .", "lungs are clear ."),
        ("1. Cardiomegaly. 2. Clear lungs. 3. No edema.", "1. Clear lungs. 2. No edema."),
        ("1. Cardiomegaly 2. Clear lungs.", "1. Clear lungs."),
        ("- Clear lungs\n- Cardiomegaly\n- No edema", "- Clear lungs\n- No edema"),
        (
            "FINDINGS: Clear lungs. Cardiomegaly. IMPRESSION: The heart is enlarged. No edema.",
            "FINDINGS: Clear lungs. IMPRESSION: No edema.",
        ),
    ],
)
def test_omission_removes_every_mention(draw_candidates, text, expected):
    assert draw_candidates("omission", text, draw_count=10) == {expected}


@pytest.mark.parametrize(
    "text", ["Cardiomegaly.", "FINDINGS: Clear lungs. Cardiomegaly. IMPRESSION: Cardiomegaly."]
)
def test_omission_never_empties_a_section(draw_candidates, text):
    assert draw_candidates("omission", text, draw_count=1) == set()


def test_contradiction_keeps_the_original_statement(draw_candidates):
    assert draw_candidates("contradiction", "No pneumothorax.") == {
        f"No pneumothorax. There is a {size} {side} pneumothorax."
        for size in ("small", "moderate", "large")
        for side in ("left", "right")
    }
    assert draw_candidates("contradiction", "The aorta is tortuous.", draw_count=5) == {
        "The aorta is tortuous. The aorta is not tortuous."
    }


@pytest.mark.parametrize(
    "text",
    [
        "No large pleural effusion.",
        "No left pneumothorax.",
        "No pneumothorax on the left.",
        "No new consolidation.",
        "Possible pneumonia.",
        "Evaluate for pneumonia.",
        "The lungs are otherwise clear.",
        "The left lung is clear.",
    ],
)
def test_qualified_statement_is_not_contradicted(draw_candidates, text):
    assert draw_candidates("contradiction", text, draw_count=1) == set()
