import json
import re
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

import metricval as mv

PAIRS = mv.datasets.demo().drop("bertscore")
SCORE_COMMAND = ("score", "pairs.csv", "--metrics", "bleu2")


def test_output_preserves_input_rows_order_and_cells(tmp_path):
    (tmp_path / "in.csv").write_text(
        "id,size,reference,candidate\n007,1.50,No effusion.,No effusion.\n7,,Edema.,\n"
    )
    scored = mv.score(tmp_path / "in.csv", "rouge_l", out=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,size,reference,candidate,rouge_l",
        "007,1.50,No effusion.,No effusion.,1.0",
        "7,,Edema.,,0.0",
    ]
    assert scored["id"].to_list() == ["007", "7"]
    assert "rouge_l" in json.loads((tmp_path / "out.csv.signatures.json").read_text())["signatures"]


def test_notes_are_logged(caplog):
    mv.score(PAIRS.with_columns(candidate=pl.lit("")), "bleu2")
    assert "candidate is empty in 120" in caplog.text


def test_two_tables_are_joined_on_their_identifier():
    pairs = PAIRS.filter(system="hasty")
    references = pairs.select("study_id", report="reference").reverse()
    candidates = pairs.select("study_id", report="candidate")
    scored = mv.score(metrics="bleu2", references=references, candidates=candidates)
    assert scored["bleu2"].equals(mv.score(pairs, "bleu2")["bleu2"])
    with pytest.raises(mv.InputError, match="S040"):
        mv.score(metrics="bleu2", references=references.slice(1), candidates=candidates)
    with pytest.raises(mv.InputError, match="S040"):
        mv.score(metrics="bleu2", references=references, candidates=candidates.head(39))


def test_two_text_files_are_paired_line_by_line(tmp_path):
    paths = {f"{name}s": tmp_path / f"{name}.txt" for name in ("reference", "candidate")}
    for path in paths.values():
        path.write_text("\n".join(PAIRS[path.stem]) + "\n")
    assert mv.score(metrics="bleu2", **paths)["bleu2"].equals(mv.score(PAIRS, "bleu2")["bleu2"])
    paths["candidates"].write_text("One report.\n")
    with pytest.raises(mv.InputError, match="120 rows"):
        mv.score(metrics="bleu2", **paths)


def test_command_prints_means_by_system_and_their_differences(cli):
    PAIRS.write_csv("pairs.csv")
    status, output = cli(*SCORE_COMMAND, "--system", "system", "--out", "scores.csv")
    means = dict(pl.read_csv("scores.csv").group_by("system").agg(pl.mean("bleu2")).rows())
    estimates = [float(number) for number in re.findall(r"(\S+) \[", output.replace("−", "-"))]
    expected = [
        means["careful"],
        means["hasty"],
        means["verbatim"],
        means["careful"] - means["hasty"],
    ]
    assert status == 0
    assert estimates[:4] == pytest.approx(expected, abs=0.005)


def test_two_lists_are_paired_by_position():
    references = PAIRS["reference"].to_list()
    scored = mv.score(references=references, candidates=PAIRS["candidate"], metrics="bleu2")
    assert scored.columns == ["reference", "candidate", "bleu2"]
    assert scored["bleu2"].equals(mv.score(PAIRS, "bleu2")["bleu2"])


@pytest.mark.parametrize(
    ("candidates", "message"),
    [
        (["A."], "2 rows"),
        ([], "is empty"),
        (["A.", ["B."]], "element 1 is a list"),
        ({"A.", "B."}, "list of strings"),
        ({"s1": "A.", "s2": "B."}, "list of strings"),
    ],
)
def test_invalid_list_of_candidates_is_rejected(candidates, message):
    with pytest.raises(mv.InputError, match=message):
        mv.score(references=["A.", "B."], candidates=candidates, metrics="bleu2")


def test_series_with_reordered_indexes_are_not_paired_by_position():
    references = pd.Series(["no effusion", "enlarged heart"], index=["s1", "s2"])
    sides = {"references": references, "candidates": references[::-1], "metrics": "rouge_l"}
    with pytest.raises(mv.InputError, match="`join_by_position=True`"):
        mv.score(**sides)
    assert mv.score(**sides, join_by_position=True)["rouge_l"].to_list() == [0, 0]


