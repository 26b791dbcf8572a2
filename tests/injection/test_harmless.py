"""Harmless changes preserve the meaning."""

from itertools import chain

import pytest
from rapidfuzz.distance import OSA

from metricval.injection.statement import Statement
from metricval.injection.vocabulary import load_vocabulary


def test_typo_has_edit_distance_one_and_is_never_another_word(draw_candidates):
    words = {
        candidate.rstrip(".").lower() for candidate in draw_candidates("typo", "Scarring.", 300)
    }
    assert len(words) > 10
    assert "scaring" not in words
    assert all(OSA.distance(word, "scarring") == 1 for word in words)
    assert all(word.startswith("sc") for word in words)


def test_typo_skips_negations_sides_grades_numbers_and_masks(draw_candidates):
    assert draw_candidates("typo", "Without moderate right XXXX 123456 centimeters.", 1) == set()


def test_homophone_skips_negations_and_sides(draw_candidates):
    assert draw_candidates("homophone", "No right pleural effusion.") == {
        "No right plural effusion."
    }
    assert draw_candidates("homophone", "Negative for pneumothorax.", 1) == set()


def test_no_built_in_homophone_has_a_clinical_meaning():
    vocabulary = load_vocabulary()
    replacement_lists = [
        span.value
        for word in vocabulary.lexicon.words
        for span in vocabulary.lexicon.find([word]).get("homophone", [])
    ]
    assert len(replacement_lists) > 20
    for replacement in chain.from_iterable(replacement_lists):
        statement = Statement(replacement, vocabulary)
        assert not statement.mentions
        assert not statement.get_bits(
            "negation", "side", "severity", "place", "descriptor", "region"
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A bony island.", {"An osseous island."}),
        (
            "the trachea is unremarkable .",
            {"the trachea is normal .", "the trachea is within normal limits ."},
        ),
        ("The aorta is normal for age.", set()),
    ],
)
def test_paraphrase_matches_its_context(draw_candidates, text, expected):
    assert draw_candidates("paraphrase", text, 30) == expected


def test_repetition_does_not_add_a_finding(draw_candidates):
    assert draw_candidates("repetition", "There is a nodule. There is another nodule.", 30) == {
        "There is a nodule. There is a nodule. There is another nodule."
    }


def test_reordering_preserves_sections_and_list_numbers(draw_candidates):
    text = "FINDINGS: Clear lungs. IMPRESSION: 1. Cardiomegaly. 2. No edema."
    assert draw_candidates("reorder", text, 30) == {
        "FINDINGS: Clear lungs. IMPRESSION: 1. No edema. 2. Cardiomegaly."
    }


@pytest.mark.parametrize(
    "text",
    [
        "There is an opacity. This may be pneumonia.",
        "Heart is normal. There are nodules. These are calcified.",
        "Left basilar scar. The lungs are otherwise clear.",
        "There is a nodule. The nodule is calcified.",
        "Heart is normal. There is a PICC. The tip is in the SVC.",
        "Left ribs. No fracture.",
        "No edema. No edema.",
    ],
)
def test_reordering_skips_dependent_sentences(draw_candidates, text):
    assert draw_candidates("reorder", text, 1) == set()
