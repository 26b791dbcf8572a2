import pytest

from metricval.injection import inject


@pytest.fixture(scope="session")
def draw_candidates():
    """Return a function that samples the distinct single edits of a text by one class."""

    def draw_candidates(class_name, text, draw_count=150, **options):
        pairs = inject([text] * draw_count, classes=[class_name], **options).pairs
        return set(pairs.filter(series="single")["candidate"])

    return draw_candidates
