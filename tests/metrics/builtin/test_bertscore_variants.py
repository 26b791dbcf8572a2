import shutil

import polars as pl
import pytest

from metricval import InputError
from metricval.metrics import create_bertscore
from metricval.metrics.builtin.bertscore_variants import SPEC
from metricval.metrics.weights import locate_model_files
from tests.metrics.support import build_pairs, generate_pairs, score_pairs

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:The given NumPy array is not writable"),
]

FULL_WINDOW = "no " * 510
LONG_PAIR = build_pairs(
    [FULL_WINDOW + "heart size is normal " * 40], [FULL_WINDOW + "small effusion " * 40]
)


@pytest.fixture(scope="module")
def small_bert(torch, model_paths, tmp_path_factory):
    """A randomly initialized BERT of nine layers."""
    from transformers import AutoTokenizer, BertConfig, BertModel

    source = model_paths["chexbert_encoder"]
    directory = tmp_path_factory.mktemp("bert")
    torch.manual_seed(0)
    BertModel(BertConfig.from_pretrained(source, num_hidden_layers=9)).save_pretrained(directory)
    AutoTokenizer.from_pretrained(source, model_max_length=512).save_pretrained(directory)
    return directory


def score_with_library(pairs, directory, **options):
    import bert_score

    texts = (pairs["candidate"].to_list(), pairs["reference"].to_list())
    return bert_score.score(*texts, model_type=str(directory), nthreads=0, **options)[2].tolist()


@pytest.mark.download
def test_multilingual_bertscore_equals_bert_score_and_its_known_answers(torch):
    try:
        directory = locate_model_files(SPEC.weights, {}).encoder_directory
    except InputError as error:
        pytest.skip(str(error))
    cases = SPEC.known_answers
    pairs = build_pairs([case.reference for case in cases], [case.candidate for case in cases])
    scores = score_pairs(pairs, "bertscore_multilingual")
    actual = scores.frame.to_series().to_list()
    assert actual == pytest.approx(score_with_library(pairs, directory, num_layers=9), abs=1e-5)
    assert actual == pytest.approx([case.expected for case in cases], abs=1e-5)
    assert scores.notes == ()


def test_multilingual_bertscore_truncates_only_on_request(small_bert):
    model = {"bertscore_multilingual": small_bert}
    windowed = score_pairs(LONG_PAIR, "bertscore_multilingual", model=model)
    truncated = score_pairs(LONG_PAIR, "bertscore_multilingual", model=model, long_texts="truncate")
    assert windowed.frame.item() < 0.9999
    assert truncated.frame.item() == pytest.approx(1, abs=1e-6)
    assert "truncated_text" in [note.code for note in truncated.notes]
    assert "windowed_text" not in [note.code for note in truncated.notes]
    assert any("in windows in 1 of 1 pairs" in note for note in windowed.notes)


@pytest.mark.parametrize("idf", [False, True])
def test_factory_equals_bert_score(small_bert, idf):
    pairs = pl.concat([generate_pairs(8), LONG_PAIR])
    metric = create_bertscore(small_bert, layer=2, idf=idf, long_texts="truncate")
    scores = score_pairs(pairs, metric)
    expected = score_with_library(pairs, small_bert, num_layers=2, idf=idf)
    assert scores.frame.to_series().to_list() == pytest.approx(expected, abs=1e-5)
    settings = f"model:{small_bert.name}|layer:2|idf:{idf}|long_texts:truncate"
    assert settings in scores.signatures["bertscore_custom"]


def test_factory_scores_all_windows_by_default(small_bert):
    assert score_pairs(LONG_PAIR, create_bertscore(small_bert, layer=2)).frame.item() < 0.9999


def test_candidate_without_tokens_scores_zero(small_bert):
    pairs = build_pairs(["No mass."] * 2, [" ", "\u200b"])
    scores = score_pairs(pairs, create_bertscore(small_bert, layer=2))
    assert scores.frame.to_series().to_list() == [0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Set `layer=`"),
        ({"layer": 10}, "between 0 and 9"),
        ({"layer": 2, "long_texts": "cut"}, "`long_texts=` must be"),
    ],
)
def test_invalid_option_is_an_input_error(small_bert, options, message):
    with pytest.raises(InputError, match=message):
        create_bertscore(small_bert, **options)


def test_directory_that_bert_score_would_load_as_t5_is_rejected(small_bert, tmp_path):
    with pytest.raises(InputError, match="T5 model"):
        create_bertscore(shutil.copytree(small_bert, tmp_path / "checkpoint500"), layer=2)
