"""Detection of columns of report text, whose values must not reach the results."""

import re

from metricval.errors import UNSPACED_SCRIPT_PATTERN, is_report_text, is_sentence
from metricval.tables.table import Table, normalize_column_name

# The Chinese and Japanese names are those of a report, its findings and its impression.
_REPORT_NAME_PATTERN = re.compile(
    r"reference|candidate|findings|(\w+_)?(report|impression)(_text)?"
    r"|\w*(报告|報告|所见|所見|印象|结论|結論)"
)
_MAX_LABEL_CHARACTERS = 80
# A column of reports is evident from far fewer values.
_MAX_INSPECTED_VALUES = 2_000


def contains_report_text(table: Table, name: str) -> bool:
    """Return True if the column holds reports, however short, rather than names or identifiers.

    A long name without sentence punctuation, such as a hospital's, is not a report.
    """
    values = table.get_labels(name).drop_nulls().unique().sort()
    labels = values.gather_every(len(values) // _MAX_INSPECTED_VALUES + 1).to_list()
    if any(map(_is_long_report, labels)) or sum(map(is_sentence, labels)) * 2 >= len(labels) > 0:
        return True
    # "No acute disease" and its Chinese equivalent have the form of a name.
    return bool(_REPORT_NAME_PATTERN.fullmatch(normalize_column_name(name))) and any(
        re.search(r"[^\W\d] [^\W\d]", label) or UNSPACED_SCRIPT_PATTERN.search(label)
        for label in labels
    )


def may_reveal_reports(table: Table, name: str) -> bool:
    """Like `contains_report_text`, but stricter, for labels that row numbers can replace."""
    values = table.get_labels(name).drop_nulls().unique()
    phrases = values.filter(values.str.contains(r"[^!-~]"))
    return contains_report_text(table, name) or any(
        is_report_text(label) or (UNSPACED_SCRIPT_PATTERN.search(label) and label.isalpha())
        for label in phrases
    )


def _is_long_report(label: str) -> bool:
    if not is_report_text(label):
        return False
    if UNSPACED_SCRIPT_PATTERN.search(label):
        return True
    return len(label) > _MAX_LABEL_CHARACTERS or (label.endswith(".") and len(label.split()) > 3)
