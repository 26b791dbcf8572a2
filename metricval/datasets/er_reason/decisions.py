"""ER-Reason's acuity, disposition and diagnosis tasks, and the workflow that combines them."""

import re
from collections.abc import Sequence

import polars as pl

from metricval.datasets.benchmark import derive_table, read_dataset_file
from metricval.datasets.er_reason.icd_codes import (
    CCSR_FILE_PATTERN,
    CcsrMapping,
    extract_predicted_codes,
    normalize_codes,
    read_ccsr_mapping,
)
from metricval.datasets.er_reason.task import (
    ENCOUNTER,
    FAILURE_PATTERN,
    ErReasonTask,
    build_answer_keys,
    build_task_table,
    encode_answer_sets,
    read_optional_file,
)
from metricval.errors import format_value_list
from metricval.notes import Note
from metricval.options import ParsingOptions, StrPath
from metricval.tables import Table
from metricval.tables.keys import check_keys_matched

# ESI 1 to 5.
ACUITIES = ("Immediate", "Emergent", "Urgent", "Less Urgent", "Non-Urgent")
DISPOSITIONS = (
    "Discharge",
    "Admit",
    "Observation",
    "Transfer to Another Facility",
    "AMA",
    "OR Admit",
    "LWBS after Triage",
    "Send to L&D",
    "Expired",
    "Eloped",
    "Dismissed - Never Arrived",
)
_ADMITTED = ("Admit", "OR Admit", "Observation")
_ANSWER_KEYS = ("model", "condition", "item")


def read_decisions(directory: StrPath, parsing: ParsingOptions | None) -> list[ErReasonTask]:
    acuity = _read_label_task(
        directory, "acuity_results.csv", "acuitylevel", "predicted_acuity", ACUITIES, parsing
    )
    disposition = _read_label_task(
        directory,
        "disposition_results.csv",
        "eddisposition",
        "predicted_disposition",
        DISPOSITIONS,
        parsing,
    )
    diagnosis = read_optional_file(
        directory, "diagnosis_results.csv", ["predicted_diagnosis"], parsing
    )
    ccsr = read_ccsr_mapping(directory) if diagnosis is not None else None
    tasks = []
    if acuity is not None:
        if not acuity.frame["predicted"].is_in(ACUITIES[3:]).any():
            text = (
                f"{acuity.name}: Less Urgent and Non-Urgent are never predicted. The benchmark's "
                "script saves both as Urgent."
            )
            acuity = acuity.with_notes(Note("unpredicted_levels", text))
        statistics = {
            "accuracy": "accuracy",
            "weighted_kappa": "weighted_kappa",
            "under_triage": "too_high",
            "over_triage": "too_low",
        }
        tasks.append(ErReasonTask("acuity", statistics, acuity, ACUITIES))
    if disposition is not None:
        statistics = {name: name for name in ("accuracy", "balanced_accuracy")}
        tasks.append(ErReasonTask("disposition", statistics, disposition, DISPOSITIONS))
    if diagnosis is not None:
        other_frames = [table.frame for table in (acuity, disposition) if table is not None]
        tasks += _build_diagnosis_tasks(directory, diagnosis, ccsr, other_frames, parsing)
        if acuity is not None and disposition is not None and ccsr is not None:
            tasks += _build_workflow_tasks(acuity, disposition, diagnosis, ccsr)
    return tasks


def parse_label(text: str, labels: Sequence[str]) -> str | None:
    """Return the only label in `text`, or None. The longest matches: "OR Admit" is not "Admit"."""

    def normalize_label(name: str) -> str:
        return re.sub(r"[^a-z&]", "", name.lower())

    label_by_key = {normalize_label(label): label for label in labels}
    if normalize_label(text) in label_by_key:
        return label_by_key[normalize_label(text)]
    if re.search(r"(?i)\b(not?|non(?![\s-]*urgent)|never(?! arrived)|without)\b|n['’]t\b", text):
        return None  # "not urgent" must not match Urgent
    # "OR" is case-sensitive, because "or admit" is a conjunction and a verb.
    patterns = (
        r"[\s-]*".join(re.findall(r"[\w&]+", label)).replace("OR", "(?-i:OR)")
        for label in sorted(labels, key=len, reverse=True)
    )
    mentions = re.findall(rf"\b(?:{'|'.join(patterns)})\b", text, re.IGNORECASE | re.ASCII)
    matches = {label_by_key[normalize_label(mention)] for mention in mentions}
    return matches.pop() if len(matches) == 1 and not re.match(FAILURE_PATTERN, text) else None


def _read_label_task(
    directory: StrPath,
    file: str,
    truth_column: str,
    predicted_column: str,
    labels: Sequence[str],
    parsing: ParsingOptions | None,
) -> Table | None:
    table = read_optional_file(directory, file, [truth_column, predicted_column], parsing)
    if table is None:
        return None
    truth, predicted = (
        pl.Series([parse_label(text, labels) for text in table.get_text(name)], dtype=pl.String)
        for name in (truth_column, predicted_column)
    )
    unknown_labels = table.get_labels(truth_column).filter(truth.is_null()).drop_nulls()
    if len(unknown_labels):
        values = format_value_list(unknown_labels.unique().sort())
        text = f'{file}: rows with an unknown label in "{truth_column}" were excluded: {values}.'
        table = table.with_notes(Note("unknown_labels", text))
    return build_task_table(build_answer_keys(table), truth, predicted, table)


