import json

import polars as pl
import pytest
from sklearn.metrics import accuracy_score, recall_score

import metricval as mv


def write_json_lines(path, records, prefix=""):
    path.write_text("".join(f"{prefix}{json.dumps(record)}\n" for record in records))
    return path


def build_question(number, answer, categories="detection,reasoning", images=1):
    return {
        "question": (
            "MARKER, what is it?\nA) Mass\nB) Edema\nC) A very long option\nD) Air\nE) Rib\nF) "
            "None\nGive one letter only, please."
        ),
        "answer": answer,
        "explanation": "MARKER",
        "categories": categories,
        "images": ["x.png"] * images,
        "case_id": str(number // 2),
        "question_id": f"q{number}",
        "full_question_id": f"{number // 2}_q{number}",
        "type": "Finding",
    }


@pytest.fixture
def small_files(tmp_path):
    questions = [
        build_question(0, "B"),
        build_question(1, "B", "diagnosis,detection,reasoning", 2),
        build_question(2, "A"),
        build_question(3, "C", "diagnosis,reasoning", 0),
        build_question(4, "B"),
    ]
    answers = [
        {"question_id": "q0", "model_answer": "The answer is B."},
        {"question_id": "q1", "model_answer": "(c)"},
        {"question_id": "q2", "model_answer": "It is a MARKER pneumothorax"},
        {"question_id": "q3", "status": "error"},
    ]
    return write_json_lines(tmp_path / "metadata.jsonl", questions), write_json_lines(
        tmp_path / "agent.json", answers, "HTTP Request: POST 200 OK\n"
    )


@pytest.mark.slow
def test_accuracies_and_baselines_equal_the_expected_values(small_files, tmp_path):
    report = mv.studies.chestagentbench(*small_files, resamples=50, out=tmp_path / "out")
    table = report.tables["accuracy"]
    assert table.columns[:3] == ["model", "subset", "estimate"]
    assert set(table["model"]) == {"agent"}
    assert {
        row[0]: row[1:]
        for row in table.select("subset", "estimate", "n", "n_unanswered", "best_constant").rows()
    } == {
        "all": (1 / 5, 5, 3, 3 / 5),
        "detection": (1 / 4, 4, 2, 3 / 4),
        "diagnosis": (0, 2, 1, 1 / 2),
        "Finding": (1 / 5, 5, 3, 3 / 5),
        "no image": (0, 1, 1, 1),
        "single image": (1 / 3, 3, 2, 2 / 3),
        "several images": (0, 1, 0, 1),
    }
    assert report.tables["baselines"].filter(statistic="accuracy")["estimate"].to_list() == [
        1 / 5,
        3 / 5,
        1 / 5,
    ]
    assert report.tables["letter_bias"].filter(predicted="B").select("estimate", "true_share").row(
        0
    ) == (1 / 5, 3 / 5)
    assert any("1 are missing, 1 failed and 1 have an unreadable" in note for note in report.notes)
    assert not [path for path in (tmp_path / "out").rglob("*.*") if b"MARKER" in path.read_bytes()]


@pytest.mark.slow
def test_two_models_equal_scikit_learn_and_are_compared_by_case(tmp_path, rng, cli):
    truth = rng.choice(list("ABBBCD"), 80).tolist()
    predictions = {name: rng.choice(list("ABCDEF"), 80).tolist() for name in ("one", "two")}
    write_json_lines(
        tmp_path / "metadata.jsonl",
        [build_question(number, answer) for number, answer in enumerate(truth)],
    )
    write_json_lines(
        tmp_path / "one.jsonl",
        [
            {"question_id": f"{number // 2}_q{number}", "model_answer": letter}
            for number, letter in enumerate(predictions["one"])
        ],
    )
    pl.DataFrame(
        {"question_id": [f"q{number}" for number in range(80)], "model_answer": predictions["two"]}
    ).reverse().write_csv("two.csv")
    arguments = ["--predictions", "one.jsonl", "--predictions", "two.csv", "--resamples", 300]
    status, _ = cli("chestagentbench", "metadata.jsonl", *arguments)
    assert status == 0
    tables = mv.Report.load("results/chestagentbench").tables
    accuracies = [accuracy_score(truth, letters) for letters in predictions.values()]
    assert tables["accuracy"].filter(subset="all")["estimate"].to_list() == pytest.approx(
        accuracies
    )
    assert tables["accuracy_comparison"].select("estimate", "n_clusters").row(0) == (
        pytest.approx(accuracies[0] - accuracies[1]),
        40,
    )
    recalls = tables["accuracy_by_letter"].filter(model="one")["estimate"]
    assert recalls.to_list() == pytest.approx(
        recall_score(truth, predictions["one"], labels=list("ABCD"), average=None)
    )


@pytest.mark.parametrize(
    ("identifiers", "message"), [(["q0", "q0"], 'repeat: "q0"'), (["q0", "q99"], '"q99"')]
)
def test_duplicate_and_unknown_identifiers_are_named(small_files, identifiers, message):
    with pytest.raises(mv.InputError, match=message):
        mv.studies.chestagentbench(
            small_files[0], {"m": pl.DataFrame({"question_id": identifiers, "model_answer": "A"})}
        )
