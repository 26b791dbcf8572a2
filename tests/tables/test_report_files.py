"""The files that report generators write give the reports that they hold, in order."""

import json

import polars as pl
import pytest

import metricval as mv
from metricval.options import ParsingOptions
from metricval.tables.read import read_reports, read_table
from tests.tables.support import CANDIDATES, REFERENCES, write_file, write_lines, write_workbook

IDS = ["s1", "s2", "s3", "s4"]


def read_texts(path, column="report", **parsing):
    table = read_reports(path, ["study_id", column], ParsingOptions(**parsing))
    return table.get_reports(column).to_list()


def assert_four_pairs(*pairs, **files):
    """The expected means are NLTK's and rouge-score's."""
    scores = mv.score(*pairs, metrics="bleu2,rouge_l", **files)
    assert scores.height == 4
    assert scores["bleu2"].mean() == pytest.approx(0.7129, abs=5e-5)
    assert scores["rouge_l"].mean() == pytest.approx(0.7917, abs=5e-5)


def test_r2gen_files_have_no_header(tmp_path):
    references = write_lines(tmp_path, "gts.csv", REFERENCES)
    assert_four_pairs(references=references, candidates=write_lines(tmp_path, "r.csv", CANDIDATES))
    assert [note.code for note in read_reports(references).notes] == ["no_header"]


@pytest.mark.parametrize("header", ["report", "Generated report", "pred_v2", "0"])
def test_one_column_header_is_not_a_report(tmp_path, header):
    table = read_reports(write_lines(tmp_path, "t.csv", [header, *REFERENCES]))
    assert table.frame.to_dict(as_series=False) == {header: REFERENCES}


def test_short_first_row_must_be_proved_a_header(tmp_path):
    path = write_lines(tmp_path, "t.csv", ["normal", *REFERENCES])
    with pytest.raises(mv.InputError, match="header or a short report") as error:
        read_reports(path)
    assert "normal" not in str(error.value)
    assert read_texts(path, "normal") == REFERENCES
    assert len(read_texts(write_lines(tmp_path, "t.csv", ["Normal.", *REFERENCES]))) == 5


@pytest.mark.parametrize("header", [[], ["report"]])
@pytest.mark.parametrize("empty", ["", '""'])
@pytest.mark.parametrize("index", [0, 2, 4])
def test_empty_report_keeps_its_row(tmp_path, header, empty, index):
    path = write_lines(
        tmp_path, "t.csv", [*header, *REFERENCES[:index], empty, *REFERENCES[index:]]
    )
    assert read_texts(path) == [*REFERENCES[:index], "", *REFERENCES[index:]]


def test_one_column_workbook_keeps_empty_rows(tmp_path):
    path = write_workbook(tmp_path, data=[[REFERENCES[0]], [], [REFERENCES[1]]])
    assert read_texts(path) == [REFERENCES[0], "", REFERENCES[1]]


def test_one_column_file_keeps_commas_and_quoted_line_breaks(tmp_path):
    lines = ["No effusion, mass or edema is seen.", '"Stable, as before.\nNo edema."', *REFERENCES]
    expected = [lines[0], lines[1].strip('"'), *REFERENCES]
    assert read_texts(write_lines(tmp_path, "t.csv", lines)) == expected


@pytest.mark.parametrize("name", ["t.txt", "t.csv"])
@pytest.mark.parametrize("character", "\r\x0b\x0c\x1c\x85\u2028")
def test_control_character_does_not_end_a_line(tmp_path, name, character):
    lines = [REFERENCES[0].replace(" . ", f" .{character}"), *REFERENCES[1:]]
    assert read_texts(write_lines(tmp_path, name, lines)) == lines


@pytest.mark.parametrize("ending", ["\r", "\r\n", "\r\r\n"])
def test_line_file_accepts_each_line_ending(tmp_path, ending):
    assert read_texts(write_file(tmp_path, "t.txt", ending.join(REFERENCES))) == REFERENCES


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("t.txt", REFERENCES),
        ("t.txt", ["Lungs clear.", "No effusion, lungs clear, heart is normal in size."]),
        ("t.csv", [f"s{index},{text},{index}" for index, text in enumerate(REFERENCES)]),
        ("t.csv", ["s1,Lungs clear.,1", "s2,Heart enlarged.,0", "s3,Lungs clear.,2"]),
    ],
)
def test_headerless_table_is_refused_without_quoting_it(tmp_path, name, lines):
    with pytest.raises(mv.InputError, match="no header row") as error:
        read_table(write_lines(tmp_path, name, lines), ["reference", "errors"])
    assert not {"heart", "lungs", "effusion"} & set(str(error.value).lower().split())


def build_pairs(references):
    return pl.DataFrame({"id": IDS, "reference": references, "candidate": CANDIDATES})


def test_list_of_one_report_is_its_text(tmp_path):
    pairs = build_pairs([[text] for text in REFERENCES])
    pairs.write_ndjson(tmp_path / "t.jsonl")
    pairs.with_columns(reference=pl.format("['{}']", pl.col("reference").list.first())).write_csv(
        tmp_path / "t.csv"
    )
    for source in (pairs, tmp_path / "t.jsonl", tmp_path / "t.csv"):
        assert_four_pairs(source)


