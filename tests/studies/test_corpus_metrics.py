import numpy as np
import polars as pl
import pytest

import metricval as mv

PAIRS = mv.datasets.demo().drop("bertscore")
VALIDATE_OPTIONS = {"errors": "significant", "resamples": 100}


def count_characters(references, candidates):
    return {"generated": list(map(len, candidates)), "expected": list(map(len, references))}


LENGTH_RATIO = mv.Metric(
    "length_ratio",
    count_characters,
    aggregate=mv.CorpusAggregate(
        ["generated", "expected"], lambda sums: sums["generated"] / sums["expected"]
    ),
)


def test_user_aggregate_has_values_intervals_and_differences():
    tables = mv.studies.summarize_scores(PAIRS, [LENGTH_RATIO], system="system")
    lengths = pl.col("candidate", "reference").str.len_chars().sum()
    totals = PAIRS.group_by("system").agg(lengths).sort("system")
    expected = (totals["candidate"] / totals["reference"]).to_numpy()
    assert tables["system_scores"]["estimate"].to_list() == pytest.approx(expected)
    assert tables["system_scores"]["ci_low"].null_count() == 0
    assert tables["system_differences"]["estimate"][0] == pytest.approx(-np.diff(expected)[0])


def test_command_states_each_aggregation_and_the_missing_count(cli):
    PAIRS.write_csv("pairs.csv")
    status, output = cli(
        "score", "pairs.csv", "--metrics", "bleu4,coco_bleu4", "--system", "system"
    )
    assert status == 0
    assert "Mean of the per-pair scores (BLEU-4) or corpus-level value (COCO BLEU-4)" in output
    assert output.count("Missing") == 1


def test_empty_references_are_missing_without_widening_the_intervals():
    is_emptied = pl.col("study_id") == "S001"
    pairs = PAIRS.with_columns(reference=pl.when(~is_emptied).then("reference"))
    values, expected = (
        mv.studies.summarize_scores(frame, "coco_bleu2,cider", system="system")["system_scores"]
        for frame in (pairs, PAIRS.filter(~is_emptied))
    )
    assert values["n_missing"].to_list() == [1] * 6
    assert values.drop("n_missing").equals(expected.drop("n_missing"))


def test_stored_column_is_not_presented_as_a_corpus_value(caplog):
    tables = mv.studies.summarize_scores(mv.score(PAIRS, "coco_bleu4"), "coco_bleu4")
    assert tables["system_scores"]["aggregation"].item() == "mean"
    assert "is not the corpus value" in caplog.text


def test_validate_states_how_each_corpus_metric_is_used():
    report = mv.validate(PAIRS, ["coco_bleu2", "cider", LENGTH_RATIO], **VALIDATE_OPTIONS)
    notes = " ".join(report.notes)
    assert set(report.tables["correlation"]["metric"]) == {"coco_bleu2", "cider"}
    assert "length_ratio has no meaningful per-pair value" in notes
    assert 'The per-pair values of "coco_bleu2"' in notes
    assert "references of 40 studies" in notes


def test_validate_rejects_metrics_without_any_pair_value():
    with pytest.raises(mv.InputError, match="no meaningful per-pair value"):
        mv.validate(PAIRS, [LENGTH_RATIO], **VALIDATE_OPTIONS)


@pytest.mark.slow
def test_sensitivity_and_benchmarks_count_each_reference_once(stand_in):
    options = {"metrics": ["coco_bleu2", "cider"], "resamples": 100}
    reports = PAIRS.select(report="reference").unique(maintain_order=True).head(15)
    sensitivity = mv.studies.sensitivity(reports, **options)
    benchmark = mv.studies.rexval(stand_in("rexval"), **options)
    assert "references:15|" in sensitivity.provenance["signatures"]["cider"]
    assert "references:40|" in benchmark.provenance["signatures"]["cider"]
    assert benchmark.tables["correlation"].filter(metric="cider")["estimate"].null_count() == 0


def test_unused_identifier_is_detected_for_a_metric_without_pair_values():
    pairs = PAIRS.filter(system="hasty").select("reference", "candidate", visit="study_id")
    copies = [pairs.with_columns(pl.col("reference") + " " + suffix) for suffix in "abcd"]
    with pytest.raises(mv.InputError, match="visit"):
        mv.studies.summarize_scores(pl.concat(copies), [LENGTH_RATIO])
