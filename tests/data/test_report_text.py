import polars as pl
import pytest

import metricval as mv

REPORTS = [
    ("note", ["Normal.", "No change.", "Small effusion."]),
    ("note", ["未见异常。", "双肺纹理增粗\uff0c心影增大", "少量积液"]),
    ("note", ["정상입니다.", "흉수가 있습니다.", "폐렴 의심됩니다."]),
    ("impression", ["No acute disease", "Normal", "Effusion"]),
    ("impression", ["未见异常", "心影增大", "少量积液"]),
    ("影像所见", ["未见异常", "心影增大", "少量积液"]),
    ("Generated report", ["No acute disease", "Normal", "Effusion"]),
]


def build_sample(name, labels, **roles):
    table = pl.DataFrame({name: labels * 4, "m": range(12), "errors": range(12)})
    return mv.Sample(table, "m", errors="errors", **roles)


@pytest.mark.parametrize(("name", "labels"), REPORTS)
def test_short_reports_are_rejected_as_strata(name, labels):
    with pytest.raises(mv.InputError, match="may be a report") as error:
        build_sample(name, labels, by=name)
    assert not any(label in str(error.value) for label in labels)


@pytest.mark.parametrize(("name", "labels"), [*REPORTS, ("note", ["未见异常", "心影增大", "积液"])])
def test_clusters_of_short_reports_are_shown_as_row_numbers(name, labels):
    sample = build_sample(name, labels, cluster=name)
    assert sorted(sample.clusters.names) == ["row 1", "row 2", "row 3"]
    assert sample.identifiers.columns == ["row"]


@pytest.mark.parametrize(
    "labels",
    [
        ["北京大学第三医院", "首都医科大学附属北京朝阳医院", "协和"],
        ["St. Mary Hosp.", "Hospital of the University of the North", "General"],
        ["J.S.", "Dr. A.", "Dr. B."],
    ],
)
def test_names_are_accepted_as_strata(labels):
    assert set(build_sample("site", labels, by="site").strata.names) == set(labels)
