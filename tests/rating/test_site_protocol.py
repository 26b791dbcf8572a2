"""A site's own protocol, on synthetic Chinese reports and ratings."""

# ruff: noqa: RUF001

import json
import shlex
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import metricval as mv
from metricval.report.figures.style import render_figure

INSTRUCTIONS = 'title = "胸片报告评分"\ninstructions = "以参考报告为准。\\n\\n=完成后选择 yes。"\n'
LEVELS = """
[levels]
significant = { label = "有临床意义", definition = "可能改变治疗。" }
insignificant = { label = "无临床意义", definition = "不会改变治疗。" }
"""
CATEGORIES = """
[categories]
false_finding = { label = "误报", definition = "多报了征象。" }
"漏报" = "遗漏了征象。"
"""
FINDINGS = ["左侧胸腔积液。", "心影增大。", "右上肺结节。", "主动脉迂曲。", "肋骨骨折。"]


def count_omissions(candidate):
    return sum(finding not in candidate for finding in FINDINGS)


def generate_pairs(count):
    kept_counts = np.random.default_rng(0).integers(1, 6, count)
    return pl.DataFrame(
        {
            "reference": f"第{index}号：" + "".join(FINDINGS),
            "candidate": f"第{index}号：" + "".join(FINDINGS[:kept_count]),
            "system": ["甲模型", "乙模型"][index % 2],
        }
        for index, kept_count in enumerate(kept_counts)
    )


def write_study(directory, content, count=4, encoding="utf-8-sig"):
    path = directory / "protocol.toml"
    path.write_text(content, encoding=encoding)
    study = mv.studies.sheets(generate_pairs(count), "张,李", protocol=path, out=directory)
    path.unlink()
    return study


def fill_workbooks(paths, functions_by_heading):
    for path in paths.values():
        workbook = openpyxl.load_workbook(path)
        sheet = workbook["Ratings"]
        indices = {cell.value: cell.column - 1 for cell in sheet[1]}
        for row in sheet.iter_rows(min_row=2):
            row[indices["Done"]].value = "yes"
            for heading, rate in functions_by_heading.items():
                row[indices[heading]].value = rate(row[indices["Candidate report"]].value)
        workbook.save(path)


@pytest.mark.slow
def test_chinese_study_goes_from_sheets_to_a_figure(cli, tmp_path):
    generate_pairs(40).write_csv("pairs.csv")
    Path("protocol.toml").write_text(INSTRUCTIONS + LEVELS + CATEGORIES, encoding="utf-8")
    command = "sheets pairs.csv --raters 张,李 --protocol protocol.toml --out study"
    assert cli(*shlex.split(command))[0] == 0
    paths = {path.stem: path for path in Path("study").glob("*.xlsx")}
    fill_workbooks(paths, {"有临床意义\n漏报": count_omissions})
    output = cli("collect", "study", "--out", "ratings.csv")[1]
    assert "--errors significant --insignificant insignificant" in " ".join(output.split())
    report = mv.studies.validate(
        "ratings.csv", "rouge_l", errors="significant_漏报", rater="rater", resamples=200
    )
    assert report.tables["correlation"]["estimate"][0] == pytest.approx(1, abs=0.03)
    figure = mv.figures.correlation(report.tables["correlation"], labels={"rouge_l": "字符重叠"})
    # With or without a Chinese font, matplotlib must not warn about a glyph.
    with warnings.catch_warnings(action="error"):
        assert "字符重叠" in render_figure(figure, "png", "pdf", "svg")["svg"].decode()


def test_workbook_shows_the_protocol_as_text_and_the_key_stores_it(tmp_path):
    study = write_study(tmp_path, INSTRUCTIONS + LEVELS + CATEGORIES)
    sheet = openpyxl.load_workbook(study.workbooks["张"])["Instructions"]
    texts = {cell.value for row in sheet.iter_rows() for cell in row if cell.data_type == "s"}
    assert {"胸片报告评分", "=完成后选择 yes。", "误报", "可能改变治疗。"} <= texts
    assert json.loads(study.key.read_bytes())["format"] == 2


def test_counts_are_summed_by_level_even_if_one_name_is_a_prefix_of_another(tmp_path):
    levels = '[levels]\nmajor = "a"\nmajor_acute = "b"\nminor = "c"\n'
    study = write_study(tmp_path, INSTRUCTIONS + levels + CATEGORIES)
    entries = {
        "major\n误报": lambda _: 1,
        "major\n漏报": lambda _: 2,
        "major acute\n漏报": lambda _: 4,
    }
    fill_workbooks(study.workbooks, entries)
    collected = mv.studies.collect(tmp_path)
    columns = ("major_漏报", "major", "major_acute", "minor", "total")
    assert collected.ratings.select(columns).unique().rows() == [(2, 3, 4, 0, 7)]
    assert "--errors total" in collected.next_command


@pytest.mark.parametrize("entry", ["2 Grade C", "grade c", 2])
def test_levels_without_categories_are_an_ordinal_choice(tmp_path, entry):
    levels = '[levels]\n"无错误" = "a"\n"轻度" = "b"\nGrade_C = "c"\n'
    study = write_study(tmp_path, INSTRUCTIONS + levels)
    fill_workbooks(study.workbooks, {"Severity": lambda _: entry})
    collected = mv.studies.collect(tmp_path)
    assert collected.ratings["severity"].to_list() == [2] * 8
    assert "--errors severity --levels 0,1,2 --ordinal" in collected.next_command


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LEVELS, "instructions must be given"),
        (INSTRUCTIONS + CATEGORIES, r"expected a table \[levels\]"),
        (INSTRUCTIONS + LEVELS + "[category]", 'Did you mean "categories"'),
        (INSTRUCTIONS + LEVELS + '漏报 = "a"', "needs quotation marks"),
        (INSTRUCTIONS + LEVELS + "other = 1", "levels.other.definition must be given"),
        (INSTRUCTIONS + LEVELS + '"有临床意义" = "a"', "label in levels .* already in use"),
        (INSTRUCTIONS + LEVELS + 'rater = "a"' + CATEGORIES, '"rater" is already in use'),
        (INSTRUCTIONS + '[levels]\n1 = "a"\n2 = "b"', "does not start with a number"),
        (INSTRUCTIONS + '[levels]\nonly = "a"', "from 2 to 20"),
        (INSTRUCTIONS + LEVELS + f'{"x" * 250} = "a"', "limit is 255"),
    ],
)
def test_invalid_protocol_is_reported_with_its_file(tmp_path, content, message):
    with pytest.raises(mv.InputError, match=f"protocol.toml.*{message}"):
        write_study(tmp_path, content)
    assert not list(tmp_path.glob("*.xlsx"))


def test_protocol_in_another_encoding_is_rejected(tmp_path):
    with pytest.raises(mv.InputError, match="Save it as UTF-8"):
        write_study(tmp_path, INSTRUCTIONS + LEVELS, encoding="gb18030")