def test_report_given_as_a_string_is_not_quoted_as_a_path():
    with pytest.raises(mv.InputError, match="in a list") as error:
        mv.score(references="Small effusion.", candidates="No effusion.", metrics="bleu2")
    assert "effusion" not in str(error.value)


def test_one_stored_score_is_not_given_to_two_candidates():
    table = PAIRS.select("reference", gpt="candidate", llama="reference", bleu2=0.5)
    with pytest.raises(mv.InputError, match='one column "bleu2"'):
        mv.score(table, "bleu2", candidate="gpt,llama")


def test_stored_radcliq_requires_its_direction(cli):
    PAIRS.with_columns(upstream_radcliq_v1="significant").write_csv("pairs.csv")
    command = ("score", "pairs.csv", "--metrics", "upstream_radcliq_v1")
    status, output = cli(*command)
    assert status == 2
    assert "--lower-is-better upstream_radcliq_v1" in output
    assert "(lower is better)" in cli(*command, "--lower-is-better", "upstream_radcliq_v1")[1]


class TestSignaturesFile:
    @pytest.fixture
    def path(self, tmp_path):
        def count_characters(references, candidates):
            return [len(text) for text in candidates]

        metric = mv.Metric("loss", count_characters, higher_is_better=False)
        mv.score(PAIRS, ["bleu2", metric], out=tmp_path / "scores.csv")
        self.expected = mv.validate(PAIRS, ["bleu2", metric], errors="significant", resamples=50)
        return tmp_path / "scores.csv"

    def test_validate_reads_direction_signature_and_citation(self, path):
        report = mv.validate(path, "bleu2,loss", errors="significant", resamples=50)
        assert report.tables["correlation"].equals(self.expected.tables["correlation"])
        assert report.provenance["signatures"] == self.expected.provenance["signatures"]
        assert report.methods == self.expected.methods

    def test_study_of_exported_pairs_reads_the_signatures_of_their_scores(self, tmp_path):
        options = {"text": "reference", "limit": 3, "resamples": 20}
        mv.studies.sensitivity(PAIRS, **options, export=tmp_path / "pairs.csv")
        mv.score(tmp_path / "pairs.csv", "rouge_l", out=tmp_path / "scores.csv")
        report = mv.studies.sensitivity(PAIRS, **options, scores=tmp_path / "scores.csv")
        assert list(report.provenance["signatures"]) == ["rouge_l"]

    def test_second_scoring_run_keeps_the_earlier_signatures(self, path):
        mv.score(path, "rouge_l", out=path.with_name("more.csv"))
        record = json.loads(path.with_name("more.csv.signatures.json").read_text())
        assert list(record["signatures"]) == ["bleu2", "loss", "rouge_l"]
        assert record["lower_is_better"] == ["loss"]

    def test_signatures_of_an_edited_file_are_not_used(self, path):
        pl.read_csv(path).with_columns(-pl.col("loss")).write_csv(path)
        report = mv.validate(path, "loss", errors="significant", resamples=50)
        assert report.provenance["signatures"] == {}
        assert "stale_signatures" in [note.code for note in report.notes]


@pytest.mark.slow
def test_command_prints_how_it_read_two_files(tmp_path):
    for name in ("reference", "candidate"):
        frame = PAIRS.filter(system="hasty").select(image="study_id", text=name)
        frame.write_csv(tmp_path / f"{name}.csv")
    command = "score --references reference.csv --candidates candidate.csv --metrics bleu2"
    arguments = [sys.executable, "-m", "metricval", *command.split()]
    result = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stderr.startswith("Input: 40 rows of candidate.csv.")
    assert 'joined on "image"' in result.stderr


def test_input_is_never_overwritten(cli):
    PAIRS.write_csv("pairs.csv")
    status, _ = cli(*SCORE_COMMAND, "--out", "pairs.csv")
    assert status == 2
    assert pl.read_csv("pairs.csv").equals(PAIRS)
