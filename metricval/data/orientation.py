"""Resolution of each metric's direction."""

from collections.abc import Sequence

from metricval.errors import InputError, suggest_name
from metricval.tables.table import normalize_column_name


def find_lower_is_better(
    metrics: Sequence[str], lower_is_better: Sequence[str], higher_is_better: Sequence[str]
) -> tuple[str, ...]:
    """Return the metrics to negate. Tools disagree on RadCliQ's sign, so it must be declared."""

    def resolve_metrics(names: Sequence[str], option: str) -> set[str]:
        resolved = set()
        for name in names:
            normalized = normalize_column_name(name)
            matches = [metric for metric in metrics if normalize_column_name(metric) == normalized]
            if not matches:
                raise InputError(
                    f'`{option}=` names "{name}", which is not among the metrics. '
                    f"{suggest_name(name, metrics)}"
                )
            resolved.update([name] if name in metrics else matches)
        return resolved

    lower = resolve_metrics(lower_is_better, "lower_is_better")
    higher = resolve_metrics(higher_is_better, "higher_is_better")
    for metric in metrics:
        if metric in lower and metric in higher:
            raise InputError(f'"{metric}" is declared both lower-is-better and higher-is-better.')
        is_ambiguous = "radcliq" in metric.lower() and not metric.lower().startswith("neg_")
        if is_ambiguous and metric not in lower | higher:
            raise InputError(
                f'Tools disagree on the sign of RadCliQ, so declare the direction of "{metric}": '
                f'`lower_is_better="{metric}"` if it is raw RadCliQ, which predicts errors, or '
                f'`higher_is_better="{metric}"` if it was negated.'
            )
    return tuple(metric for metric in metrics if metric in lower)
