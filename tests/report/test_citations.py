import re
from pathlib import Path

import metricval as mv
from metricval.report import citations


def test_every_key_cited_in_source_has_an_entry():
    source = " ".join(path.read_text() for path in Path(mv.__file__).parent.rglob("*.py"))
    assert set(re.findall(r"(?:\[|; )@(\w+)", source)) - {"key"} <= set(citations.read_entries())


def test_unknown_key_is_not_a_citation():
    assert citations.find_cited_keys("A [@holm1979], B [@column], C [@holm1979].") == ["holm1979"]
