"""The comparison of the other sections' estimates with reference libraries."""

from collections.abc import Iterable
from importlib.metadata import version

from metricval.report.section import Section
from metricval.report.text_formatter import join_words
from metricval.stats import Sample
from metricval.stats.cross_check import cross_check


def build_cross_check_section(sample: Sample, sections: Iterable[Section]) -> Section:
    """Check the tables of `sections`, which were computed from `sample`."""
    table = cross_check(sample, {section.name: section.table for section in sections})
    checked = table.drop_nulls("matches")
    mismatches = checked.filter(matches=False)
    libraries = join_words(f"{name} {version(name)}" for name in sorted(set(checked["library"])))
    finding = "The cross-check found no value that the reference libraries can recompute."
    method = ""
    if checked.height:
        finding = (
            f"{checked.height - mismatches.height:,} of {checked.height:,} recomputed values "
            f"matched {libraries}."
        )
        tables = join_words(checked["table"].unique(maintain_order=True))
        method = f"Point estimates were cross-checked in the tables {tables}: {finding}"
    if unchecked_count := table.height - checked.height:
        finding += f" {unchecked_count:,} more could not be recomputed."
    warnings: tuple[str, ...] = ()
    if mismatches.height:
        names = join_words(mismatches["table"].unique(maintain_order=True))
        warning = (
            f"The cross-check failed for {names}. Do not publish these results: the table "
            "cross_check has the values that differ."
        )
        warnings = (warning,)
    caption = (
        "Each estimate and its recomputed reference value. Intervals and unadjusted p-values are "
        "not recomputed."
    )
    return Section(
        "cross_check",
        "Cross-check with reference libraries",
        table.sort("matches", maintain_order=True, nulls_last=True),
        caption,
        finding,
        method,
        warnings=warnings,
        is_primary=True,
    )
