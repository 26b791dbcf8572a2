"""The comparison with published values, and the analyses specific to RadEvalX."""

import polars as pl

from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter


def describe_reproduction(table: pl.DataFrame, is_synthetic: bool) -> Section:
    matches = table["matches"].drop_nulls()
    count = f"{matches.sum()} of {len(matches)}"
    finding = f"{count} published values are reproduced, to the places published."
    if is_synthetic:
        finding = "These data are synthetic, so the published values are not expected to match."
    title = "Beside the published values"
    caption = "Each quantity recomputed in the source's own sign, beside its reference value."
    return Section("reproduction", title, table, caption, finding, is_primary=True)


def describe_radcliq_parts(table: pl.DataFrame, formatter: TextFormatter) -> Section:
    subject = "RadCliQ's Spearman correlation less that of each of its parts"
    caption = formatter.format_caption(table, subject, "Positive values favour RadCliQ.")
    finding = (
        "The stored RadCliQ is the 2022 model, of BLEU-2 and RadGraph. Version 1, which adds "
        "BERTScore and CheXbert, was recomputed from the stored columns."
    )
    return Section("radcliq_parts", "Does RadCliQ add to its parts?", table, caption, finding)


def describe_without_perfect(
    table: pl.DataFrame, perfect_count: int, formatter: TextFormatter
) -> Section:
    subject = "Spearman correlation without the pairs whose BLEU-4 is 1"
    caption = formatter.format_caption(table, subject)
    finding = (
        f"{perfect_count} of the rated pairs have a BLEU-4 of 1. The other tables keep them, and "
        "this one leaves them out."
        if perfect_count
        else "No rated pair has a BLEU-4 of 1, so the results are the same with and without such "
        "pairs."
    )
    return Section("without_perfect", "Without the perfect pairs", table, caption, finding)
