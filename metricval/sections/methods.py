"""The parts of a methods paragraph that every study shares."""

import re
from collections.abc import Mapping, Sequence

from metricval.options import ResamplingOptions
from metricval.registry import find_metric_output
from metricval.report.citations import format_citation
from metricval.report.section import Section
from metricval.report.text_formatter import TextFormatter, join_words
from metricval.stats import Sample
from metricval.version import __version__


def describe_metrics(
    metrics: Sequence[str],
    signatures: Mapping[str, str],
    builtins: Mapping[str, str],
    formatter: TextFormatter,
) -> str:
    """Name the computed metrics with their citations and signatures, and then the stored ones."""
    computed = [
        f"{formatter.format_metric(name)}{_format_metric_citation(builtins.get(name, ''))} "
        f"({_format_signature(signatures[name])})"
        for name in metrics
        if name in signatures
    ]
    stored = [formatter.format_metric(name) for name in metrics if name not in signatures]
    sentences = [f"We computed {join_words(computed)}."] if computed else []
    sentences += [f"Scores for {join_words(stored)} were taken as given."] if stored else []
    return " ".join(sentences)


def _format_signature(signature: str) -> str:
    """Return a signature as prose, without the name and version that the paragraph also gives."""
    text = re.sub(r"\|(version:none|metricval:[^|)]*)|variant:", "", signature.partition("|")[2])
    return re.sub(r"(?<=\w):(?=\S)", " ", text.replace("|", "; "))


def _format_metric_citation(builtin: str) -> str:
    output = find_metric_output(builtin)
    return f" {format_citation(*output.citations)}" if output and output.citations else ""


def _describe_bootstrap(options: ResamplingOptions) -> str:
    level = TextFormatter(confidence=options.confidence).confidence_label
    return (
        f"Unless stated otherwise, {level} confidence intervals and two-sided p-values come from "
        f"a cluster bootstrap with {options.resamples:,} resamples (seed {options.seed}), by the "
        "expanded percentile method [@hesterberg2015]."
    )


def build_methods_text(
    opening: Sequence[str], sections: Sequence[Section], resampling: ResamplingOptions | None
) -> str:
    """Join a paragraph on the main analysis and one on the further analyses."""
    # The methods of the primary findings come first, so that an author can delete the others.
    primary = (
        section for section in sections if section.is_primary or section.name == "comparison"
    )
    main = [*opening, *(section.method for section in primary)]
    if resampling:
        main.append(_describe_bootstrap(resampling))
    main.append(f"The analysis used metricval {__version__}.")
    further = [section.method for section in sections if section.method not in main]
    paragraphs = (" ".join(filter(None, dict.fromkeys(part))) for part in (main, further))
    return "\n\n".join(filter(None, paragraphs))


def describe_sample(sample: Sample, formatter: TextFormatter) -> str:
    """Return the sentences on the sample's size and on its human column."""
    cluster_count = len(sample.clusters.names)
    cluster_clause = f" in {cluster_count:,} clusters" if cluster_count < len(sample) else ""
    raters = sample.ratings.raters
    rater_clause = f", judged by {len(raters.names)} raters" if raters else ""
    direction = "where more is worse" if sample.counts_errors else "where more is better"
    judgement = f"{formatter.format_target(sample.targets[0])}, {direction}"
    if sample.has_both_counts:
        judgement = "counts of significant and insignificant errors"
    return (
        f"The sample held {len(sample):,} report pairs{cluster_clause}{rater_clause}. The human "
        f"judgement was {judgement}."
    )
