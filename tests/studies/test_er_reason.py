"""Each task on a synthetic case that is small enough to derive the expected values."""

import json

import numpy as np
import openpyxl
import polars as pl
import pytest
from rouge_score.rouge_scorer import RougeScorer
from sklearn.metrics import cohen_kappa_score

import metricval as mv


def write_csv(directory, name, header, rows):
    cells = [
        [json.dumps(cell) if isinstance(cell, list | dict) else cell for cell in row]
        for row in rows
    ]
    pl.DataFrame(cells, header.split(), orient="row").write_csv(directory / name)


def compute_estimates(directory, name, **keys):
    table = mv.studies.er_reason(directory, resamples=50).tables[name]
    return dict((table.filter(**keys) if keys else table).select("statistic", "estimate").rows())


STEP_COLUMNS = (
    "encounterkey differential condition timestep dx_updates_json ranked_differential "
    "final_diagnosis is_final_step all_dxs"
)


def build_updates(**updates):
    return [{"diagnosis": name, "update": update} for name, update in updates.items()]


@pytest.fixture
def reasoning(tmp_path):
    write_csv(
        tmp_path,
        "gt_clean.csv",
        "encounterkey differential dxupdate dxtrajectory",
        [
            ("1", "Flu", 2, {"flu": 1}),
            ("1", "Arrythmia:", -1, {"flu": 1, "arrythmia:": 2, "gout": 3}),
            ("2", "Flu", -2, {"flu": 1}),
            ("2", "Gout", 1, {"gout": 1, "flu": 2}),
            ("3", "Flu", 0, {"flu": 1}),
        ],
    )
    three_diagnoses = ["flu", "arrhythmia", "gout"]
    two_diagnoses = ["flu", "gout"]
    write_csv(
        tmp_path,
        "sct_results.csv",
        STEP_COLUMNS,
        [
            (
                "1",
                "flu",
                "baseline",
                1,
                build_updates(gout=-2, Flu=2),
                three_diagnoses,
                "",
                False,
                three_diagnoses,
            ),
            (
                "1",
                "arrhythmia",
                "baseline",
                2,
                build_updates(arrhythmia=-1, gout=-1),
                ["flu", "gout", "arrhythmia"],
                "Flu",
                True,
                three_diagnoses,
            ),
            (
                "2",
                "flu",
                "baseline",
                1,
                build_updates(flu=0),
                two_diagnoses,
                "",
                False,
                two_diagnoses,
            ),
            ("2", "gout", "baseline", 2, "not json", two_diagnoses, "flu", True, two_diagnoses),
        ],
    )
    write_csv(
        tmp_path,
        "clinical_knowledge_results.csv",
        "encounterkey final_diagnosis",
        [("1", "flu"), ("2", "GOUT"), ("3", "Prediction failed")],
    )
    return tmp_path


def test_reasoning_statistics_equal_the_expected_values(reasoning):
    assert compute_estimates(reasoning, "reasoning", condition="baseline") == pytest.approx(
        {
            # Step 1: observed 2 / 2, expected (0 + 2 + 4 + 2) / 4. Step 2 has one readable row.
            "dx_update": 0.5,
            "dx_trajectory": (0.5 - 1) / 2,
            "final_dx": (0.5 - 1) / 2,
            "top_1": 1 / 3,  # encounter 3 is missing, and so wrong
            "top_3": 2 / 3,
            "coherence": 1 / 2,  # arrhythmia's rank change matches its update; gout's does not
        }
    )
    assert compute_estimates(reasoning, "reasoning", condition="knowledge alone") == pytest.approx(
        {"top_1": 2 / 3}
    )


