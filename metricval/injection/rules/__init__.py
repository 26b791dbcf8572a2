"""One rule for each edit class.

A rule yields, in random order, the edits to a report for which its class is the correct label. It
yields nothing if the class does not apply.
"""

from collections.abc import Callable, Iterator

from numpy.random import Generator

from metricval.injection.edits import Edit
from metricval.injection.parsed_report import ParsedReport
from metricval.injection.rules import attributes, devices, findings, framing, harmless

RULES: dict[str, Callable[[ParsedReport, Generator], Iterator[Edit]]] = {
    "add_device": devices.add_device,
    "false_finding": findings.add_false_finding,
    "false_negation": findings.negate_finding,
    "device_name": devices.rename_device,
    "device_position": devices.move_device,
    "severity": attributes.swap_severity,
    "location": attributes.swap_location,
    "measurement": attributes.scale_measurement,
    "repetition": harmless.repeat_sentence,
    "contradiction": findings.add_contradiction,
    "homophone": harmless.substitute_homophone,
    "typo": harmless.insert_typo,
    "omission": findings.remove_finding,
    "comparison": framing.edit_comparison,
    "uncertainty": framing.edit_uncertainty,
    "paraphrase": harmless.substitute_paraphrase,
    "reorder": harmless.reorder_sentences,
}
