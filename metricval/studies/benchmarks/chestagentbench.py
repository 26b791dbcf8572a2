"""ChestAgentBench: each model's accuracy, beside baselines that need no model."""

import polars as pl

from metricval import stats
from metricval.data.arrays import Mask
from metricval.datasets import DatasetSpec
from metricval.datasets.chestagentbench import ChestAgentBenchOptions, reader
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter
from metricval.sections.answers import (
    build_table_section,
    describe_accuracy,
    describe_comparison,
    describe_confusion,
)
from metricval.stats import Answers, Bootstrap
from metricval.stats.labels import find_best_constant
from metricval.studies.content import ReportContent, create_bootstrap, filter_input
from metricval.tables import Table


def analyze_dataset(spec: DatasetSpec[...], options: ChestAgentBenchOptions) -> ReportContent:
    questions: reader.Questions = spec.read(options)
    table, content = filter_input(questions.table, options)
    bootstrap = create_bootstrap(options)
    formatter = TextFormatter(confidence=options.confidence, unit="questions")
    answers = _build_answers(table, questions.models)
    subsets = _build_subsets(answers)
    constants = find_best_constant(answers, subsets).rename({"label": "constant_letter"})
    accuracy = stats.label_agreement(answers, bootstrap, subsets=subsets).drop("statistic")
    sections = [
        describe_accuracy(accuracy.join(constants, "subset", maintain_order="left"), formatter)
    ]
    if len(questions.models) > 1:
        differences = stats.compare_models(answers, bootstrap, subsets=subsets)
        sections.append(describe_comparison("accuracy_comparison", differences, formatter))
    letter = constants["constant_letter"][0]
    sections += _compare_with_baselines(table, questions.models, letter, bootstrap, formatter)
    sections += _analyze_letters_and_images(answers, bootstrap, formatter)
    return content + ReportContent.from_sections(*sections)


def _build_answers(table: Table, models: dict[str, str]) -> Answers:
    return Answers(
        table, truth="answer", predicted=models, cluster="case_id", levels=reader.LETTERS
    )


def _build_subsets(answers: Answers) -> dict[str, Mask]:
    frame = answers.items.frame
    image_counts = frame["n_images"].to_numpy()
    subsets = {"all": image_counts >= 0}
    for category in frame["categories"].explode().drop_nulls().unique().sort():
        subsets[category] = frame["categories"].list.contains(category).to_numpy()
    subsets |= {
        f"type: {name}" if name in subsets else name: row_mask
        for name, row_mask in answers.get_subsets("type").items()
    }
    subsets["no image"] = image_counts == 0
    subsets["single image"] = image_counts == 1
    subsets["several images"] = image_counts > 1
    return {name: row_mask for name, row_mask in subsets.items() if row_mask.any()}


def _compare_with_baselines(
    table: Table,
    models: dict[str, str],
    letter: str,
    bootstrap: Bootstrap,
    formatter: TextFormatter,
) -> list[Section]:
    baselines = {f"(always {letter})": "constant", reader.LONGEST: reader.LONGEST}
    table = table.with_columns(pl.repeat(letter, len(table), eager=True).alias("constant"))
    answers = _build_answers(table, models | baselines)
    accuracy = stats.label_agreement(answers, bootstrap, statistic="accuracy,balanced_accuracy")
    differences = stats.compare_models(answers, bootstrap).filter(
        pl.col("model").is_in(list(models)), pl.col("other").is_in(list(baselines))
    )
    return [
        build_table_section("baselines", "Beside the baselines", accuracy, formatter),
        describe_comparison("baseline_comparison", differences, formatter),
    ]


def _analyze_letters_and_images(
    answers: Answers, bootstrap: Bootstrap, formatter: TextFormatter
) -> list[Section]:
    letters = answers.get_subsets("answer")
    by_letter = stats.label_agreement(answers, bootstrap, subsets=letters)
    by_images = stats.label_agreement(answers, bootstrap, subsets=answers.get_subsets("n_images"))
    true_shares = {letter: row_mask.mean() for letter, row_mask in letters.items()}
    shares = stats.confusion(answers, bootstrap, by_truth=False).drop("truth")
    shares = shares.with_columns(
        true_share=pl.col("predicted").replace_strict(true_shares, default=None)
    )
    return [
        build_table_section("accuracy_by_letter", "Accuracy by true letter", by_letter, formatter),
        describe_confusion("confusion", stats.confusion(answers, bootstrap), formatter),
        build_table_section(
            "letter_bias", "Share of answers that give each letter", shares, formatter, ""
        ),
        build_table_section(
            "accuracy_by_images", "Accuracy by number of images", by_images, formatter
        ),
    ]