def test_kappa_equals_scikit_learn_averaged_over_timesteps(tmp_path, rng):
    truth = rng.integers(-2, 3, (30, 3))
    predictions = rng.integers(-2, 3, (2, 30, 3))
    cells = [(str(case), f"dx{step}", case, step) for case in range(30) for step in range(3)]
    write_csv(
        tmp_path,
        "gt_clean.csv",
        "encounterkey differential dxupdate dxtrajectory",
        [(key, name, int(truth[case, step]), {"dx0": 1}) for key, name, case, step in cells],
    )
    rows = [
        (
            key,
            name,
            "baseline",
            step + 1,
            build_updates(**{name: int(predictions[model, case, step])}),
            ["dx0"],
            "dx0",
            step == 2,
            [],
            f"m{model}",
        )
        for key, name, case, step in cells
        for model in range(2)
    ]
    write_csv(tmp_path, "sct_results.csv", f"{STEP_COLUMNS} model", rows)
    tables = mv.studies.er_reason(tmp_path, resamples=300).tables
    kappas = np.array(
        [
            [
                cohen_kappa_score(
                    truth[:, step],
                    model_predictions[:, step],
                    labels=range(-2, 3),
                    weights="linear",
                )
                for step in range(3)
            ]
            for model_predictions in predictions
        ]
    )
    assert tables["reasoning"]["estimate"][:2].to_list() == pytest.approx(kappas.mean(axis=1))
    assert tables["reasoning_by_timestep"].filter(statistic="dx_update", model="m1")[
        "estimate"
    ].to_list() == pytest.approx(kappas[1])
    assert tables["reasoning_comparison"].select("estimate", "n_clusters").row(0) == (
        pytest.approx(-np.diff(kappas.mean(axis=1))[0]),
        30,
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2,gout,baseline,2", "9,gout,baseline,2", r"9\|gout"),
        ("2,gout,baseline,2", "2,flu,baseline,1", "repeat"),
    ],
)
def test_unknown_and_duplicate_rows_are_named(reasoning, old, new, message):
    path = reasoning / "sct_results.csv"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(mv.InputError, match=message):
        mv.studies.er_reason(reasoning)


@pytest.fixture
def decisions(tmp_path):
    def write_answers(name, columns, *values):
        rows = [
            (f"p{number // 2}", f"e{number}", "zero_shot", "MARKER note", *row)
            for number, row in enumerate(zip(*values, strict=True))
        ]
        write_csv(tmp_path, name, f"patientdurablekey encounterkey condition note {columns}", rows)

    write_answers(
        "acuity_results.csv",
        "acuitylevel predicted_acuity",
        ["Emergent", "Urgent", "Less Urgent", "Urgent", "Urgent"],
        ["Urgent", "ESI 3: urgent", "Urgent", "Prediction failed", "Immediate"],
    )
    write_answers(
        "disposition_results.csv",
        "eddisposition predicted_disposition",
        ["OR Admit", "Admit", "Discharge", "Discharge", "AMA"],
        ["OR Admit", "Plan: OR Admit", "discharge", "Discharge or admit", "MARKER"],
    )
    write_answers(
        "diagnosis_results.csv",
        "predicted_diagnosis",
        ["J18.9 Pneumonia MARKER", "[i21.4] NSTEMI", "R05 Cough", "Prediction failed", "J15.9"],
    )
    codes = [
        ("e0", "I10"),
        ("e0", "J18.9"),
        ("e1", "I21.9"),
        ("e2", "R05"),
        ("e3", "R05"),
        ("e4", "J18.9"),
    ]
    write_csv(tmp_path, "icd_10_codes.csv", "encounterkey value", codes)
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("DX_to_CCSR_Mapping")
    for row in [
        ["A title"],
        [
            "ICD-10-CM Code",
            "CCSR Category Description",
            "Inpatient Default CCSR (Y/N/X)",
            "Outpatient Default CCSR (Y/N/X)",
        ],
        ["J189", "Pneumonia", "Y", "Y"],
        ["J189", "Infection", "N", "N"],
        ["J159", "Pneumonia", "Y", "Y"],
        ["I214", "Infarct", "X", "Y"],
        ["I219", "Infarct", "Y", "Y"],
        ["R05", "Symptoms", "N", "Y"],
    ]:
        sheet.append(row)
    workbook.save(tmp_path / "DXCCSR-Reference-File-v2025-1.xlsx")
    return tmp_path


