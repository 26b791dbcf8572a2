"""Checkpoints in torch's legacy format, compared with the object that torch saved."""

from io import BytesIO

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch")]


def serialize_legacy_checkpoint(checkpoint):
    import torch

    buffer = BytesIO()
    torch.save(checkpoint, buffer, _use_new_zipfile_serialization=False)
    return buffer.getvalue()


def load_checkpoint(source):
    from metricval.metrics.encoders import checkpoint

    return checkpoint.load_checkpoint(source)


@pytest.fixture
def training_checkpoint(torch):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(5, 3), torch.nn.BatchNorm1d(3))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(4, 5)).pow(3).sum().backward()
    optimizer.step()
    matrix = torch.randn(4, 6)
    return {
        "epoch": 3,
        "model_state_dict": model.state_dict(),
        "optimizer_state_dict": optimizer.state_dict()["state"],
        "views": [matrix, matrix.T, matrix[1:, ::2], torch.empty(0), torch.nn.Parameter(matrix[2])],
        "dtypes": [matrix.double(), matrix.half(), matrix.bfloat16(), matrix.int(), matrix > 0],
    }


def test_every_tensor_round_trips_exactly(torch, training_checkpoint, tmp_path):
    path = tmp_path / "model.pth"
    path.write_bytes(serialize_legacy_checkpoint(training_checkpoint))
    for source in (path, BytesIO(path.read_bytes())):
        torch.testing.assert_close(load_checkpoint(source), training_checkpoint, rtol=0, atol=0)


def test_truncated_file_is_rejected(training_checkpoint):
    content = serialize_legacy_checkpoint(training_checkpoint)
    for length in range(0, len(content), 7):
        with pytest.raises(ValueError, match="corrupt"):
            load_checkpoint(BytesIO(content[:length]))


def test_pickled_code_is_not_executed(tmp_path):
    class FileCreator:
        def __reduce__(self):
            return open, (str(tmp_path / "executed"), "w")

    with pytest.raises(ValueError, match="contains code"):
        load_checkpoint(BytesIO(serialize_legacy_checkpoint({"model_state_dict": FileCreator()})))
    assert not (tmp_path / "executed").exists()
