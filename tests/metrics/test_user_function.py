import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

from metricval import InputError
from metricval.metrics import Metric, plan_scoring
from metricval.tables import Table
from tests.metrics.support import build_pairs, score_pairs

PAIRS = build_pairs(
    ["a", "", "b", "c"], ["one", "two", "", "three"], Indication=["x", "", "yy", None]
)


def count_characters(*, candidates, references):
    return [len(candidate) for candidate in candidates]


def score_two_outputs(references, candidates):
    return {"errors": [2, 1, 0], "quality": np.array([0.1, np.nan, 0.3])}


def test_function_receives_empty_candidates_but_not_empty_references():
    scores = score_pairs(PAIRS, count_characters).frame
    assert scores.to_dict(as_series=False) == {"count_characters": [3, None, 0, 5]}


@pytest.mark.parametrize(
    "container",
    [tuple, iter, np.array, pl.Series, partial(pd.Series, dtype="Int64", index=[9, 5, 7])],
)
def test_any_iterable_of_numbers_is_accepted(container):
    scores = score_pairs(PAIRS, lambda references, candidates: container([1, None, 0]))
    assert scores.frame["custom"].to_list() == [1, None, None, 0]


def test_each_output_has_a_direction_and_keeps_its_values():
    metric = Metric("judge", score_two_outputs, {"quality": True}, predicts_errors=["errors"])
    scores = score_pairs(PAIRS, metric)
    assert scores.frame.rows() == [(2, 0.1), (None, None), (1, None), (0, 0.3)]
    assert scores.lower_is_better == {"errors"}
    assert scores.predicts_errors == {"errors"}
    assert scores.declared == {"errors", "quality"}


def test_direction_is_undeclared_by_default():
    lower = Metric("b", count_characters, higher_is_better=False)
    scores = score_pairs(PAIRS, score_two_outputs, Metric("a", count_characters), lower)
    assert scores.declared == {"b"}
    assert scores.lower_is_better == {"b"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"higher_is_better": {"erors": False, "quality": True}}, 'declares "erors"'),
        ({"higher_is_better": {"quality": True}}, 'direction of "errors"'),
        ({"higher_is_better": True, "predicts_errors": True}, "cannot be higher-is-better"),
        ({"higher_is_better": "lower"}, "a bool or a dict of bools"),
        ({"batch_size": 0}, "positive integer, got 0"),
    ],
)
def test_invalid_declaration_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        score_pairs(PAIRS, Metric("judge", score_two_outputs, **options))


def test_output_never_overwrites_a_column():
    with pytest.raises(InputError, match='already has a column "Quality"'):
        score_pairs(PAIRS.with_columns(Quality=1), score_two_outputs)


def test_undeclared_outputs_of_two_metrics_must_be_distinct():
    with pytest.raises(InputError, match='Two metrics have the output "errors"'):
        score_pairs(PAIRS, Metric("a", score_two_outputs), Metric("b", score_two_outputs))


def test_parameter_receives_the_column_of_its_name():
    def score_required(references, candidates, indication, scale=10):
        return [scale * len(text) for text in indication]

    def score_optional(references, candidates, indication=None, history=None):
        return [len(text) + (history is None) for text in indication]

    scores = score_pairs(PAIRS.with_columns(scale=1), score_required, score_optional)
    assert scores.frame.drop_nulls().rows() == [(10, 2), (20, 3), (0, 1)]
    assert "columns:indication|" in scores.signatures["score_optional"]


def test_annotations_may_be_unresolvable():
    def score_annotated(references: Texts, candidates: Texts, indication: Texts):  # noqa: F821
        return [len(text) for text in indication]

    assert score_pairs(PAIRS, score_annotated).frame.drop_nulls().rows() == [(1,), (2,), (0,)]


def test_single_report_is_passed_as_a_list():
    assert score_pairs(PAIRS[3], count_characters).frame.item() == len("three")


def test_batch_size_limits_each_call():
    def get_batch_size(references, candidates):
        return [len(candidates)] * len(candidates)

    scores = score_pairs(PAIRS, get_batch_size, Metric("by_two", get_batch_size, batch_size=2))
    assert scores.frame.drop_nulls().rows() == [(3, 2), (3, 2), (3, 1)]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([1, 2], 'rows 1 to 4: the metric "custom" returned 2 scores for 3 pairs'),
        ({"a": [1, 2, 3], "b": [1]}, 'returned 1 scores for "b"'),
        ([1, "MARKER", 3], 'row 3: the metric "custom" returned a str'),
        ([1, 2, "3"], 'row 4: the metric "custom" returned a str'),
        ([1, 2, float("inf")], "row 4: .* infinity"),
        ([[1, 2]] * 3, "row 1: .* a list"),
        (0.5, "returned a float. Return a list"),
        ("123", "returned a str. Return a list"),
        ({1, 2, 3}, "returned a set"),
        (None, "returned a NoneType"),
        ({}, "must return a list"),
    ],
)
def test_invalid_result_names_the_metric_and_the_row(result, message):
    with pytest.raises(InputError, match=message) as error:
        score_pairs(PAIRS, lambda references, candidates: result)
    assert "MARKER" not in str(error.value)


def test_outputs_must_not_change_between_batches():
    metric = Metric("m", lambda references, candidates: {references[0]: [1]}, batch_size=1)
    with pytest.raises(InputError, match=r"row 3: .* Return the same outputs"):
        score_pairs(PAIRS, metric)


@pytest.mark.parametrize(
    "parse", [float, lambda text: float(text[:12]), lambda text: int(text.upper())]
)
def test_exception_names_the_file_row_and_redacts_the_report(parse):
    candidates = ["1"] * 40
    candidates[29] = "Zoë\nMarkerson 12345678"
    table = Table.from_frame(build_pairs(["a"] * 40, candidates), "pairs.csv")
    table = replace(table, rows=table.rows + 1)
    metric = Metric("parser", lambda references, candidates: map(parse, candidates))
    with pytest.raises(InputError, match=r"convert string|invalid literal") as error:
        plan_scoring(table, [metric]).run()
    message = str(error.value)
    assert message.startswith('pairs.csv, row 31: the metric "parser" raised ValueError')
    assert not any(word in message.lower() for word in ("zo", "mark", "1234"))
    assert error.value.__suppress_context__ or error.value.__context__ is None


def test_exception_that_no_single_row_causes_names_the_row_range():
    def require_small_batch(references, candidates):
        assert len(references) < 3, "too many at once"
        return [0] * len(references)

    message = r"rows 1 to 4: .*test_user_function.py, line \d+\): too many at"
    with pytest.raises(InputError, match=message):
        score_pairs(PAIRS, require_small_batch)


def test_module_in_the_working_directory_is_imported(tmp_path, monkeypatch):
    (tmp_path / "site_metrics.py").write_text(
        "from metricval.metrics import Metric\n"
        "def score_ones(references, candidates): return [1] * len(references)\n"
        "ERRORS = Metric('error_count', score_ones, predicts_errors=True)\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [directory for directory in sys.path if directory])
    scores = score_pairs(PAIRS, "site_metrics:score_ones", "site_metrics:ERRORS")
    assert scores.frame.row(0, named=True) == {"score_ones": 1, "error_count": 1}
    assert scores.lower_is_better == {"error_count"}
