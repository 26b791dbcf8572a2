"""The rating protocols: the columns that a rater fills in, and their instructions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from metricval.taxonomy import ERROR_CATEGORIES, SEVERITY_LEVELS, SIGNIFICANCE_LEVELS

# Column headings. They are a released format: returned workbooks are read by heading.
ITEM = "Item"
REFERENCE = "Reference report"
CANDIDATE = "Candidate report"
DONE = "Done"
COMMENT = "Comment"
# The column of `RatingKey.pairs` that is shown under each heading.
TEXT_COLUMNS = {REFERENCE: "reference", CANDIDATE: "candidate"}
MAX_ERROR_COUNT = 50
DEFAULT_TITLE = "Rating of radiology reports"
# Columns that `collect` writes, besides the protocol's.
COLLECTED_COLUMNS = ("reference", "candidate", "total", "rater", "item", "comment", "sampling")


@dataclass(frozen=True)
class Protocol:
    task: str
    entries: Mapping[str, str]
    """The workbook heading for each column of the collected table."""
    definitions: Mapping[str, Mapping[str, str]]
    choices: tuple[str, ...] = ()
    """The label of each level, starting at 0. If there are none, an entry is a count."""
    totals: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each column of the collected table that is a sum, the entries that it adds."""
    title: str = DEFAULT_TITLE

    @property
    def targets(self) -> list[str]:
        """The columns of the collected table on which raters are compared."""
        return list(self.totals or self.entries)


_CATEGORY_DEFINITIONS = (
    "The candidate reports a finding that the reference does not.",
    "The candidate leaves out a finding that the reference reports.",
    "The candidate has the finding, but in another place or on another side.",
    "The candidate has the finding, but with another severity or size.",
    "The candidate compares with an earlier study where the reference does not.",
    "The candidate leaves out a comparison with an earlier study that the reference makes.",
    "The candidate expresses doubt where the reference is certain.",
    "The candidate is certain where the reference expresses doubt.",
)
_SEVERITY_DEFINITIONS = (
    "The candidate has no error.",
    "It has an error, but one that would not change what anybody does.",
    "An error would change the patient's care, and could wait for routine review.",
    "An error would change the patient's care, and needs correcting within hours.",
    "An error could harm the patient at once, and needs correcting immediately.",
)
_SEVERITY_CHOICES = tuple(f"{score} {name}" for score, name in enumerate(SEVERITY_LEVELS))

PROTOCOLS = {
    # The eight categories and two levels of significance are RadEvalX's.
    "counts": Protocol(
        "Take the reference as correct, and count the candidate's errors in each category. Count "
        "each error once, as significant or as insignificant. Leave a cell empty where there is "
        "none.",
        {
            f"{level}_{name}": f"{level.capitalize()}\n{name.replace('_', ' ')}"
            for level in SIGNIFICANCE_LEVELS
            for name in ERROR_CATEGORIES
        },
        {
            "Significance": {
                "Significant": "The error could change the diagnosis or the patient's care.",
                "Insignificant": (
                    "It could not. Other words for the same thing are no error at all."
                ),
            },
            "Categories": {
                name.replace("_", " ").capitalize(): text
                for name, text in zip(ERROR_CATEGORIES, _CATEGORY_DEFINITIONS, strict=True)
            },
        },
        totals={
            level: tuple(f"{level}_{name}" for name in ERROR_CATEGORIES)
            for level in SIGNIFICANCE_LEVELS
        },
    ),
    # The five levels are ReFiSco's.
    "severity": Protocol(
        "Take the reference as correct, and choose the level of the candidate's worst error. "
        "Other words for the same thing are no error.",
        {"severity": "Severity"},
        {"Levels": dict(zip(_SEVERITY_CHOICES, _SEVERITY_DEFINITIONS, strict=True))},
        _SEVERITY_CHOICES,
    ),
}
