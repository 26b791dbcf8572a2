import hashlib
import io
import json
import os
import shutil
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from metricval import InputError
from metricval.metrics import hub
from metricval.metrics.weights import ModelFiles, hash_model_files
from metricval.registry import METRICS
from tests.metrics.support import (
    generate_pairs,
    list_note_codes,
    plan_metrics,
    read_stdout,
    read_upstream_scores,
    score_pairs,
    start_script,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("torch")]

PAIRS = generate_pairs(6)


def fail_if_called(references, candidates):
    pytest.fail("a metric was computed before the error was raised")


def test_all_failed_downloads_are_reported_in_one_error_during_planning(offline_hub):
    with pytest.raises(InputError) as error:
        plan_metrics(PAIRS, "bleu2", "chexbert", "radcliq_2022")
    for fragment in (
        "chexbert.pth from https://huggingface.co/StanfordAIMI/RRG_scorers",
        "Network is unreachable",
        '`model="chexbert=PATH/chexbert.pth"`',
        '`model="radgraph=PATH/radgraph.tar.gz"`',
    ):
        assert fragment in str(error.value)


def test_command_line_shows_the_model_flag_for_a_failed_download(cli, offline_hub):
    PAIRS.write_csv("pairs.csv")
    status, output = cli("score", "pairs.csv", "--metrics", "chexbert")
    assert status == 2
    assert "--model chexbert=PATH/chexbert.pth" in output


def test_missing_vocabulary_names_the_encoder_option(model_paths, offline_hub):
    with pytest.raises(InputError, match=r'vocab\.txt.*`model="chexbert_encoder=DIRECTORY"`'):
        score_pairs(PAIRS, "chexbert", model={"chexbert": model_paths["chexbert"]})


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("chexbert", "absent.pth", "does not exist"),
        ("chexbert", ".", "has no chexbert.pth"),
        ("chexbert", "page.html", "cannot be read as the chexbert model"),
        ("chexbert_encoder", ".", "has no tokenizer.json or vocab.txt"),
        ("chexbert_encoder", "page.html", "must be a directory"),
        ("radgraph", "page.html", "not a complete .tar.gz"),
        ("bertscore", ".", "has no model.safetensors"),
    ],
)
def test_invalid_path_is_reported_before_any_metric_runs(
    model_paths, tmp_path, name, path, message
):
    (tmp_path / "page.html").write_text("<html>Sign in</html>")
    (tmp_path / "config.json").write_text("{}")
    paths = model_paths | {name: tmp_path / path}
    with pytest.raises(InputError, match=message):
        score_pairs(PAIRS, fail_if_called, name.removesuffix("_encoder"), model=paths)


def test_pickled_code_in_a_checkpoint_is_not_executed(torch, model_paths, tmp_path):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "executed"),)

    torch.save({"model_state_dict": DirectoryCreator()}, tmp_path / "chexbert.pth")
    radgraph_directory = shutil.copytree(model_paths["radgraph"], tmp_path / "radgraph")
    torch.save(DirectoryCreator(), radgraph_directory / "weights.th")
    for name, path in {"chexbert": tmp_path, "radgraph": radgraph_directory}.items():
        with pytest.raises(InputError, match="contains code"):
            score_pairs(PAIRS, name, model=model_paths | {name: path})
    assert not (tmp_path / "executed").exists()


def test_missing_tensor_is_rejected(torch, model_paths, tmp_path):
    checkpoint = torch.load(model_paths["chexbert"], weights_only=False)
    del checkpoint["model_state_dict"]["module.bert.encoder.layer.1.output.dense.weight"]
    torch.save(checkpoint, tmp_path / "chexbert.pth")
    with pytest.raises(InputError, match=r"layer\.1\.output\.dense\.weight"):
        score_pairs(PAIRS, "chexbert", model=model_paths | {"chexbert": tmp_path})


@pytest.mark.parametrize("overrides", [{"num_hidden_layers": 1}, {"hidden_act": "relu"}])
def test_incompatible_encoder_config_is_rejected(model_paths, tmp_path, overrides):
    directory = shutil.copytree(model_paths["chexbert_encoder"], tmp_path / "encoder")
    config_path = directory / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | overrides))
    with pytest.raises(InputError, match="encoder's"):
        score_pairs(PAIRS, "chexbert", model=model_paths | {"chexbert_encoder": directory})


def test_changed_weights_change_the_signature_and_miss_the_cache(torch, model_paths, tmp_path):
    path = shutil.copy(model_paths["chexbert"], tmp_path)
    original = score_pairs(PAIRS, "chexbert", model=model_paths | {"chexbert": path})
    checkpoint = torch.load(path, weights_only=False)
    checkpoint["model_state_dict"]["module.bert.encoder.layer.1.output.LayerNorm.bias"] += 1
    torch.save(checkpoint, path)
    changed = score_pairs(PAIRS, "chexbert", model=model_paths | {"chexbert": path})
    assert changed.signatures != original.signatures
    assert (changed.frame["chexbert"] - original.frame["chexbert"]).abs().max() > 1e-3
    assert "unpublished_weights" in list_note_codes(changed)
    assert "RRG_scorers" not in changed.signatures["chexbert"]


