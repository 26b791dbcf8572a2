import pytest

from metricval import InputError
from metricval.injection import inject


def test_built_in_vocabulary_rejects_another_script():
    with pytest.raises(InputError, match=r"Report 3 is mostly not in Latin script \(1 of 2"):
        inject(["Nodule of 5 µm, β-blocker.", None, "CT示左侧少量胸腔积液。"])


def test_own_vocabulary_can_be_in_another_script(tmp_path):
    path = tmp_path / "russian.toml"
    content = """
    words.negation = ["нет"]
    swaps.side."слева" = ["справа"]
    findings.effusion.names = ["выпот"]
    """
    path.write_text(content, encoding="utf-8")
    pairs = inject(["Выпот слева."], vocabulary=path, classes=["location"]).pairs
    assert pairs.filter(series="single")["candidate"].item() == "Выпот справа."