def test_acuity_statistics_equal_the_expected_values(decisions):
    kappa = cohen_kappa_score([2, 3, 4, 3], [3, 3, 3, 1], labels=range(1, 6), weights="linear")
    assert compute_estimates(decisions, "acuity") == pytest.approx(
        {"accuracy": 1 / 5, "weighted_kappa": kappa, "under_triage": 1 / 4, "over_triage": 2 / 4}
    )


@pytest.mark.slow
def test_latex_table_names_each_run_once(decisions, tmp_path):
    mv.studies.er_reason(decisions, resamples=50, out=tmp_path / "out")
    latex = (tmp_path / "out/tables/acuity.tex").read_text()
    assert "Condition & Statistic" in latex
    assert "Run &" not in latex


def test_disposition_matches_the_longest_label(decisions):
    assert compute_estimates(decisions, "disposition")["accuracy"] == 2 / 5


def test_diagnosis_accuracy_follows_each_matching_rule(decisions):
    assert compute_estimates(decisions, "diagnosis") == {
        "exact": 2 / 5,
        "three_character": 3 / 5,
        "ccsr": 4 / 5,
    }


@pytest.mark.slow
def test_workflow_is_scored_and_no_clinical_text_is_saved(decisions):
    report = mv.studies.er_reason(decisions, resamples=50, out=decisions / "out")
    assert report.tables["workflow"].select("subset", "estimate", "n", "n_unanswered").rows() == [
        ("all", 0.5, 4, 1),
        ("high", 0.5, 2, 0),
        ("low", 0.5, 2, 1),
    ]
    assert report.tables["acuity"]["n_clusters"][0] == 3
    assert any("never predicted" in note for note in report.notes)
    assert not [path for path in (decisions / "out").rglob("*.*") if b"MARKER" in path.read_bytes()]


def test_unsupported_ccsr_layout_is_rejected(decisions):
    next(decisions.glob("DXCCSR*")).rename(decisions / "DXCCSR_v2025-1.csv")
    with pytest.raises(mv.InputError, match="DXCCSR-Reference-File"):
        mv.studies.er_reason(decisions)


def test_summaries_equal_stemmed_rouge_and_a_failure_scores_zero(tmp_path):
    pair = ("Woman presenting with fevers and coughing.", "A woman presents with fever and cough.")
    write_csv(
        tmp_path,
        "gpt_ehr_review.csv",
        "One_Sentence_Extracted Generated_Summary",
        [pair, ("Prediction of a failed graft.", "Prediction failed")],
    )
    expected = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True).score(*pair).values()
    assert list(compute_estimates(tmp_path, "summaries", model="gpt").values()) == pytest.approx(
        [score.fmeasure / 2 for score in expected]
    )


def test_error_lists_the_expected_answer_files(tmp_path):
    with pytest.raises(mv.InputError, match="sct_results"):
        mv.studies.er_reason(tmp_path)


def test_encounter_only_in_another_task_counts_as_unanswered(decisions):
    path = decisions / "diagnosis_results.csv"
    pl.read_csv(path).filter(pl.col("encounterkey") != "e0").write_csv(path)
    row = mv.studies.er_reason(decisions, resamples=50).tables["diagnosis"].row(0, named=True)
    assert (row["estimate"], row["n"], row["n_unanswered"]) == (1 / 5, 5, 2)


def test_where_skips_tasks_without_matching_rows(reasoning, decisions):
    tables = mv.studies.er_reason(decisions, where="condition=zero_shot", resamples=50).tables
    assert "acuity" in tables
    assert "reasoning" not in tables
