import polars as pl
import pytest

from metricval import InputError
from tests.metrics.support import generate_pairs, list_note_codes, read_upstream_scores, score_pairs

REQUIRED_METRICS = ["radgraph", "bertscore", "chexbert", "bleu2"]


def test_radcliq_from_columns_is_the_negative_of_cxr_report_metric():
    pairs = read_upstream_scores()
    stored = pairs.select(pl.col(f"upstream_{name}").alias(name) for name in REQUIRED_METRICS)
    scores = score_pairs(stored, "radcliq", "radcliq_v0").frame
    for version in ("v1", "v0"):
        differences = scores[f"neg_radcliq_{version}"] + pairs[f"upstream_radcliq_{version}"]
        assert differences.abs().max() < 1e-6


def test_column_name_states_the_sign_and_a_note_names_the_stored_columns():
    stored = pl.DataFrame({name.upper(): [1.0, 0.0, None] for name in REQUIRED_METRICS})
    scores = score_pairs(stored, "radcliq", "radcliq_v0", "radcliq_2022")
    assert scores.frame.columns == ["neg_radcliq_v1", "neg_radcliq_v0", "neg_radcliq_2022"]
    perfect, worst, missing = scores.frame.rows()
    assert perfect == pytest.approx([1.4407, 0.2421, 0.1551], abs=1e-4)
    assert max(worst) < 0
    assert missing == (None, None, None)
    assert list_note_codes(scores) == ["stored_required_metric"] * 3
    assert 'neg_radcliq_2022 was computed from the table\'s "RADGRAPH", "BLEU2".' in scores.notes[2]
    assert "radgraph:column RADGRAPH" in scores.signatures["neg_radcliq_v1"]


def test_required_metric_without_a_column_is_computed():
    pairs = generate_pairs().with_columns(radgraph=0.4)
    mixed = score_pairs(pairs, "radcliq_2022")
    stored = score_pairs(pairs.hstack(score_pairs(pairs, "bleu2").frame), "radcliq_2022")
    assert mixed.frame.equals(stored.frame)
    assert '"radgraph" and from the texts' in mixed.notes[0]


def test_recomputed_column_is_not_used_as_a_required_metric():
    pairs = generate_pairs().with_columns(radgraph=0.4)
    scores = score_pairs(pairs.with_columns(bleu2=0.0), "radcliq_2022", recompute=["bleu2"])
    assert scores.frame.equals(score_pairs(pairs, "radcliq_2022").frame)


@pytest.mark.parametrize("name", REQUIRED_METRICS)
def test_required_metric_in_percent_is_rejected(name):
    stored = pl.DataFrame(dict.fromkeys(REQUIRED_METRICS, (0.2, 0.3)) | {name: (0.0, 31.5)})
    with pytest.raises(InputError, match=rf'row 2, column "{name}": "31.5" exceeds 1'):
        score_pairs(stored, "radcliq")
