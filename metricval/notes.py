"""Notes that accompany a result."""

from typing import Self


class Note(str):
    """A sentence for the reader, with a stable code for the program.

    Code branches on `code` and never on the text, so that rewording changes no behaviour. A note
    is a `str`, because `Report.notes` is a sequence of strings.

    Parameters
    ----------
    code
        Identifier of the kind of note, in snake case, such as ``"row_filter"``.
    text
        The sentence.
    """

    code: str

    def __new__(cls, code: str, text: str) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.code, self.text

    @property
    def text(self) -> str:
        return str(self)
