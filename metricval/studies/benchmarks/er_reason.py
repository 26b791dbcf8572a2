"""ER-Reason: each task for which the directory has an answer file."""

from dataclasses import replace

import polars as pl

from metricval import stats
from metricval.datasets import DatasetSpec
from metricval.datasets.er_reason import ErReasonOptions
from metricval.datasets.er_reason.reasoning import PHYSICIANS
from metricval.datasets.er_reason.task import ErReasonTask
from metricval.errors import InputError
from metricval.metrics import plan_scoring, stemmed_rouge
from metricval.notes import Note
from metricval.options import TextColumns
from metricval.report.text_formatter import TextFormatter
from metricval.sections import answers as answer_sections
from metricval.stats import Answers, Bootstrap
from metricval.studies.content import ReportContent, create_bootstrap, filter_input
from metricval.tables import Table

_RUN_NAME = pl.concat_str("model", "condition", separator=", ", ignore_nulls=True).replace(
    "", "the model"
)


def analyze_dataset(spec: DatasetSpec[...], options: ErReasonOptions) -> ReportContent:
    tasks, content = _filter_tasks(spec.read(options), options)
    bootstrap = create_bootstrap(options)
    formatter = TextFormatter(confidence=options.confidence, unit="items")
    for name in dict.fromkeys(task.name for task in tasks):
        parts = [part for task in tasks if task.name == name for part in _score_summaries(task)]
        content += _analyze_task(name, parts, bootstrap, formatter)
    return content


def _filter_tasks(
    tasks: list[ErReasonTask], options: ErReasonOptions
) -> tuple[list[ErReasonTask], ReportContent]:
    """Apply `options.where`. The tasks have different conditions, so some may have no match."""
    filtered = []
    errors = []
    content = ReportContent()
    for task in tasks:
        try:
            table, task_content = filter_input(task.table, options)
        except InputError as error:
            errors.append(error)
            text = f"No row of {task.table.name} meets `where=`, so it was left out."
            content += ReportContent.from_notes(Note("task_skipped", text))
        else:
            filtered.append(replace(task, table=table))
            content += task_content
    if not filtered:
        raise errors[0]
    return filtered, content


def _score_summaries(task: ErReasonTask) -> list[ErReasonTask]:
    """Turn the summary task into one task per ROUGE variant. Other tasks are unchanged."""
    if task.name != "summaries":
        return [task]
    frame = task.table.frame
    texts = TextColumns(reference="truth", candidate="predicted")
    scores = plan_scoring(Table.from_frame(frame), [stemmed_rouge()], texts=texts).run().frame
    tasks = []
    for name, statistic in task.statistics.items():
        scored = frame.with_columns(
            truth=pl.when(pl.col("truth").str.contains(r"\S")).then(pl.lit("summary")),
            predicted=pl.when(pl.col("predicted").is_not_null()).then(scores[name]),
        )
        tasks.append(ErReasonTask(task.name, {name: statistic}, replace(task.table, frame=scored)))
    return tasks


def _analyze_task(
    name: str, parts: list[ErReasonTask], bootstrap: Bootstrap, formatter: TextFormatter
) -> ReportContent:
    estimates = []
    differences = []
    timesteps = []
    confusions = []
    notes = []
    for task in parts:
        table = task.table.with_columns(task.table.frame.select(run=_RUN_NAME).to_series())
        answers = Answers(
            table,
            truth="truth",
            predicted="predicted",
            model="run",
            item="item",
            cluster="cluster",
            levels=task.levels,
            step="part" if task.parts == "timestep" else None,
        )
        if answers.without_truth:
            text = (
                f"{name.capitalize()}: {answers.without_truth:,} items have no true answer, and "
                "were left out."
            )
            notes.append(Note("missing_truth", text))
        part_masks = answers.get_subsets("part") if task.parts else {}
        subsets = {"all": answers.steps >= 0, **part_masks} if task.parts == "group" else None
        runs = table.frame.select("run", "model", "condition").unique("run")
        for label, statistic in task.statistics.items():
            result = stats.label_agreement(answers, bootstrap, statistic=statistic, subsets=subsets)
            estimates.append(_label_runs(result, label, runs))
            result = stats.compare_models(answers, bootstrap, statistic=statistic, subsets=subsets)
            differences.append(_label_runs(result, label, runs))
            if task.parts == "timestep":
                result = stats.label_agreement(
                    answers, bootstrap, statistic=statistic, subsets=part_masks
                )
                timesteps.append(_label_runs(result, label, runs))
        if task.levels and not task.parts:
            result = stats.confusion(answers, bootstrap)
            confusions.append(
                answer_sections.describe_confusion(f"{name}_confusion", result, formatter)
            )

    result = pl.concat(estimates)
    if name == "reasoning":
        physicians = pl.col("statistic").replace_strict(PHYSICIANS, default=None)
        result = result.with_columns(physicians=physicians)
    sections = [answer_sections.describe_task(name, result, formatter), *confusions]
    if (result := pl.concat(differences).drop("model", "condition")).height:
        sections.append(
            answer_sections.describe_comparison(f"{name}_comparison", result, formatter, "run")
        )
    if timesteps:
        result = pl.concat(timesteps).rename({"subset": "timestep"}).cast({"timestep": pl.Int64})
        sections.append(answer_sections.describe_timesteps(result, formatter))
    return ReportContent(sections=tuple(sections), notes=tuple(notes))


def _label_runs(table: pl.DataFrame, statistic: str, runs: pl.DataFrame) -> pl.DataFrame:
    """Use ER-Reason's name for the statistic, and add each run's model and condition."""
    table = table.rename({"model": "run"}).with_columns(statistic=pl.lit(statistic))
    if statistic == "coherence" and "n_unanswered" in table.columns:
        # Each run has its own items.
        table = table.with_columns(n_unanswered=pl.lit(None, pl.Int64))
    joined = table.join(runs, "run", maintain_order="left")
    return joined.select("run", "model", "condition", *table.columns[1:])
