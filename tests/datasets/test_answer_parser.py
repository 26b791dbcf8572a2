import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metricval.datasets.chestagentbench.answer_parser import parse_letter

ANSWERS_FOR_B = [
    "B",
    "b",
    " B.\n",
    "(b)",
    "[B]",
    "**B**",
    "*B*",
    "B) Left pneumothorax",
    "b) a mass",
    "B. A large effusion",
    "B: Hepatitis C infection",
    "B - vitamin D deficiency",
    "The answer is B.",
    "the answer is b",
    "Answer: **B**",
    "The correct answer is (B) a right effusion.",
    "Final answer:\nB",
    "I would choose B because a nodule is seen.",
    "Option B",
    "<answer>B</answer>",
    "Answer: B. Figure 1(a) shows a mass.",
    "B is correct.",
    "A mass is seen, so the answer is B.",
    "The best fit is **B**, a pneumothorax.",
    r"$\boxed{B}$",
    '{"answer": "B"}',
    "B\n\nExplanation: a Kerley line is seen.",
    "B) Pneumonia, or a mass",
    "The most likely diagnosis is B) pneumothorax",
    "The correct answer is: B) Type A dissection",
]
UNREADABLE_ANSWERS = [
    "",
    "It is a pneumothorax",
    "A pneumothorax is present.",
    "The answer is a pneumothorax.",
    "The answer is A pneumothorax.",
    "B or C",
    "(A) or (B)",
    "A and B",
    "A, B",
    "B/C",
    "The answer is B or C.",
    "The answer is B, not C",
    "Not B",
    "Option B is incorrect.",
    "A) effusion\nB) mass",
    "Kerley B lines",
    "B-cell lymphoma",
    "E. coli pneumonia",
    "Vitamin D deficiency",
    "G",
    "e.g. a mass",
    "I cannot tell.",
    "Figure 1(a) shows a pneumothorax.",
    "In image (b) the apex is cut off.",
    "Either B or maybe D",
    "The answer is B. The answer is C.",
]


@pytest.mark.parametrize("answer", ANSWERS_FOR_B)
def test_common_answer_formats_are_parsed(answer):
    assert parse_letter(answer) == "B"


@pytest.mark.parametrize(
    "answer",
    [
        "A",
        "a",
        "A.",
        "(a)",
        "A) A mass",
        "The answer is A.",
        "The answer is A in this case.",
        "Answer: A because of the mass",
    ],
)
def test_option_a_is_distinguished_from_the_article(answer):
    assert parse_letter(answer) == "A"


@pytest.mark.parametrize("answer", UNREADABLE_ANSWERS)
def test_answer_with_no_letter_or_two_is_unreadable(answer):
    assert parse_letter(answer) is None


@pytest.mark.slow
@settings(max_examples=500)
@given(
    st.text() | st.lists(st.sampled_from([*"ABCab()*.:\n ", "answer", " is ", " or "])).map("".join)
)
def test_any_text_gives_one_of_its_letters_or_none(answer):
    letter = parse_letter(answer)
    assert letter in {None, *(set("ABCDEF") & set(answer.upper()))}
