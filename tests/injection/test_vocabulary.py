"""A user's vocabulary replaces the built-in one, and an error in it is reported with its key."""

import os

import pytest

from metricval.errors import InputError
from metricval.injection import inject

NEGATION = '[words]\nnegation = ["no"]\n'
SPANISH_KNEE = """
[words]
negation = ["no", "sin"]
filler = ["hay", "de", "la"]
place = ["rodilla"]

[templates]
denial = ["Sin {}"]

[swaps.side]
izquierda = ["derecha"]
derecha = ["izquierda"]

[findings.derrame]
names = ["derrame[ articular|]"]

[findings.luxacion]
names = ["luxación"]
present = ["Hay luxación de la rótula"]
"""


@pytest.fixture
def write_vocabulary(tmp_path):
    def write_file(content):
        path = tmp_path / "words.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.mark.parametrize(
    ("class_name", "expected"),
    [
        ("location", {"Derrame de la rodilla derecha. Sin luxación."}),
        ("false_negation", {"Sin derrame. Sin luxación."}),
        ("false_finding", {"Derrame de la rodilla izquierda. Hay luxación de la rótula."}),
        ("omission", {"Sin luxación."}),
        ("add_device", set()),
    ],
)
def test_vocabulary_file_adds_a_language_and_body_part(
    draw_candidates, write_vocabulary, class_name, expected
):
    text = "Derrame de la rodilla izquierda. Sin luxación."
    assert (
        draw_candidates(class_name, text, 5, vocabulary=write_vocabulary(SPANISH_KNEE)) == expected
    )


def test_custom_vocabulary_replaces_every_built_in_phrase(write_vocabulary):
    text = "There is a small left pleural effusion. A PICC ends 2 cm into the SVC."
    pairs = inject([text], vocabulary=write_vocabulary(NEGATION)).pairs
    assert pairs.filter(series="single")["error_type"].to_list() == ["typo"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[words", "not valid TOML"),
        (b"\xff\xfe", "not UTF-8"),
        ("", "words.negation is missing"),
        ("words = 3", "words must be a table"),
        ('[words]\nnegation = "no"', "words.negation must be a list of strings"),
        (NEGATION + 'hedges = ["may"]', 'words.hedges is not a valid key.*Did you mean "hedge"'),
        (NEGATION + 'hedge = ["[may|might"]', "words.hedge has unmatched"),
        (NEGATION + 'hedge = [" "]', "words.hedge has an empty phrase"),
        (NEGATION + f'hedge = ["{"[a|b]" * 40}"]', "words.hedge expands to more than"),
        (NEGATION + '[grammar]\nplural = "("', "grammar.plural must be a regular expression"),
        (NEGATION + '[grammar]\narticles = ["a"]', "grammar.articles must have two"),
        (NEGATION + '[templates]\ndenial = ["No"]', "templates.denial must contain {}"),
        (NEGATION + '[swaps.side]\nleft = ["Left"]', "swaps.side.left is its own replacement"),
        (NEGATION + '[swaps.side]\nleft = [""]', "swaps.side.left has an empty phrase"),
        (NEGATION + '[findings.tear]\npresent = ["A tear"]', "findings.tear.names is missing"),
        (NEGATION + '[findings.tear]\nparts = ["meniscus"]', "parts and states require each other"),
        (
            NEGATION + '[findings.a]\nnames = ["tear"]\n[findings.b]\nnames = ["tear"]',
            "findings.b.names redefines",
        ),
        (
            NEGATION + '[findings.a]\nnames = ["tear"]\nregions = ["knee"]',
            r'"knee", which is not in \[regions',
        ),
        (NEGATION + '[devices.a]\nnames = ["nail"]\npositions = ["bone"]', r"not in \[positions"),
        (NEGATION + '[regions.knee]\nopposites = ["tear"]', 'regions.knee.opposites names "tear"'),
    ],
)
def test_error_names_the_file_and_key(write_vocabulary, content, message):
    with pytest.raises(InputError, match=rf"words\.toml: .*{message}"):
        inject(["No tear."], vocabulary=write_vocabulary(content))


def test_missing_file_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the vocabulary.*`vocabulary=`"):
        inject(["No tear."], vocabulary=tmp_path / "absent.toml")


def test_vocabulary_accepts_any_path_like_object(draw_candidates, write_vocabulary):
    with os.scandir(write_vocabulary(SPANISH_KNEE).parent) as entries:
        entry = next(entries)
    candidates = draw_candidates("location", "Derrame izquierda.", 1, vocabulary=entry)
    assert candidates == {"Derrame derecha."}
