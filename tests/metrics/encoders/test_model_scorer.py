import pytest

from metricval import InputError
from tests.metrics.support import build_pairs, plan_metrics


@pytest.mark.parametrize("metric", ["bertscore", "chexbert", "radgraph", "radcliq"])
def test_english_model_rejects_another_script_before_any_download(offline_hub, metric):
    pairs = build_pairs(["Лёгкие без очагов 5 мм"], ["Выпот справа 5 см"])
    with pytest.raises(InputError, match=r"not in Latin script\. Use bertscore_multilingual"):
        plan_metrics(pairs, metric)
