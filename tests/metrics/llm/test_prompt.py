import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metricval.taxonomy import ERROR_CATEGORIES
from tests.metrics.llm.replies import format_judgement

prompt = pytest.importorskip("metricval.metrics.llm.prompt")
VALID = format_judgement()
CATEGORIES = st.lists(st.sampled_from(ERROR_CATEGORIES), max_size=6)


@pytest.mark.parametrize(
    "content",
    [
        VALID,
        f"```json\n{VALID}\n```",
        f"Here is the result:\n```\n{VALID}\n```\nDone.",
        f"<think>Perhaps {format_judgement(9)}</think>\n{VALID}",
        f"Perhaps {{this}}.</think>```json\n{VALID}```",
    ],
)
def test_reply_is_parsed_from_a_fence_or_after_reasoning(content):
    assert prompt.parse_judgement(content).compute_scores()["llm_judge"] == 0.75


@pytest.mark.parametrize(
    "content",
    [
        "",
        "I cannot help with that.",
        VALID[:-2],
        f"<think>Perhaps {VALID}",
        f"{VALID}\n{format_judgement(9)}",
        '{"matched_findings": 3}',
        *(format_judgement(count) for count in (-1, 1.5, "3", True, None)),
        format_judgement(significant=["typo"]),
        VALID.replace("true", '"no"'),
    ],
)
def test_invalid_reply_has_no_judgement(content):
    assert prompt.parse_judgement(content) is None


@given(st.integers(0, 20), CATEGORIES, CATEGORIES)
def test_scores_follow_their_definitions(matched_count, significant, insignificant):
    content = format_judgement(matched_count, significant, insignificant)
    scores = prompt.parse_judgement(content).compute_scores()
    expected = matched_count / (matched_count + len(significant)) if significant else 1
    assert scores["llm_judge"] == expected
    for level, errors in (("significant", significant), ("insignificant", insignificant)):
        assert scores.get(f"llm_{level}", 0) == len(errors)
        for category in ERROR_CATEGORIES:
            assert scores.get(f"llm_{level}_{category}", 0) == errors.count(category)


@given(st.text(), st.text())
def test_any_report_text_stays_data_in_the_prompt(reference, candidate):
    instructions, _, reports = prompt.build_request(reference, candidate)["messages"][0][
        "content"
    ].rpartition("\n")
    assert json.loads(reports) == {"reference": reference, "candidate": candidate}
    assert all(f"- {category}:" in instructions for category in ERROR_CATEGORIES)
