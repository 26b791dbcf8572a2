import shutil

import polars as pl
import pytest

from tests.metrics.support import (
    build_pairs,
    generate_pairs,
    list_note_codes,
    read_upstream_scores,
    score_pairs,
    start_script,
)

pytestmark = [pytest.mark.slow, pytest.mark.download, pytest.mark.usefixtures("distilroberta")]

LONG_REPORT = "No effusion. " * 200


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_bertscore_equals_the_bert_score_library(distilroberta):
    from benchmarks.peers import create_bert_scorer

    edge_cases = build_pairs(
        ["Clear.\nNo mass.", "  NO MASS ", "Épanchement 5 µm", "A <s> tag </s>", LONG_REPORT],
        ["clear\tlungs", "no mass", "胸水", "A tag", LONG_REPORT + "Mass."],
    )
    pairs = pl.concat([generate_pairs(6), edge_cases])
    _, _, expected = create_bert_scorer(distilroberta).score(
        pairs["candidate"].to_list(), pairs["reference"].to_list(), batch_size=2
    )
    actual = score_pairs(pairs, "bertscore", long_texts="truncate").frame["bertscore"]
    assert actual.to_list() == pytest.approx(expected.tolist(), abs=1e-5)


def test_score_command_writes_only_the_input_summary_to_stderr(tmp_path):
    generate_pairs(3).write_csv(tmp_path / "pairs.csv")
    arguments = tmp_path / "pairs.csv", "--metrics", "bertscore", "--out", tmp_path / "scores.csv"
    process = start_script("from metricval.cli import main; main()", "score", *arguments)
    stdout, stderr = process.communicate(timeout=300)
    assert "Wrote" in stdout
    assert stderr.startswith("Input: 3 rows")
    assert len(stderr.splitlines()) == 1


def test_bertscore_equals_cxr_report_metric():
    pairs = read_upstream_scores().gather_every(5)
    differences = score_pairs(pairs, "bertscore").frame["bertscore"] - pairs["upstream_bertscore"]
    assert differences.abs().max() < 1e-5


def test_extra_spaces_are_ignored():
    score = score_pairs(build_pairs(["No mass."], [" No    mass. "]), "bertscore").frame.item()
    assert score == pytest.approx(1, abs=1e-5)


def test_text_without_tokens_scores_zero(model_paths, tmp_path):
    """BERT's tokenizer, unlike RoBERTa's, drops a zero-width space."""
    from transformers import BertConfig, BertModel

    directory = shutil.copytree(model_paths["chexbert_encoder"], tmp_path / "bert")
    BertModel(BertConfig.from_pretrained(directory, num_hidden_layers=5)).save_pretrained(directory)
    pairs = build_pairs(["No mass."], ["\u200b"])
    scores = score_pairs(pairs, "bertscore", model={"bertscore": directory})
    assert scores.frame.item() == 0
    assert list_note_codes(scores) == ["unpublished_weights"]


def test_truncated_pairs_are_counted_even_when_cached():
    pairs = build_pairs([LONG_REPORT, "Clear.", "Clear."], ["Clear.", LONG_REPORT, "Clear."])
    note = "bertscore truncated a report to 512 tokens in 2 of 3 pairs."
    assert [score_pairs(pairs, "bertscore", long_texts="truncate").notes for _ in range(2)] == [
        (note,)
    ] * 2


def test_bfloat16_is_close_to_float32_with_a_separate_signature_and_cache_key():
    float32 = score_pairs(generate_pairs(4), "bertscore", precision="float32")
    bfloat16 = score_pairs(generate_pairs(4), "bertscore", precision="bfloat16")
    assert 1e-6 < (float32.frame["bertscore"] - bfloat16.frame["bertscore"]).abs().max() < 0.01
    assert "precision:bfloat16" in bfloat16.signatures["bertscore"]


def test_local_copy_of_the_published_model_has_its_signature(distilroberta):
    published = score_pairs(generate_pairs(1), "bertscore")
    local = score_pairs(generate_pairs(1), "bertscore", model=[f"bertscore={distilroberta}"])
    assert local.signatures == published.signatures
    assert local.notes == ()


def test_literal_padding_token_scores_as_in_bert_score():
    report = "The lungs are clear. No effusion."
    pairs = build_pairs([report], [f"<pad> {report}</s><pad><pad><pad>"])
    assert score_pairs(pairs, "bertscore").frame.item() == pytest.approx(0.7753, abs=5e-5)


def test_difference_after_the_token_limit_counts_unless_truncated():
    pairs = build_pairs([LONG_REPORT + "Lungs clear."], [LONG_REPORT + "Large mass."])
    windowed = score_pairs(pairs, "bertscore")
    truncated = score_pairs(pairs, "bertscore", long_texts="truncate")
    assert windowed.frame.item() < 0.999
    assert truncated.frame.item() == pytest.approx(1, abs=1e-5)
    assert "long_texts:window" in windowed.signatures["bertscore"]
    assert "long_texts:truncate" in truncated.signatures["bertscore"]
    assert [note.code for note in windowed.notes] == ["windowed_text"]


def test_windows_equal_bert_scores_matching_over_all_tokens(distilroberta):
    from metricval.metrics import create_bertscore

    # The library's tokenizer adds no leading space, so a special token begins both texts.
    pairs = build_pairs(
        ["<mask> " + LONG_REPORT + "Clear."], ["<mask> Mass. " + LONG_REPORT * 2 + "End."]
    )
    library_metric = create_bertscore(distilroberta, layer=5)
    actual, unscaled = score_pairs(pairs, "bertscore", library_metric).frame.row(0)
    assert actual == pytest.approx((unscaled - 0.8473319) / (1 - 0.8473319), abs=1e-4)