def test_changed_vocabulary_changes_the_signature_and_misses_the_cache(model_paths, tmp_path):
    directory = shutil.copytree(model_paths["chexbert_encoder"], tmp_path / "encoder")
    tokens = (directory / "vocab.txt").read_text().splitlines()
    (directory / "vocab.txt").write_text("\n".join(tokens[:5] + tokens[:4:-1]) + "\n")
    original = score_pairs(PAIRS, "chexbert", model=model_paths)
    changed = score_pairs(PAIRS, "chexbert", model=model_paths | {"chexbert_encoder": directory})
    assert changed.signatures != original.signatures
    assert (changed.frame["chexbert"] - original.frame["chexbert"]).abs().max() > 1e-3
    assert "unverified_vocabulary" in list_note_codes(changed)
    radgraph = score_pairs(PAIRS, "radgraph", model=model_paths)
    assert "unverified_vocabulary" not in list_note_codes(radgraph)


def test_archive_gives_the_scores_of_its_directory_and_extracts_no_file(
    model_paths, tmp_path, monkeypatch
):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with tarfile.open(tmp_path / "radgraph.tar.gz", "w:gz") as archive:
        archive.add(model_paths["radgraph"], arcname=".")
        for name in ("../outside.txt", str(tmp_path / "outside.txt"), "vocabulary/../../o.txt"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    scores = score_pairs(PAIRS, "radgraph", model={"radgraph": tmp_path}, cache=False)
    assert scores.frame.equals(score_pairs(PAIRS, "radgraph", model=model_paths, cache=False).frame)
    assert list_note_codes(scores) == ["unverified_weights"]
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["radgraph.tar.gz"]


@pytest.mark.parametrize("end", [-4, 100_000])
def test_truncated_archive_is_rejected(model_paths, tmp_path, end):
    from benchmarks.synthetic_checkpoints import write_archive

    path = write_archive(shutil.copytree(model_paths["radgraph"], tmp_path / "radgraph"))
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(InputError, match=r"not a complete \.tar\.gz"):
        score_pairs(PAIRS, "radgraph", model={"radgraph": path})


def test_corrupt_download_is_downloaded_again(tmp_path, monkeypatch):
    sha256 = hashlib.sha256(b"weights").hexdigest()
    path = tmp_path / sha256
    path.write_bytes(b"weig")
    monkeypatch.setattr(hub, "download_files", lambda source, force: path.write_bytes(b"weights"))
    spec = replace(METRICS["chexbert"].weights, sha256=sha256)
    assert hash_model_files(ModelFiles(spec, path, tmp_path, is_user_copy=False))[0] == sha256


def test_weights_are_downloaded_once(model_paths, tmp_path):
    files = {"chexbert.pth": model_paths["chexbert"].read_bytes(), "tokenizer_config.json": b"{}"}
    files |= {path.name: path.read_bytes() for path in model_paths["chexbert_encoder"].iterdir()}
    requested_paths = []

    class HubHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path.rpartition("/")[2], b"")
            requested_paths.append(self.path)
            self.send_response(200 if content else 404)
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    script = """
from metricval.metrics.builtin.chexbert import SPEC
from metricval.metrics.weights import locate_model_files
files = locate_model_files(SPEC.weights, {})
names = sorted(path.name for path in files.encoder_directory.iterdir())
print(files.weights_path.stat().st_size, names)
"""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
        }
        first_stdout = read_stdout(start_script(script, **environment))
        assert "/StanfordAIMI/RRG_scorers/resolve/main/chexbert.pth" in requested_paths
        requested_paths.clear()
        assert read_stdout(start_script(script, **environment)) == first_stdout
        server.shutdown()
    size = len(files["chexbert.pth"])
    assert first_stdout == f"{size} ['config.json', 'tokenizer_config.json', 'vocab.txt']"
    assert requested_paths == []


@pytest.mark.download
@pytest.mark.parametrize(("metric", "min_match_rate"), [("chexbert", 1), ("radgraph", 0.99)])
def test_published_weights_reproduce_cxr_report_metric(metric, min_match_rate):
    """On other hardware, rounding can flip a RadGraph label at a near tie."""
    if not hub.find_cached_directory(METRICS[metric].weights):
        pytest.skip(f"the published weights of {metric} have not been downloaded")
    pairs = read_upstream_scores()
    differences = score_pairs(pairs, metric).frame[metric] - pairs[f"upstream_{metric}"]
    assert (differences.abs() < 1e-4).mean() >= min_match_rate
