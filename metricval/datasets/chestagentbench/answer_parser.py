"""Extraction of the chosen letter from a model's free-text multiple-choice answer."""

import re

_MAX_ANSWER_CHARACTERS = 20_000
# An uppercase letter that is not the start of a term, as in "B-cell", "C5" or "E. coli".
_SPECIES = "coli|diff|albicans|neoformans|fumigatus|granulosus|histolytica|immitis|pneumoniae"
_UPPERCASE = rf"(?<![\w-])([A-F])(?![\w'’]|-\w|\. (?:{_SPECIES}))"
# Before a noun, "A" is the article.
_FUNCTION_WORDS = (
    "is|or|and|because|since|as|which|due|given|based|seems|would|appears|in|for|here|with|on|from"
)
_UPPERCASE_OPTION = rf"(?!A +(?!(?:{_FUNCTION_WORDS})\b)\w){_UPPERCASE}"
_LOWERCASE_OPTION = r"\b([a-f])(?= *(?:[).,:;\]<\n]|$| or\b| and\b| because\b))(?!\.\w)"
_OPTION = rf"(?:{_UPPERCASE_OPTION}|{_LOWERCASE_OPTION})"
_CUE = (
    r"(?i:\b(?:answers?|options?|choices?|letter|choose|select|pick|go with|it is|it's)\b"
    r"(?:\s+(?:is|are|would be|should be|must be))?(?:\s+(?:most )?(?:likely|probably))?)"
)
# A figure's panel label is not an answer.
_PANEL_PATTERN = re.compile(
    r"(?i)(?:\b(?:fig\.?|figures?|images?|panels?) ?\d* ?|\d)(?:(?:,| and|,? or)? ?\([a-f]\))+"
)
_CHOICE_PATTERNS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"{_CUE}[\s:=>\"'(\[{{-]*{_OPTION}",
        r"[(\[{]\s*([A-Fa-f])\s*[)\]}]",
        rf"^[^\w\n]*{_OPTION}(?= *(?:[).:,/\]]|[-–—] |$| (?:or|and)\b))",
        rf"(?:^|[.;:,] ){_UPPERCASE}(?=\)| (?:is|seems|would)\b)",
        rf"(?<=\s){_UPPERCASE}\)",
    )
]
# A second letter that is coordinated with the chosen one: "B or C", "B, not C", "B/C".
_ALTERNATIVE_PATTERN = re.compile(
    rf"(?:\b[A-Fa-f][)\]]? *(?:[,/&]|,? (?:or|and)\b)"
    rf"|\b(?:not|or|than|maybe|possibly)) *[(\[]?{_OPTION}"
)
_REJECTION_PATTERN = re.compile(
    r"\b[A-F][)\]]? (?:is|seems) (?:not|incorrect|wrong|unlikely)"
    r"|\bnot (?:(?:option|choice|answer) )?[(\[]?[A-F]\b"
)


def parse_letter(answer: str) -> str | None:
    """Return the letter from A to F that `answer` names, or None if it names none or several.

    Examples
    --------
    >>> [parse_letter(text) for text in ("(b)", "The answer is B.", "It is a mass", "B or C")]
    ['B', 'B', None, None]
    """
    if len(answer) > _MAX_ANSWER_CHARACTERS:
        return None
    text = re.sub(r"[*_`$#]", "", re.sub(r"\*\*([A-F])\*\*", r"(\1)", answer))
    text = _PANEL_PATTERN.sub("", re.sub(r"[^\S\n]+", " ", text)).strip()
    letters = {
        match[match.lastindex or 0].upper()
        for pattern in _CHOICE_PATTERNS
        for match in pattern.finditer(text)
    }
    if bare_letter := re.fullmatch(r"\W*([A-Fa-f])\W*", text):
        letters.add(bare_letter[1].upper())
    alternatives = {
        match[match.lastindex or 0].upper() for match in _ALTERNATIVE_PATTERN.finditer(text)
    }
    is_unambiguous = len(letters) == 1 and alternatives <= letters
    return letters.pop() if is_unambiguous and not _REJECTION_PATTERN.search(text) else None
