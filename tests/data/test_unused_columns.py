import numpy as np
import polars as pl
import pytest
from scipy import stats

import metricval as mv
from metricval.data.influence import compute_auc_influence, compute_correlation_influence


def simulate_patients(rng, patient_share=0.8, patient_count=40, study_count=6):
    """Simulate studies whose score and error count each have a component of the patient."""
    patients = np.repeat(np.arange(patient_count), study_count)

    def draw_component():
        patient_effects = rng.normal(size=patient_count)[patients] * np.sqrt(patient_share)
        return patient_effects + rng.normal(size=len(patients)) * np.sqrt(1 - patient_share)

    quality = draw_component()
    return pl.DataFrame(
        {
            "study_id": np.arange(len(patients)),
            "patient": patients,
            "m": quality + draw_component(),
            "errors": np.maximum(0, np.round(3 - quality - draw_component())),
        }
    )


def build_sample(table, **roles):
    return mv.Sample(table, "m", errors="errors", **roles)


@pytest.mark.parametrize(
    "column",
    [
        pl.col("patient").alias("PatientID"),
        pl.format("MRN-{}", "patient").alias("mrn"),
        pl.when(pl.col("patient") > 5).then("patient").alias("x"),
    ],
)
def test_unused_patient_column_requires_the_cluster_option(rng, column):
    table = simulate_patients(rng).select(pl.exclude("patient"), column)
    with pytest.raises(mv.InputError, match=f'`cluster="{table.columns[-1]}"`.*`cluster="none"`'):
        build_sample(table)
    assert len(build_sample(table, cluster="none").clusters.names) == 240


def test_patient_column_is_found_above_inferred_studies_and_wide_candidates(rng):
    table = simulate_patients(rng)
    with pytest.raises(mv.InputError, match=r'`cluster="patient"`.*`cluster="study_id"`'):
        build_sample(pl.concat(table.with_columns(pl.col("m") + shift) for shift in (0, 0.1)))
    wide_table = table.rename({"m": "m_a", "errors": "errors_a"})
    wide_table = wide_table.with_columns(m_b=pl.col("m_a") + 0.1, errors_b="errors_a")
    with pytest.raises(mv.InputError, match='`cluster="patient"`'):
        mv.validate(wide_table, "m", errors="errors", candidate="a,b")


def test_identifier_without_an_effect_is_accepted(rng):
    for _ in range(40):
        assert len(build_sample(simulate_patients(rng, 0, 12, 5))) == 60


def test_age_site_sex_and_diagnosis_are_accepted_although_they_affect_the_ratings(rng):
    row_count = 600
    age = rng.integers(20, 90, row_count)
    site = rng.integers(12, size=row_count)
    diagnosis = rng.integers(14, size=row_count)
    quality = (age - 55) / 10 + rng.normal(size=12)[site] + rng.normal(size=14)[diagnosis]
    table = pl.DataFrame(
        {
            "age": age,
            "site": site,
            "sex": rng.choice(["F", "M"], row_count),
            "diagnosis": [f"disease {chr(97 + code)}" for code in diagnosis],
            "m": quality + rng.normal(size=row_count),
            "errors": np.maximum(0, np.round(5 - quality + rng.normal(size=row_count))),
        }
    )
    assert len(build_sample(table).clusters.names) == row_count


@pytest.mark.parametrize("name", ["site", "Site ID", "centre_code", "ICD-10", "diagnosis"])
def test_small_coded_strata_are_accepted_by_their_name(rng, name):
    table = simulate_patients(rng).rename({"patient": name})
    assert len(build_sample(table).clusters.names) == 240


@pytest.mark.parametrize("name", ["hospital_number", "site_patient_id"])
def test_patient_column_that_mentions_a_site_requires_the_cluster_option(rng, name):
    with pytest.raises(mv.InputError, match=f'`cluster="{name}"`'):
        build_sample(simulate_patients(rng).rename({"patient": name}))


def test_studies_of_one_patient_with_equal_scores_are_not_raters():
    table = pl.DataFrame(
        {
            "study_id": range(120),
            "patient_id": np.repeat(range(60), 2),
            "visit": ["first", "second"] * 60,
            "m": np.repeat(np.arange(60) % 5, 2),
            "errors": np.arange(120) % 7,
        }
    )
    assert len(build_sample(table).clusters.names) == 60


def test_correlation_influence_gives_the_variance_of_a_cluster_bootstrap(rng):
    table = simulate_patients(rng, patient_count=150)
    scores, human = (table[name].to_numpy() for name in ("m", "errors"))
    totals = compute_correlation_influence(scores, human).reshape(150, 6).sum(axis=1)
    resamples = (np.arange(900).reshape(150, 6)[rng.integers(150, size=150)] for _ in range(400))
    estimates = [
        stats.spearmanr(scores[rows.ravel()], human[rows.ravel()])[0] for rows in resamples
    ]
    assert np.linalg.norm(totals) / 900 == pytest.approx(np.std(estimates), rel=0.15)