def _build_diagnosis_tasks(
    directory: StrPath,
    answers: Table,
    ccsr: CcsrMapping | None,
    other_frames: list[pl.DataFrame],
    parsing: ParsingOptions | None,
) -> list[ErReasonTask]:
    """Build a task per matching rule. An encounter only in `other_frames` is a missing answer."""
    code_table = read_dataset_file(directory, "icd_10_codes.csv", [ENCOUNTER, "value"], parsing)
    keys = build_answer_keys(answers)
    code_rows = pl.select(
        encounter=code_table.get_identifiers(ENCOUNTER),
        code=normalize_codes(code_table.get_labels("value")),
    )
    true_codes = dict(code_rows.drop_nulls().group_by("encounter").agg("code").rows())
    if uncoded := sorted(set(keys["encounter"]) - set(true_codes)):
        if len(uncoded) == keys["encounter"].n_unique():
            check_keys_matched(answers, code_table, [ENCOUNTER])
        values = format_value_list(uncoded)
        text = f"{code_table.name} has no code for these encounters, which were excluded: {values}."
        answers = answers.with_notes(Note("uncoded_encounters", text))
    columns = ["item", "encounter", "cluster"]
    items = pl.concat(frame.select(columns) for frame in (keys, *other_frames))
    items = items.unique("item", keep="first", maintain_order=True)
    missing = items.join(keys, "item", "anti").join(keys.head(1).drop(columns), how="cross")
    keys = pl.concat([keys, missing])
    predicted_codes = extract_predicted_codes(answers.get_text("predicted_diagnosis"))
    predicted_codes = predicted_codes.extend_constant(None, missing.height)
    if unused_count := len(set(true_codes) - set(items["encounter"])):
        text = (
            f"{code_table.name} has {unused_count:,} further encounters that are in no answer "
            "file. They were excluded, and not counted as wrong."
        )
        answers = answers.with_notes(Note("unused_encounters", text))
    rules = {"exact": lambda code: [code], "three_character": lambda code: [code[:3]]}
    if ccsr is None:
        text = f"CCSR and the workflow need AHRQ's {CCSR_FILE_PATTERN} in the directory."
        sources = [answers.with_notes(Note("missing_ccsr_file", text)), code_table]
    else:
        # A code that AHRQ does not list is its own category.
        rules["ccsr"] = lambda code: ccsr.categories_by_code.get(code, [code])
        sources = [answers, code_table, ccsr.source]
    tasks = []
    for name, map_code in rules.items():
        truth = encode_answer_sets(
            {value for code in true_codes.get(encounter, ()) for value in map_code(code)}
            for encounter in keys["encounter"]
        )
        predicted = encode_answer_sets(code and map_code(code) for code in predicted_codes)
        table = build_task_table(keys, truth, predicted, *sources)
        tasks.append(ErReasonTask("diagnosis", {name: "accuracy"}, table))
    return tasks


def _build_workflow_tasks(
    acuity: Table, disposition: Table, diagnosis: Table, ccsr: CcsrMapping
) -> list[ErReasonTask]:
    """High acuity needs admission and an inpatient code; low, discharge and an outpatient code."""
    level = pl.col("truth")
    is_admitted = pl.col("disposition").is_in(_ADMITTED)
    is_discharged = pl.col("disposition") == "Discharge"
    true_dispositions = disposition.frame.select("item", disposition="truth").unique("item")
    groups = (
        acuity.frame.unique("item", maintain_order=True)
        .join(true_dispositions, "item", "left", maintain_order="left")
        .select(
            "item",
            "cluster",
            truth=pl.when(level.is_in(ACUITIES[:2]) | ((level == "Urgent") & is_admitted))
            .then(pl.lit("high"))
            .when(level.is_in(ACUITIES[3:]) | ((level == "Urgent") & is_discharged))
            .then(pl.lit("low")),
        )
    )
    codes = build_answer_keys(diagnosis).select(
        *_ANSWER_KEYS, code=extract_predicted_codes(diagnosis.get_text("predicted_diagnosis"))
    )
    dispositions = disposition.frame.select(*_ANSWER_KEYS, disposition="predicted")
    runs = dispositions.select("model", "condition").unique(maintain_order=True)
    runs = runs.join(codes, runs.columns, "semi", nulls_equal=True, maintain_order="left")
    frame = runs.join(groups.drop_nulls("truth"), how="cross")
    if frame.is_empty():
        return []
    for answers in (dispositions, codes):
        frame = frame.join(answers, _ANSWER_KEYS, "left", nulls_equal=True, maintain_order="left")
    code = pl.col("code")
    frame = frame.with_columns(
        part="truth",
        predicted=pl.when(code.is_null() | pl.col("disposition").is_null())
        .then(None)
        .when(is_admitted & code.is_in(list(ccsr.inpatient_codes)))
        .then(pl.lit("high"))
        .when(is_discharged & code.is_in(list(ccsr.outpatient_codes)))
        .then(pl.lit("low"))
        .otherwise(pl.lit("neither")),
    )
    high_count, low_count = ((groups["truth"] == name).sum() for name in ("high", "low"))
    text = (
        f"The workflow has {high_count:,} high-acuity and {low_count:,} low-acuity encounters "
        f"(published: 2,258 and 1,027), and excludes {groups['truth'].null_count():,}. A code's "
        "flag counts on any of its rows, whereas the benchmark's script reads only the last."
    )
    table = derive_table(frame, acuity).with_notes(Note("workflow_groups", text))
    return [ErReasonTask("workflow", {"accuracy": "accuracy"}, table, parts="group")]
