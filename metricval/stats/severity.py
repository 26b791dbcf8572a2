"""The severity of each source's errors, and the edits with which raters corrected them.

`annotations` is a frame with one row per annotation, as ReFiSco's reader returns it.
"""

from itertools import combinations

import numpy as np
import polars as pl
from scipy.special import chdtrc

from metricval.data.arrays import Codes, Floats, round_significant_digits
from metricval.data.groups import factorize_columns
from metricval.stats.bootstrap import Bootstrap
from metricval.stats.distribution import check_support
from metricval.stats.estimates import estimate_mean, estimate_proportion
from metricval.stats.intervals import Row, tidy
from metricval.stats.kernels.moments import build_ratio
from metricval.stats.ordinal import COEFFICIENT_SCHEMA, fit_model, summarize_coefficients
from metricval.stats.sample import Sample

SCORES = {"mes": "MES", "aes": "AES", "aes_all_lines": "AES over all lines"}
_PER_LINE_EDITS = ("deletions", "comparison_deletions", "substitutions")
_PER_REPORT_EDITS = ("insertions", "edited_scored_0", "scored_not_edited")


def _partition_by_source(annotations: pl.DataFrame) -> list[tuple[str, pl.DataFrame, Codes]]:
    """Return each source's name, annotations and cluster codes."""
    frames = annotations.sort("source", "id", "annotator").partition_by("source")
    return [(frame["source"][0], frame, factorize_columns(frame["id"])) for frame in frames]


def _to_floats(column: pl.Series) -> Floats:
    return column.cast(pl.Float64).to_numpy()


def estimate_severity(annotations: pl.DataFrame, bootstrap: Bootstrap) -> pl.DataFrame:
    """Estimate each source's mean of each score, and its cumulative proportion at each level."""
    rows = []
    for source, frame, clusters in _partition_by_source(annotations):
        for column, name in SCORES.items():
            keys = {"source": source, "score": name}
            values = round_significant_digits(_to_floats(frame[column]))
            row = estimate_mean(values, clusters, bootstrap)
            rows.append(keys | row | {"quantity": f"mean {name}"})
            for level in range(4):
                indicators = np.where(np.isnan(values), np.nan, values <= level)
                row = estimate_proportion(indicators, clusters, bootstrap)
                rows.append(keys | row | {"quantity": f"{name} at most {level}", "level": level})
    return tidy(rows, ("source", "quantity"), {"score": pl.String, "level": pl.Int64})


def count_sources(annotations: pl.DataFrame, drawn: dict[str, float]) -> pl.DataFrame:
    """Return each source's proportion, and a chi-square test against the probabilities `drawn`."""
    counts = dict(annotations["source"].value_counts().sort("source").rows())
    n = annotations.height
    rows: list[Row] = [
        {"source": name, "estimate": count / n, "annotations": count, "expected": drawn.get(name)}
        for name, count in counts.items()
    ]
    test: Row = {"source": "(chi-square)", "note": "the sources differ from the published design"}
    if set(counts) == set(drawn) and np.isclose(sum(drawn.values()), 1):
        expected = {name: n * drawn[name] for name in counts}
        chi_square = sum((counts[name] - expected[name]) ** 2 / expected[name] for name in counts)
        test |= {"estimate": chi_square, "p_value": chdtrc(len(rows) - 1, chi_square), "note": None}
    rows = [row | {"n": n, "n_clusters": annotations["id"].n_unique()} for row in (*rows, test)]
    return tidy(rows, ["source"], {"annotations": pl.Int64, "expected": pl.Float64})


def compare_paired_sources(
    annotations: pl.DataFrame, bootstrap: Bootstrap, *, order: list[str]
) -> pl.DataFrame:
    """Estimate the proportion of shared studies in which `source` is no worse than `other`."""
    groups = annotations.sort("id", "annotator").group_by("id", "source", maintain_order=True)
    means = groups.agg(pl.mean(*SCORES))
    rows = []
    for source, other in combinations(order, 2):
        joined = means.filter(source=source).join(means.filter(source=other), "id").sort("id")
        for column, name in SCORES.items():
            left = round_significant_digits(_to_floats(joined[column]))
            right = round_significant_digits(_to_floats(joined[f"{column}_right"]))
            is_no_worse = np.where(np.isnan(left + right), np.nan, left <= right)
            row = estimate_proportion(is_no_worse, np.arange(joined.height), bootstrap)
            outcomes = {"better": left < right, "tied": left == right, "worse": left > right}
            row |= {outcome: mask.sum() for outcome, mask in outcomes.items()}
            rows.append(row | {"source": source, "other": other, "score": name})
    extras = dict.fromkeys(("better", "tied", "worse"), pl.Int64)
    return tidy(rows, ("source", "other", "score"), extras)


def estimate_edit_profile(annotations: pl.DataFrame, bootstrap: Bootstrap) -> pl.DataFrame:
    """Estimate deletions and substitutions per original line, and the other edits per report."""
    rows = []
    for source, frame, clusters in _partition_by_source(annotations):
        denominators = {"line": _to_floats(frame["lines"]), "report": np.ones(frame.height)}
        for edit in (*_PER_LINE_EDITS, *_PER_REPORT_EDITS):
            counts = _to_floats(frame[edit])
            unit = "line" if edit in _PER_LINE_EDITS else "report"
            rates = bootstrap.resample(build_ratio(counts, denominators[unit]), clusters)
            row = {"source": source, "edit": edit, "per": unit, "count": int(counts.sum())}
            rows.append(row | check_support(clusters).with_values(rates).summarize(bootstrap, None))
    return tidy(rows, ("source", "edit", "per"), {"count": pl.Int64})


def estimate_stratum_effect(
    sample: Sample, bootstrap: Bootstrap, *, baseline: str | None = None
) -> pl.DataFrame:
    """Estimate each stratum's log odds ratio against `baseline`, then with each rater omitted."""
    strata = sample.strata
    raters = sample.ratings.raters
    rows = []
    if strata is not None and raters is not None:
        baseline = baseline if baseline in strata.names else strata.names[0]
        codes = strata.codes[sample.ratings.pairs]
        effects = {
            f"{name} against {baseline}": (codes == code) * 1.0
            for code, name in enumerate(strata.names)
            if name != baseline
        }
        rows += summarize_coefficients(fit_model(sample, effects, None), bootstrap.alpha)
        for code, name in enumerate(raters.names):
            model = fit_model(sample, effects, raters.codes != code)
            coefficients = summarize_coefficients(model, bootstrap.alpha)
            rows += [row | {"without": name} for row in coefficients[: len(effects)]]
    return tidy(rows, ("term", "without"), COEFFICIENT_SCHEMA)
