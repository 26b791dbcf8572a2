"""Rebuild the gallery and its page. All its data are synthetic, and each figure says so."""

from pathlib import Path
from tempfile import TemporaryDirectory

import metricval as mv

GALLERY_DIRECTORY = Path(__file__).parent

with TemporaryDirectory() as temporary_directory:
    demo = mv.studies.demo()
    refisco = mv.studies.refisco(mv.datasets.stand_in("refisco", temporary_directory))
sensitivity = mv.studies.sensitivity(
    mv.datasets.demo().unique("study_id", keep="first"), "bleu2,bleu4,rouge_l", text="reference"
)

paragraphs = ["# Gallery", "`make figures` rebuilds these."]
for command, report, names in (
    ("demo", demo, ["correlation", "separation", "scores", "roc"]),
    ("refisco", refisco, ["severity", "level_probabilities"]),
    ("sensitivity", sensitivity, ["dose_by_kind", "sensitivity"]),
):
    paragraphs.append(f"## `metricval {command}`")
    for name in names:
        report.figures[name].savefig(GALLERY_DIRECTORY / f"{name}.png", dpi=130)
        paragraphs += [f"![{name}]({name}.png)", report.captions[name]]
(GALLERY_DIRECTORY / "README.md").write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
