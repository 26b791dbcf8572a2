from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.metrics.support import generate_reports


@pytest.fixture(autouse=True)
def nltk_downloads(monkeypatch, tmp_path):
    """Record calls of `nltk.download` instead of making them, in an empty working directory."""
    if find_spec("radeval") is None:
        pytest.skip("the radeval extra is not installed")
    downloads = []
    monkeypatch.setattr("nltk.download", lambda name, **options: downloads.append(name))
    monkeypatch.chdir(tmp_path)
    return downloads


@pytest.fixture
def write_model(torch, model_paths):
    """A function that saves a small, randomly initialized BERT as a local copy of a repository."""
    import transformers

    def save_model(repository, class_name, **settings):
        config = transformers.BertConfig.from_pretrained(
            model_paths["chexbert_encoder"], **settings
        )
        torch.manual_seed(0)
        model = getattr(transformers, class_name)(config).eval()
        tokenizer = transformers.BertTokenizer.from_pretrained(
            model_paths["chexbert_encoder"], model_max_length=512
        )
        model.save_pretrained(Path(repository))
        tokenizer.save_pretrained(Path(repository))
        return model

    return save_model


@pytest.fixture
def reports():
    return generate_reports(4, seed=1), generate_reports(4, seed=2)
