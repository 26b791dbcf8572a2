"""The sample size of a planned rating study."""

import polars as pl

from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter


def describe_plan(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    sentences = []
    for row in table.iter_rows(named=True):
        studies = f" of {row['n_clusters']:,} studies" if row["n_clusters"] < row["n"] else ""
        goal = f"{row['wanted']:.0%} power to tell the two metrics apart"
        if row["goal"] == "width":
            goal = f"a {formatter.confidence_label} interval {row['wanted']:g} wide"
        sentences.append(f"Have {row['n']:,} reports{studies} rated for {goal}.")
    return Section(
        "plan",
        "How many reports?",
        table,
        "The fewest rated reports (n) and studies (clusters) that reach each goal, and what to "
        "expect of them.",
        " ".join(sentences),
        method="The sample size follows the variance of Spearman's correlation by Bonett and "
        "Wright [@bonett2000], multiplied by the design effect of any clusters.",
        is_primary=True,
    )


def describe_plan_curve(
    table: pl.DataFrame, sample_sizes: pl.DataFrame, formatter: TextFormatter
) -> Section:
    caption = (
        f"Expected full width of the {formatter.confidence_label} interval of Spearman's "
        "correlation, and the power of any comparison, against the number of rated reports."
    )
    options = {"needed": dict(sample_sizes.select("goal", "n").rows())}
    plots = (Plot("plan", "plan", f"{caption} The dotted line marks the n needed.", options),)
    return Section("plan_curve", "Width against n", table, caption, plots=plots)
