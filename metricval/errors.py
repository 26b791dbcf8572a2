"""The exception for invalid input, and helpers for its messages.

A message names an option as Python code in backticks: `cluster=`, `blank="zero"`, `ordinal=True`.
`render_option_flags` rewrites these for the command line.
"""

import re
import shlex
from collections.abc import Collection, Iterable
from difflib import get_close_matches

# A longer value may be a report, and report text must not reach a log.
_MAX_QUOTED_CHARACTERS = 40
_MAX_QUOTED_WORDS = 4
_MAX_QUOTED_UNSPACED_CHARACTERS = 20
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces between words.
UNSPACED_SCRIPT_PATTERN = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
)
# CJK punctuation, or a full stop after a word that is too long to be an initial or "Dr".
_SENTENCE_PATTERN = re.compile(r"[\u3002\uff01\uff0c\uff1b]|([^\W\d_]{4}|[\uac00-\ud7a3]) ?\.$")
_OPTION_PATTERN = re.compile(r'`(?P<name>[a-z_]+)=(?:"(?P<text>[^"`]*)"|(?P<literal>[^`\s]*))`')


class InputError(ValueError):
    """Invalid input. The message gives the location, the cause and the fix.

    Parameters
    ----------
    *args
        The message.
    """


def render_option_flags(message: str, option_names: Collection[str]) -> str:
    """Rewrite each of `option_names` in `message` from keyword syntax to flag syntax."""

    def replace_option(match: re.Match[str]) -> str:
        if match["name"] not in option_names:
            return match[0]
        literal = {"": True, "True": True, "False": False}.get(match["literal"], match["literal"])
        return _format_flag(match["name"], literal if match["text"] is None else match["text"])

    return _OPTION_PATTERN.sub(replace_option, message)


def format_command(command: str, *arguments: str, **options: str | bool) -> str:
    """Return the shell command that calls `command` with these arguments and options."""
    flags = (_format_flag(name, value) for name, value in options.items())
    return " ".join([shlex.join(["metricval", command, *arguments]), *flags])


def _format_flag(name: str, value: str | bool) -> str:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{flag}" if value else f"--no-{flag}"
    return f"--{flag} {shlex.quote(value)}"


def format_install_hint(extra: str) -> str:
    """Return the sentence that says how to install an extra.

    The project is not on PyPI, so the command names the source directory and never the package.
    """
    return f'In metricval\'s source directory, run: pip install ".[{extra}]"'


def is_sentence(value: str) -> bool:
    """Return True if `value` has the punctuation of a sentence, however short it is."""
    return bool(_SENTENCE_PATTERN.search(value))


def is_report_text(value: str) -> bool:
    """Return True if `value` may be a report rather than a name or an identifier."""
    word_count = len(value.split())
    return (
        word_count > _MAX_QUOTED_WORDS
        or (word_count > 2 and len(value) > _MAX_QUOTED_CHARACTERS)
        or is_sentence(value)
        or len(UNSPACED_SCRIPT_PATTERN.findall(value)) > _MAX_QUOTED_UNSPACED_CHARACTERS
    )


def quote_value(value: object) -> str:
    """Quote `value` for a message, or give only its length if it may be report text."""
    text = str(value)
    if is_report_text(text) or len(text) > 3 * _MAX_QUOTED_CHARACTERS:
        return f"a text of {len(text):,} characters"
    return f'"{text}"'


def format_value_list(values: Iterable[object], max_count: int = 10) -> str:
    """Quote the first `max_count` values and count the rest."""
    values = list(values)
    quoted = ", ".join(quote_value(value) for value in values[:max_count])
    if len(values) <= max_count:
        return quoted
    return f"{quoted} and {len(values) - max_count:,} more"


def suggest_name(name: str, valid_names: Iterable[str]) -> str:
    """Return a sentence with the closest of `valid_names`, or else with all of them."""
    by_folded_name = {valid_name.casefold(): valid_name for valid_name in valid_names}
    closest = get_close_matches(name.casefold(), by_folded_name, n=1)
    if closest:
        return f"Did you mean {quote_value(by_folded_name[closest[0]])}?"
    return f"Choose from {format_value_list(by_folded_name.values(), max_count=20)}."
