"""Error categories, severity levels and the classes of injected edit."""

# RadEvalX's categories, of which ReXVal has the first six.
ERROR_CATEGORIES = (
    "false_finding",
    "omitted_finding",
    "wrong_location",
    "wrong_severity",
    "spurious_comparison",
    "omitted_comparison",
    "spurious_uncertainty",
    "omitted_uncertainty",
)
SIGNIFICANCE_LEVELS = ("significant", "insignificant")
# ReFiSco's scores 0 to 4.
SEVERITY_LEVELS = ("no error", "not actionable", "actionable nonurgent", "urgent", "emergent")

# The first three groups are ReXErr's (Rao et al., 2025). The fourth holds RadEvalX's commonest
# errors, which ReXErr lacks.
EDIT_CLASS_GROUPS: dict[str, str] = {
    "add_device": "addition",
    "false_finding": "addition",
    "false_negation": "addition",
    "device_name": "context",
    "device_position": "context",
    "severity": "context",
    "location": "context",
    "measurement": "context",
    "repetition": "linguistic",
    "contradiction": "linguistic",
    "homophone": "linguistic",
    "typo": "linguistic",
    "omission": "radevalx",
    "comparison": "radevalx",
    "uncertainty": "radevalx",
    "paraphrase": "control",
    "reorder": "control",
}

HARMLESS_CLASSES: frozenset[str] = frozenset(
    {"typo", "repetition", "homophone", "paraphrase", "reorder"}
)

# The tag that a report needs for each context class.
CONTEXT_CLASS_TAGS: dict[str, str] = {
    "device_name": "device",
    "device_position": "device",
    "severity": "severity",
    "location": "location",
    "measurement": "measurement",
}
