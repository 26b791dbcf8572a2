import numpy as np
import polars as pl
import pytest

from metricval import InputError
from tests.metrics.support import build_pairs, generate_pairs, load_model, score_pairs

pytestmark = pytest.mark.slow


def test_both_outputs_equal_an_independent_forward_pass(model_paths):
    from benchmarks.peers import CheXbertLoop

    edge_cases = build_pairs(
        [" Clear.\n\nNO  MASS ", "no " * 510, "\u200b"], ["é 胸水", "no " * 511, "Clear."]
    )
    pairs = pl.concat([generate_pairs(40), edge_cases])
    peer = CheXbertLoop(model_paths["chexbert"], model_paths["chexbert_encoder"])
    expected = peer.score(pairs["reference"].to_list(), pairs["candidate"].to_list())
    scores = score_pairs(pairs, "chexbert", "chexbert_f1", model=model_paths, long_texts="truncate")
    assert len(set(expected["chexbert_f1"])) > 5
    for column in scores.frame:
        assert column.to_list() == pytest.approx(expected[column.name], abs=1e-5)
    assert "chexbert truncated a report to 512 tokens in 1 of 43 pairs." in scores.notes


@pytest.mark.parametrize(("predicted_class", "label_count"), [(0, 0), (1, 13), (2, 0), (3, 13)])
def test_uncertain_counts_as_positive_and_equal_label_sets_score_1(
    torch, model_paths, tmp_path, predicted_class, label_count
):
    checkpoint = torch.load(model_paths["chexbert"], weights_only=False)
    for head_index, class_index in enumerate([predicted_class] * 13 + [0]):
        checkpoint["model_state_dict"][f"module.linear_heads.{head_index}.bias"][class_index] = 1e6
    torch.save(checkpoint, tmp_path / "constant.pth")
    paths = model_paths | {"chexbert": tmp_path / "constant.pth"}
    (encoding,) = load_model("chexbert", paths).encode_texts(["Clear."])
    assert len(encoding.labels) == label_count
    assert score_pairs(generate_pairs(1), "chexbert_f1", model=paths).frame.item() == 1


def test_long_report_has_the_weighted_mean_vector_and_the_labels_of_its_windows(torch, model_paths):
    from benchmarks.peers import CheXbertLoop

    windows = ["no " * 510, "the heart is enlarged . " * 20]
    peer = CheXbertLoop(model_paths["chexbert"], model_paths["chexbert_encoder"])
    with torch.no_grad():
        inputs = (
            peer._tokenizer(text, return_tensors="pt").to(peer._bert.device) for text in windows
        )
        first_vector, second_vector = (peer._bert(**item)[0][0, 0].cpu().numpy() for item in inputs)
    expected = 510 * first_vector + 100 * second_vector
    model = load_model("chexbert", model_paths)
    first, combined, second = model.encode_texts([windows[0], "".join(windows), windows[1]])
    assert combined.vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-5)
    assert first.labels != second.labels
    assert combined.labels - {"No Finding"} == (first.labels | second.labels) - {"No Finding"}


@pytest.mark.parametrize(("flags", "expected"), [([1, 0], set()), ([1, 1], {"No Finding"})])
def test_no_finding_must_be_positive_in_every_window(flags, expected):
    from metricval.metrics.builtin.chexbert import _merge_window_labels

    assert _merge_window_labels(np.column_stack([np.zeros((2, 13)), flags]) > 0) == expected


@pytest.mark.parametrize("metric", ["chexbert", "radgraph"])
@pytest.mark.parametrize("role", ["reference", "candidate"])
def test_english_model_rejects_another_script_without_quoting_it(model_paths, metric, role):
    texts = pl.Series(role, ["Nodule of 5 µm, β-blocker.", "CT示右肺结节"])
    pairs = build_pairs(["Clear."] * 2, ["Clear."] * 2).with_columns(texts)
    with pytest.raises(InputError, match=f"row 2.*the {role} .*bertscore_multilingual") as error:
        score_pairs(pairs, metric, model=model_paths)
    assert "右肺" not in str(error.value)
