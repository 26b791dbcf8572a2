"""Match each metric that predicts an error count with a human count."""

import re

from metricval.data.sample import SampleData
from metricval.errors import InputError, format_value_list
from metricval.metrics import OutputSpec
from metricval.metrics.catalog import list_builtin_outputs
from metricval.notes import Note
from metricval.studies.content import ReportContent
from metricval.studies.metric_scores import OrientedScores
from metricval.taxonomy import SIGNIFICANCE_LEVELS

_STOP_WORDS = {"error", "errors", "count", "counts", "n", "num", "predicted", "clinically"}


def match_count_targets(
    sample: SampleData, scores: OrientedScores
) -> tuple[dict[str, str], ReportContent]:
    """Use the stated target, or else the metric's name. The notes list each match by name."""
    if not sample.counts_errors or sample.levels:
        return {}, ReportContent()
    targets = {}
    notes = []
    for metric, target in scores.predicts.items():
        if target and target not in sample.human:
            raise InputError(
                f'`predicts=`: "{target}" is not one of the human counts, '
                f"{format_value_list(sample.human, 20)}."
            )
        if not target:
            target = _match_by_name(sample, scores, metric)
            match = f'"{target}"' if target else "no human count"
            text = (
                f'By its name, "{metric}" was compared with {match}. To choose, give '
                f'`predicts="{metric}=COLUMN"`.'
            )
            notes.append(Note("count_target", text))
        if target:
            targets[metric] = target
    return targets, ReportContent.from_notes(*notes)


def _match_by_name(sample: SampleData, scores: OrientedScores, metric: str) -> str | None:
    for output in list_builtin_outputs():
        if output.categories and output.name == metric:
            return _match_declared_category(sample, output)
    signatures = scores.content.signatures
    signature = signatures.get(metric, "")
    sibling_count = sum(signatures.get(name) == signature for name in scores.predicts)
    tokens = _tokenize_name(metric)
    if sibling_count > 1:
        tokens -= _tokenize_name(signature.partition("|")[0])
    levels = tokens.intersection(SIGNIFICANCE_LEVELS)
    for category in sample.categories:
        category_tokens = _tokenize_name(category)
        if set() < category_tokens <= tokens and levels <= category_tokens | {"significant"}:
            return category
    # One of a metric's several counts may be of a category that the raters did not count.
    if sibling_count > 1 and not tokens <= {*SIGNIFICANCE_LEVELS, "total"}:
        return None
    if not levels:
        return sample.targets[-1]
    if "insignificant" in levels:
        return sample.targets[1] if sample.has_both_counts else None
    return sample.targets[0]


def _match_declared_category(sample: SampleData, output: OutputSpec) -> str | None:
    """Return the raters' column for `output`, unless the data show it to count both levels."""
    category = output.find_category(sample.categories)
    if not category or _tokenize_name(category).intersection(SIGNIFICANCE_LEVELS):
        return category
    # Counts are negated in `human`.
    exceeds_significant = sample.human[category] < sample.human[sample.targets[0]]
    return None if exceeds_significant.any() else category


def _tokenize_name(name: str) -> set[str]:
    text = " ".join(re.findall(r"[^\W_]+", name.casefold()))
    text = re.sub(r"\b(in|non ?|not )sig(nificant)?\b", "insignificant", text)
    return set(re.sub(r"\bsig\b", "significant", text).split()) - _STOP_WORDS
