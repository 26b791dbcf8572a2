"""Agreement within each stratum, and the differences between strata in a score's response."""

from collections.abc import Iterator

import polars as pl

from metricval import stats
from metricval.report.section import Plot, Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.sections.correlation import list_methods
from metricval.sections.findings import list_claims, select_primary_rows
from metricval.sections.secondary_findings import STRICT_TEST
from metricval.sections.spec import SectionSpec, Tables
from metricval.stats import Bootstrap, Sample

_MAX_NAMED_PAIRS = 3


def compute_tables(sample: Sample, bootstrap: Bootstrap) -> Tables:
    return {
        "strata": stats.stratify(sample, bootstrap, method=list_methods(sample)),
        "strata_comparison": stats.compare_strata(sample, bootstrap),
    }


def _format_pairs(rows: pl.DataFrame) -> str:
    """Name the pairs of strata, unless the metrics have different pairs or there are many."""
    pairs = rows.select("stratum", "other").unique(maintain_order=True).rows()
    if len(pairs) > _MAX_NAMED_PAIRS or rows.height < len(pairs) * rows["metric"].n_unique():
        return "some of the strata"
    return ", and between ".join(map(join_words, pairs))


def describe_tables(tables: Tables, formatter: TextFormatter) -> Iterator[Section]:
    table = tables["strata"]
    differences = tables["strata_comparison"]
    rows = select_primary_rows(differences) if differences.height else differences
    significant = STRICT_TEST.select_rows(rows, formatter)
    finding = "The strata are too few or too small to compare."
    if rows["p_value"].count():
        response = f"response to {formatter.format_target(rows['target'][0])}"
        finding = f"No metric's {response} differed significantly between strata"
        if significant.height:
            names = formatter.format_metrics(significant)
            finding = f"For {names}, the {response} differed between {_format_pairs(significant)}"
        finding += f" ({STRICT_TEST.format_criterion(rows, formatter)})."
    subject = "Correlation within each stratum, beside its human SD and slope"
    plot_caption = formatter.format_caption(table, "Spearman correlation within each stratum")
    row_filter = {"target": table["target"][0], "statistic": "spearman"}
    options = {"label": "Spearman correlation", "panels": "stratum", "only": row_filter}
    yield Section(
        "strata",
        "Does it hold everywhere?",
        table,
        formatter.format_caption(table, subject),
        f"{finding} Correlations and linear slopes depend on a stratum's distribution of ratings, "
        "so they can differ although the response is the same.",
        method="Strata were compared by regressing the standardised score on a common curve in the "
        "count t of errors, or of levels below the best rating (t, log(1 + t) and 1 / (1 + t)), "
        "the stratum, and its interaction with log(1 + t), which was tested by the cluster "
        "jackknife [@mackinnon2023].",
        plots=(Plot("strata", "forest", plot_caption, options),),
        claims=list_claims("strata_differ", significant),
    )
    title = "Differences between strata"
    subject = (
        "Difference between two strata in the score decrease, in standard deviations per unit of "
        "log(1 + t), where t is the count of errors or of levels below the best rating"
    )
    direction = "Positive values mean a steeper response in the first stratum."
    caption = formatter.format_caption(differences, subject, direction)
    yield Section("strata_comparison", title, differences, caption, is_detail=True)


SPEC = SectionSpec("strata", compute_tables, describe_tables, lambda sample: sample.strata)
