import numpy as np
import pytest
from sklearn.metrics import accuracy_score, mean_absolute_error

import metricval as mv
from tests.stats.helpers import BOOTSTRAP, build_sample


def test_count_accuracy_and_calibration_equal_scikit_learn(rng):
    errors = rng.poisson(2, 100)
    predicted = np.clip(errors + rng.integers(-1, 3, 100), 0, None)
    sample = build_sample({"errors": errors, "m": predicted}, lower_is_better="m")
    expected = [
        mean_absolute_error(errors, predicted),
        predicted.mean() - errors.mean(),
        accuracy_score(errors, predicted),
    ]
    accuracy = mv.stats.count_accuracy(sample, BOOTSTRAP, predicts={"m": "errors"})
    assert accuracy["estimate"].to_list() == pytest.approx(expected)
    calibration = mv.stats.count_calibration(sample, BOOTSTRAP, predicts={"m": "errors"})
    assert calibration["estimate"][0] == pytest.approx(predicted[errors == 0].mean())