@pytest.mark.parametrize("cell", [REFERENCES[:2], [], {"findings": REFERENCES[0]}])
def test_other_list_or_object_is_refused(tmp_path, cell):
    records = [{"reference": value, "candidate": CANDIDATES[0]} for value in (REFERENCES[0], cell)]
    path = write_lines(tmp_path, "t.jsonl", map(json.dumps, records))
    with pytest.raises(mv.InputError, match=r'row 2, column "reference": .* list or an object'):
        mv.score(path, metrics="bleu2")


def test_bracketed_placeholder_is_text():
    texts = ["[**Name**] was seen on [**Date**]", "[...]", "{no finding}"]
    assert read_table(pl.DataFrame({"report": texts})).get_reports("report").to_list() == texts


def test_identifier_to_list_files_give_the_four_pairs(tmp_path):
    references = {key: [text] for key, text in zip(IDS, REFERENCES, strict=True)}
    candidates = {key: [text] for key, text in zip(IDS[::-1], CANDIDATES[::-1], strict=True)}
    assert_four_pairs(
        references=write_file(tmp_path, "refs.json", json.dumps(references)),
        candidates=write_file(tmp_path, "result.json", json.dumps(candidates)),
    )


def build_records(key, column):
    return [{key: study, column: text} for study, text in zip(IDS, REFERENCES, strict=True)]


CAPTIONS = build_records("image_id", "caption")
LAYOUTS = {
    "coco_results": (CAPTIONS, "image_id", "caption"),
    "coco_annotations": (
        {"info": {}, "images": [{"id": study} for study in IDS], "annotations": CAPTIONS},
        "image_id",
        "caption",
    ),
    "coco_index": ({item["image_id"]: [item] for item in CAPTIONS}, "study_id", "caption"),
    "llava": (build_records("question_id", "text"), "question_id", "text"),
    "rexrank": (
        {
            item["image_id"]: {"path": ["a"], "model_prediction": item["caption"]}
            for item in CAPTIONS
        },
        "study_id",
        "model_prediction",
    ),
    "r2gen_annotation": (
        {"train": build_records("id", "report")[:2], "test": build_records("id", "report")[2:]},
        "id",
        "report",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_layout_gives_identifiers_and_reports(tmp_path, layout):
    document, key, column = LAYOUTS[layout]
    table = read_reports(write_file(tmp_path, "t.json", json.dumps(document, indent=1)))
    assert table.get_identifiers(key).to_list() == IDS
    assert table.get_reports(column).to_list() == REFERENCES


def write_tsv(directory, comments):
    rows = zip(IDS, REFERENCES, CANDIDATES, comments, strict=True)
    return write_lines(
        directory, "t.tsv", ["id\treference\tcandidate\tnote", *map("\t".join, rows)]
    )


def test_tsv_cell_may_start_with_a_quotation_mark(tmp_path):
    path = write_tsv(tmp_path, ["", '"mildly" was added', '"unclosed', ""])
    assert_four_pairs(path)
    assert read_table(path).get_text("note")[1] == '"mildly" was added'


def test_tsv_with_two_valid_readings_is_refused(tmp_path):
    path = write_tsv(tmp_path, ['"mildly was added', "fine", 'should say suggests"', "fine"])
    with pytest.raises(mv.InputError, match=r"2 rows if quotation marks .* 4 if"):
        read_table(path)


def test_na_from_r_is_a_missing_report_but_not_a_missing_label(tmp_path):
    lines = ['"site","report"', f'"EU","{REFERENCES[0]}"', "NA,NA", '"EU","None"', '"EU","N/A"']
    table = read_table(write_lines(tmp_path, "t.csv", lines))
    assert table.get_reports("report").to_list() == [REFERENCES[0], "", "None", "N/A"]
    assert table.get_labels("site")[1] == "NA"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gb18030", "心脏增大，双肺清晰。"),  # noqa: RUF001
        ("shift_jis", "心拡大を認める。胸水なし。"),
        ("cp1250", "Serce powiększone, płuca bez zagęszczeń."),
        ("mac_roman", "Épanchement pleural modéré à gauche."),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.txt", "t.json"])
def test_encoding_option_decodes_the_file_and_is_noted(tmp_path, name, encoding, text):
    content = {"t.csv": f'id,report\n1,"{text}"\n', "t.txt": text, "t.json": f'["{text}"]'}[name]
    path = write_file(tmp_path, name, content.encode(encoding))
    table = read_reports(path, parsing=ParsingOptions(encoding=encoding))
    assert table.get_reports("report").to_list() == [text]
    assert [note.code for note in table.notes] == ["encoding"]


def test_detected_windows_encoding_is_named(tmp_path):
    path = write_file(
        tmp_path, "t.csv", "id,report\n1,Ödem, gering.\n".replace(", ", " ").encode("cp1252")
    )
    assert "cp1252" in read_table(path).notes[0]


@pytest.mark.parametrize("encoding", [None, "utf-8", "no_such_encoding", "base64"])
def test_decoding_error_names_the_option(tmp_path, encoding):
    path = write_file(tmp_path, "t.txt", ("心拡大を認める。胸水なし。\n" * 3).encode("shift_jis"))
    with pytest.raises(mv.InputError, match="`encoding=`"):
        read_texts(path, encoding=encoding)
