"""The findings and the sentence templates of the synthetic chest X-ray reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    phrases: tuple[str, ...]
    """Synonymous templates, with optional `{size}` and `{side}` placeholders."""
    negations: tuple[str, ...] = ()
    sizes: tuple[str, ...] = ("mild", "moderate", "severe")
    is_significant: bool = True
    """Whether an error about it would change the patient's care."""
    prevalence: float = 0.15


_VOLUMES = ("small", "moderate", "large")

FINDINGS = (
    Finding(
        (
            "{size} cardiomegaly",
            "{size} enlargement of the cardiac silhouette",
            "{size} cardiac enlargement",
        ),
        (
            "The heart is normal in size.",
            "Heart size is within normal limits.",
            "The cardiac silhouette is not enlarged.",
        ),
        prevalence=0.3,
    ),
    Finding(
        ("a tortuous thoracic aorta", "unfolding of the thoracic aorta"),
        ("The mediastinal contours are normal.", "The mediastinum is unremarkable."),
        is_significant=False,
        prevalence=0.25,
    ),
    Finding(
        ("calcification of the aortic arch", "atherosclerotic plaque in the aortic knob"),
        is_significant=False,
        prevalence=0.2,
    ),
    Finding(
        (
            "{size} pulmonary edema",
            "{size} interstitial edema",
            "{size} vascular congestion with edema",
        ),
        ("There is no pulmonary edema.", "Pulmonary vascularity is normal."),
    ),
    Finding(
        (
            "consolidation in the {side} lower lobe",
            "a {side} lower lobe airspace opacity",
            "pneumonia at the {side} base",
        ),
        (
            "No focal consolidation is seen.",
            "There is no airspace disease.",
            "No evidence of pneumonia.",
        ),
        prevalence=0.25,
    ),
    Finding(
        (
            "{size} linear atelectasis at the {side} base",
            "{size} {side} basilar subsegmental atelectasis",
        ),
        sizes=("minimal", "mild"),
        is_significant=False,
        prevalence=0.25,
    ),
    Finding(
        ("a {size} nodule in the {side} upper lobe", "a {side} upper lobe nodule measuring {size}"),
        sizes=("9 mm", "2 cm", "3 cm"),
        prevalence=0.12,
    ),
    Finding(
        ("a calcified granuloma in the {side} lung", "an old {side} lung granuloma"),
        is_significant=False,
        prevalence=0.2,
    ),
    Finding(
        (
            "a {size} {side} pleural effusion",
            "a {size} amount of pleural fluid on the {side}",
            "a {size} effusion on the {side}",
        ),
        (
            "There is no pleural effusion.",
            "The costophrenic angles are sharp.",
            "No pleural fluid is seen.",
        ),
        _VOLUMES,
        prevalence=0.3,
    ),
    Finding(
        ("a {size} {side} pneumothorax", "a {size} pneumothorax on the {side}"),
        ("No pneumothorax.", "There is no pneumothorax.", "No pneumothorax is identified."),
        _VOLUMES,
        prevalence=0.1,
    ),
    Finding(
        (
            "a {side} central venous catheter ending in the superior vena cava",
            "a {side} central line with its tip in the SVC",
        ),
        prevalence=0.12,
    ),
    Finding(
        ("an acute fracture of the {side} sixth rib", "an acute {side} sixth rib fracture"),
        ("No acute bony abnormality.", "No displaced fracture is seen."),
        prevalence=0.08,
    ),
    Finding(
        ("{size} degenerative change in the thoracic spine", "{size} thoracic spondylosis"),
        sizes=("mild", "moderate"),
        is_significant=False,
        prevalence=0.3,
    ),
    Finding(
        (
            "{size} elevation of the {side} hemidiaphragm",
            "{size} eventration of the {side} hemidiaphragm",
        ),
        sizes=("slight", "mild"),
        is_significant=False,
        prevalence=0.12,
    ),
)

ASSERTION_TEMPLATES = ("There is {}", "{} is present", "{} is seen", "The film shows {}", "{}")
HEDGE_TEMPLATES = ("There may be {}", "{} is possible", "{} cannot be excluded")
COMPARISON_SUFFIXES = (", unchanged from the prior study", ", stable since the previous exam")
INDICATIONS = ("Cough and fever.", "Chest pain.", "Shortness of breath.", "Preoperative.", "", "")
