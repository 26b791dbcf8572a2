import re
import string
import sys
from pathlib import Path

import pytest

from metricval import InputError
from tests.metrics.support import SENTENCES


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    """These tests count cache hits, so each has a separate cache."""
    monkeypatch.setenv("METRICVAL_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def torch():
    """The module. A top-level import would slow down test collection."""
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def model_paths(tmp_path_factory, torch) -> dict[str, Path]:
    """Small, randomly initialized CheXbert and RadGraph models, as a value of `model=`."""
    from transformers import BertConfig, BertModel

    from benchmarks.synthetic_checkpoints import write_chexbert, write_radgraph

    directory = tmp_path_factory.mktemp("models")
    encoder_directory = directory / "encoder"
    # Long words are omitted, so that some words have several tokens.
    words = {word for word in re.findall("[a-z]+", " ".join(SENTENCES).lower()) if len(word) < 10}
    characters = string.ascii_lowercase + string.digits
    continuations = (f"##{character}" for character in characters)
    tokens = sorted({*words, *characters, *string.punctuation, *continuations})
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *tokens]
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        initializer_range=0.3,
    )
    config.save_pretrained(encoder_directory)
    (encoder_directory / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    torch.manual_seed(0)
    bert = BertModel(config)
    with torch.no_grad():
        # A word's vector then depends little on its position, so that reports share entities.
        bert.embeddings.position_embeddings.weight *= 0.2
        for parameter in bert.parameters():
            if parameter.ndim == 1:
                parameter += 0.1 * torch.randn_like(parameter)
    return {
        "chexbert": write_chexbert(directory / "chexbert.pth", bert),
        "chexbert_encoder": encoder_directory,
        "radgraph": write_radgraph(directory, bert, encoder_directory),
        "radgraph_xl": write_radgraph(
            directory, bert, encoder_directory, "radgraph-xl", max_length=24
        ),
    }


@pytest.fixture(scope="session")
def distilroberta(torch) -> Path:
    """The directory of BERTScore's published model, which is downloaded if necessary."""
    from metricval.metrics.builtin.bertscore import SPEC
    from metricval.metrics.weights import locate_model_files

    try:
        return locate_model_files(SPEC.weights, {}).encoder_directory
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def offline_hub(monkeypatch):
    """An empty Hugging Face cache, no network, no Java, and no RadEval, which is slow to import."""
    monkeypatch.setattr("metricval.metrics.builtin.meteor.which", lambda _: None)
    monkeypatch.setitem(sys.modules, "radeval", None)
    hub = pytest.importorskip("huggingface_hub")

    def raise_connection_error(*arguments, **options):
        raise ConnectionError(101, "Network is unreachable")

    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr(hub, "get_hf_file_metadata", raise_connection_error)
