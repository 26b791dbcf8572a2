import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import metricval as mv
from metricval.datasets.refisco.reader import build_benchmark, read_annotations

# Synthetic, and small enough to derive the expected values arithmetically.
SMALL_CSV = """\
id,indication,impression_original,impression_edited,score,annotator,source
1,Cough,No effusion.,[no edit],0,A,model
1,Cough,Stable since the prior study., [delete] ,1,A,model
1,Cough,Left pneumonia.,Right pneumonia.,Urgent,A,model
1,Cough,,Small pneumothorax.,4,A,model
1,Cough,Right pneumonia.,[no edit],No error,B,expert
2,,Mild edema.,Mild pulmonary edema.,0,A,model
2,,Tube in place.,[no edit] fine,2,A,model
2,,,,1,A,model
"""


@pytest.fixture
def small_file(tmp_path):
    (tmp_path / "small.csv").write_text(SMALL_CSV)
    return tmp_path / "small.csv"


def test_mes_and_aes_equal_the_expected_values(small_file):
    table = read_annotations(small_file)
    assert table.frame.select("mes", "aes", "aes_all_lines").rows() == [
        (4, 8 / 3, 2),
        (0, 0, 0),
        (2, 1.5, 1.5),
    ]
    assert table.frame["corrected"][0] == "No effusion. Right pneumonia. Small pneumothorax."
    assert [note.code for note in table.notes] == ["text_around_marker", "empty_lines"]
    assert all(": 1 rows" in note for note in table.notes)


def test_edit_profile_equals_the_expected_rates(small_file):
    tables = mv.studies.refisco(small_file, resamples=50).tables
    assert dict(
        tables["edit_profile"].filter(source="model").select("edit", "estimate").rows()
    ) == {
        "deletions": 1 / 5,
        "comparison_deletions": 1 / 5,
        "substitutions": 2 / 5,
        "insertions": 1 / 2,
        "edited_scored_0": 1 / 2,
        "scored_not_edited": 1 / 2,
    }
    estimates = dict(
        tables["severity"].filter(source="model").select("quantity", "estimate").rows()
    )
    assert [estimates[name] for name in ("mean MES", "mean AES", "MES at most 2")] == pytest.approx(
        [3, (8 / 3 + 1.5) / 2, 0.5]
    )


def test_reference_defaults_to_the_human_impression(small_file):
    annotations = read_annotations(small_file)

    def build_references(reference_table=None, corrected=False):
        table = build_benchmark(annotations, "expert", reference_table, corrected).table
        return table.frame["reference"].to_list(), table.notes[-1]

    texts, note = build_references()
    assert texts == ["Right pneumonia."]
    assert note.code == "reference_rule"
    assert "1 have no reference" in note
    assert build_references(pl.DataFrame({"id": ["2"], "reference": ["Edema."]}))[0] == [
        "Right pneumonia.",
        "Edema.",
    ]
    texts, note = build_references(corrected=True)
    assert texts[1] == "Mild pulmonary edema. Tube in place."
    assert "circular" in note


def test_unrecognized_human_source_requires_the_option(small_file):
    small_file.write_text(SMALL_CSV.replace("expert", "gold"))
    with pytest.raises(mv.InputError, match="`human_source=`"):
        mv.studies.refisco(small_file)
    assert (
        mv.studies.refisco(small_file, human_source="Gold", resamples=50).tables["correlation"][
            "n"
        ][0]
        == 1
    )


def test_score_outside_the_scale_is_rejected(small_file):
    small_file.write_text(SMALL_CSV.replace("Urgent", "5"))
    with pytest.raises(mv.InputError, match='row 4, column "score"'):
        read_annotations(small_file)


def test_source_statistics_equal_scipy_and_statsmodels(stand_in):
    tables = mv.studies.refisco(stand_in("refisco"), resamples=200).tables
    rows = read_annotations(stand_in("refisco")).frame
    counts = [(rows["source"] == name).sum() for name in ("X-REM", "CXR-RePaiR", "human")]
    assert tables["source_counts"]["p_value"][-1] == pytest.approx(
        stats.chisquare(counts, np.array([0.5, 0.25, 0.25]) * rows.height).pvalue
    )
    terms = [
        rows["source"] == "CXR-RePaiR",
        rows["source"] == "X-REM",
        rows["words"],
        rows["has_reason"],
        *(rows["annotator"] == f"rater{number}" for number in (2, 3, 4)),
    ]
    fitted = OrderedModel(
        -rows["mes"].to_numpy(), np.column_stack(terms).astype(float), distr="logit"
    ).fit(method="newton", disp=False)
    assert tables["source_effect"]["estimate"][:2].to_list() == pytest.approx(
        fitted.params[:2], abs=1e-4
    )
    paired_means = rows.pivot(
        "source", index="id", values="mes", aggregate_function="mean"
    ).drop_nulls(["X-REM", "CXR-RePaiR"])
    assert tables["paired_sources"].select("estimate", "n").row(0) == (
        pytest.approx((paired_means["X-REM"] <= paired_means["CXR-RePaiR"]).mean()),
        paired_means.height,
    )
    assert tables["reproduction"]["estimate"].null_count() == 0
    assert {
        "ordinal",
        "strata",
        "leave_one_rater_out",
        "ordinal_by_source",
    } <= set(tables)
