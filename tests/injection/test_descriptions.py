"""Errors in the description of a finding or a device have the correct label."""

import pytest

EXPECTED_EDITS = [
    ("severity", "Mild cardiomegaly.", {"Moderate cardiomegaly.", "Severe cardiomegaly."}),
    (
        "severity",
        "Small effusion, no large pneumothorax.",
        {"Large effusion, no large pneumothorax."},
    ),
    ("severity", "An extensive opacity.", {"A mild opacity.", "A minimal opacity."}),
    (
        "severity",
        "The heart is slightly enlarged.",
        {"The heart is markedly enlarged.", "The heart is severely enlarged."},
    ),
    (
        "location",
        "Left effusion blunts the left angle.",
        {"Right effusion blunts the right angle."},
    ),
    ("location", "LEFT-SIDED PNEUMOTHORAX.", {"RIGHT-SIDED PNEUMOTHORAX."}),
    ("location", "There is a basilar opacity.", {"There is an apical opacity."}),
    ("location", "No edema, but a left effusion.", {"No edema, but a right effusion."}),
    ("measurement", "A 4 mm nodule.", {"A 2 mm nodule.", "An 8 mm nodule.", "A 12 mm nodule."}),
    (
        "measurement",
        "Mass, 1.0 x 2.0 cm.",
        {f"Mass, {size} cm." for size in ("0.4 x 0.8", "0.5 x 1.0", "2.0 x 4.0", "3.0 x 6.0")},
    ),
    ("measurement", "Nodules of 1-2 mm.", {"Nodules of 2-4 mm.", "Nodules of 3-6 mm."}),
    (
        "measurement",
        "Nodules of 3-4 mm.",
        {f"Nodules of {sizes} mm." for sizes in ("1-2", "6-8", "9-12")},
    ),
    ("device_name", "An endotracheal tube is seen.", {"A tracheostomy tube is seen."}),
    ("device_name", "Surgical clips are seen.", {"Embolization coils are seen."}),
    (
        "device_name",
        "FINDINGS: Left pacemaker. IMPRESSION: Pacemaker.",
        {"FINDINGS: Left defibrillator. IMPRESSION: Defibrillator."},
    ),
    ("device_position", "ET tube 3 cm above the carina.", {"ET tube 3 cm below the carina."}),
    ("device_position", "Left chest tube.", {"Right chest tube."}),
    (
        "device_position",
        "PICC in place. The tip is in the left innominate vein.",
        {"PICC in place. The tip is in the right atrium."},
    ),
    ("comparison", "Stable mild cardiomegaly.", {"Mild cardiomegaly."}),
    ("comparison", "There is a new opacity.", {"There is an opacity."}),
    ("comparison", "Cardiomegaly, unchanged.", {"Cardiomegaly."}),
    (
        "comparison",
        "old rib fracture .",
        {
            "old rib fracture , unchanged from the prior study .",
            "old rib fracture , as on the previous examination .",
        },
    ),
    ("uncertainty", "There is a left effusion.", {"There may be a left effusion."}),
    ("uncertainty", "Probable left effusion.", {"Left effusion."}),
    ("uncertainty", "COPD.", {"Possible COPD.", "Questionable COPD."}),
    ("uncertainty", "The opacity likely represents scar.", {"The opacity represents scar."}),
]

SKIPPED_TEXTS = {
    "severity": [
        "No large effusion.",
        "A large effusion is not seen.",
        "Mild to moderate cardiomegaly.",
        "Small bowel dilation and opacity.",
        "Small 3 mm pneumothorax.",
        "The heart is large.",
    ],
    "location": [
        "Left and right effusions.",
        "Bilateral effusions, larger on the left.",
        "Left effusion. Right effusion.",
        "No left pneumothorax.",
        "Right middle lobe pneumonia.",
        "Opacities in the upper and lower lobes.",
        "The left lung is clear.",
        "Apical nodule over the second rib.",
        "HISTORY: Left pneumonia. FINDINGS: Lungs are clear.",
    ],
    "measurement": ["No nodule over 5 mm.", "Follow up in 6 months.", "A .5 cm nodule."],
    "device_name": [
        "The chest tube has been removed.",
        "Interval removal of the PICC.",
        "Left pacemaker/ICD.",
        "Endotracheal tube. Tracheostomy tube.",
    ],
    "device_position": [
        "No left chest tube.",
        "Left and right chest tubes.",
        "The PICC is stable.",
    ],
    "comparison": [
        "Scoliosis is unchanged.",
        "There is grossly stable consolidation.",
        "Stable cardiomegaly, as compared with the prior study.",
        "Stable cardiomegaly. The heart is again enlarged.",
        "No new opacity.",
    ],
    "uncertainty": [
        "No effusion.",
        "The opacity may represent scar or atelectasis.",
        "The opacity less likely represents scar.",
        "Possible effusion. The effusion is questionable.",
        "Left effusion. Small effusion.",
        "Heart enlarged.",
        "Several granulomas.",
        "Stable cardiomegaly.",
    ],
}


@pytest.mark.parametrize(("class_name", "text", "expected"), EXPECTED_EDITS)
def test_class_produces_exactly_the_expected_edits(draw_candidates, class_name, text, expected):
    assert draw_candidates(class_name, text, draw_count=60) == expected


@pytest.mark.parametrize(
    ("class_name", "text"),
    [(class_name, text) for class_name, texts in SKIPPED_TEXTS.items() for text in texts],
)
def test_class_is_skipped_where_its_label_would_be_incorrect(draw_candidates, class_name, text):
    assert draw_candidates(class_name, text, draw_count=1) == set()


@pytest.mark.parametrize(
    ("text", "forbidden_words"),
    [
        ("Right PICC in the SVC.", ["picc", "catheter"]),
        ("The endotracheal tube has been removed.", ["endotracheal"]),
        ("Sternotomy XXXX are intact.", ["sternotomy", "valve"]),
        ("No lines or tubes.", ["tube", "picc", "catheter"]),
    ],
)
def test_added_device_is_of_an_unmentioned_family(draw_candidates, text, forbidden_words):
    candidates = draw_candidates("add_device", text)
    additions = [candidate.removeprefix(text).lower() for candidate in candidates]
    assert len(additions) > 3
    assert not any(word in sentence for sentence in additions for word in forbidden_words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("heart is normal .", "heart is normal . a nasogastric tube ends in the stomach ."),
        ("XXXX is normal .", "XXXX is normal . a nasogastric tube ends in the stomach ."),
        ("HEART IS NORMAL.", "HEART IS NORMAL. A NASOGASTRIC TUBE ENDS IN THE STOMACH."),
        ("Heart is normal", "Heart is normal. A nasogastric tube ends in the stomach"),
        ("COPD . No edema.", "COPD . No edema. A nasogastric tube ends in the stomach."),
        ("COPD.", "COPD. A nasogastric tube ends in the stomach."),
    ],
)
def test_inserted_sentence_matches_the_report_style(draw_candidates, text, expected):
    assert expected in draw_candidates("add_device", text)


def test_inserted_sentence_does_not_separate_a_pronoun_from_its_antecedent(draw_candidates):
    text = "There is a nodule seen by Dr. Lee. It measures 1.5 cm."
    candidates = draw_candidates("add_device", text)
    assert candidates
    assert all(candidate.startswith(text) for candidate in candidates)
