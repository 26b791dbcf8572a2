"""An example of an external metric, such as a judge that runs in a separate environment.

Usage: python score_elsewhere.py PAIRS.csv SCORES.csv
"""

import csv
import re
import sys
from pathlib import Path

FINDING_PATTERN = (
    r"cardiomegaly|edema|consolidation|opacity|pneumonia|nodule|effusion|pneumothorax|fracture"
)


def extract_findings(report: str) -> set[str]:
    """Return the findings that `report` names in sentences without the word "no"."""
    sentences = report.lower().split(".")
    affirmed = [sentence for sentence in sentences if not re.search(r"\bno\b", sentence)]
    return set(re.findall(FINDING_PATTERN, " ".join(affirmed)))


with (
    Path(sys.argv[1]).open(encoding="utf-8", newline="") as pairs_file,
    Path(sys.argv[2]).open("w", encoding="utf-8", newline="") as scores_file,
):
    writer = csv.writer(scores_file)
    writer.writerow(["pair_id", "keyword_errors"])
    for pair in csv.DictReader(pairs_file):
        mismatches = extract_findings(pair["reference"]) ^ extract_findings(pair["candidate"])
        writer.writerow([pair["pair_id"], len(mismatches)])
