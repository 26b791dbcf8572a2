import pytest

import metricval as mv
from metricval.data.orientation import find_lower_is_better


def test_exact_metric_name_takes_precedence_over_a_normalized_match():
    assert find_lower_is_better(["Loss", "loss"], ["loss"], []) == ("loss",)
    assert find_lower_is_better(["bleu", "my_loss"], ["My Loss"], []) == ("my_loss",)


def test_radcliq_error_names_the_keyword_in_python_and_the_flag_in_the_terminal(cli):
    pairs = mv.datasets.demo().rename({"bertscore": "radcliq"})
    with pytest.raises(mv.InputError, match='`lower_is_better="radcliq"`'):
        mv.validate(pairs, "radcliq", errors="significant")
    pairs.write_csv("pairs.csv")
    _, output = cli("validate", "pairs.csv", "--metrics", "radcliq", "--errors", "significant")
    assert "--lower-is-better radcliq" in output