def test_auc_influence_gives_the_variance_of_the_mann_whitney_statistic(rng):
    influence = compute_auc_influence(rng.random(3000), np.arange(3000) < 1000)
    assert (influence**2).sum() == pytest.approx(3001 / (12 * 1000 * 2000), rel=0.05)


@pytest.fixture
def repeated_reports():
    """Each patient has five copies of one pair, under different study identifiers."""
    pairs = mv.datasets.demo().filter(system="hasty").head(20)
    pairs = pairs.select("reference", "candidate", mrn=pl.col("study_id").str.replace("S", "P"))
    return pl.concat([pairs] * 5).with_row_index("study_id")


def test_score_writes_its_output_and_then_requires_the_cluster_option(cli, repeated_reports):
    repeated_reports.write_csv("pairs.csv")
    command = ("score", "pairs.csv", "--metrics", "bleu2")
    status, output = cli(*command, "--out", "scores.csv")
    assert status == 2
    assert "--cluster mrn" in output
    assert pl.read_csv("scores.csv").height == 100
    assert cli(*command, "--cluster", "mrn")[0] == 0


def test_sensitivity_requires_the_cluster_option(repeated_reports):
    with pytest.raises(mv.InputError, match='`cluster="mrn"`'):
        mv.studies.sensitivity(repeated_reports, text="reference", metrics="rouge_l", resamples=20)


@pytest.mark.parametrize("shared_count", [120, 12])
@pytest.mark.parametrize("system", ["system", "model"])
def test_unused_rater_column_requires_the_rater_option(shared_count, system):
    pairs = mv.datasets.demo().select("study_id", "system", m="bertscore", errors="significant")
    pairs = pairs.rename({"system": system})
    table = pl.concat(
        [
            pairs.with_columns(radiologist=pl.lit("A")),
            pairs.head(shared_count).with_columns(radiologist=pl.lit("B")),
        ]
    )
    with pytest.raises(mv.InputError, match='`rater="radiologist"`'):
        build_sample(table.with_row_index("line"))
    assert len(build_sample(table, rater="radiologist", system=system)) == 120


def test_unused_rater_column_is_found_beside_a_study_column_of_any_name():
    pairs = mv.datasets.demo().select("system", acc="study_id", m="bertscore", errors="significant")
    table = pl.concat([pairs.with_columns(reader=1), pairs.head(45).with_columns(reader=2)])
    with pytest.raises(mv.InputError, match='`rater="reader"`'):
        build_sample(table)


def test_unused_rater_column_may_have_an_empty_cell():
    pairs = mv.datasets.demo().select("study_id", "system", m="bertscore", errors="significant")
    table = pl.concat([pairs, pairs]).with_columns(reader=pl.Series([None] + [1] * 119 + [2] * 120))
    with pytest.raises(mv.InputError, match='`rater="reader"`'):
        build_sample(table)


def test_templated_reports_with_equal_scores_are_not_raters(rng):
    templates = rng.integers(150, size=200)
    table = pl.DataFrame(
        {
            "accession": range(200),
            "age": rng.integers(20, 90, 200),
            "word_count": rng.integers(20, 90, 150)[templates],
            "m": rng.random(150)[templates],
            "errors": rng.integers(5, size=200),
        }
    )
    assert len(build_sample(table)) == 200


def test_unused_rater_column_is_found_beside_wide_candidates():
    pairs = mv.datasets.demo().pivot(
        "system", index="study_id", values=["significant", "bertscore"]
    )
    table = pl.concat(pairs.with_columns(rater_id=rater) for rater in (1, 2))
    with pytest.raises(mv.InputError, match='`rater="rater_id"`'):
        mv.validate(table, "bertscore", errors="significant", candidate="careful,hasty")


def test_systems_that_occasionally_tie_are_accepted(rng):
    table = pl.DataFrame(
        {
            "study_id": np.repeat(range(40), 3),
            "model": ["a", "b", "c"] * 40,
            "m": rng.integers(5, size=120),
            "errors": rng.integers(5, size=120),
        }
    )
    assert len(build_sample(table)) == 120


def test_pair_option_without_rater_requires_one_row_per_pair(rng):
    table = simulate_patients(rng, 0)
    with pytest.raises(mv.InputError, match="`rater=`"):
        build_sample(table, pair="patient")


def test_real_data_need_no_option_but_the_rater(real_data):
    options = {"rating": "relevance", "metrics": "qaeval,rouge1,bertscore_f1"}
    assert len(mv.Sample(real_data / "summeval/summaries.csv", **options)) == 1600
    with pytest.raises(mv.InputError, match='`rater="rater"`'):
        mv.Sample(real_data / "summeval/ratings.csv", **options)
