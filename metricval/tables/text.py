"""Decoding of bytes into lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from charset_normalizer import from_bytes

from metricval.errors import InputError, quote_value
from metricval.notes import Note

# With more candidates, the library misreads Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_ENCODING_HINT = (
    "Name its encoding with `encoding=`, such as gb18030, shift_jis, cp1250 or mac_roman, or save "
    "it as UTF-8."
)


@dataclass(frozen=True)
class TextFile:
    """The bytes of a file, and their encoding."""

    name: str
    content: bytes
    encoding: str

    @classmethod
    def from_bytes(cls, name: str, content: bytes, encoding: str | None) -> Self:
        """Detect the encoding, unless it is given."""
        if encoding is None:
            match = from_bytes(content, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
            if match is None:
                raise InputError(f"{name} is not Unicode or Windows-1252 text. {_ENCODING_HINT}")
            encoding = match.encoding
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError, ValueError:
            raise InputError(
                f"`encoding=` must be a text encoding such as gb18030, got {quote_value(encoding)}."
            ) from None
        return cls(name, content, codecs.lookup(encoding).name)

    @property
    def notes(self) -> tuple[Note, ...]:
        """A note that names any encoding but Unicode."""
        if self.encoding.startswith("utf") or self.content.isascii():
            return ()
        text = f"{self.name} was decoded as {self.encoding}. Set `encoding=` if it has another."
        return (Note("encoding", text),)

    def iterate_lines(self, newline: str | None = None) -> Iterator[str]:
        """Decode lazily. `newline` is as for `open`: by default every line ending becomes LF."""
        stream = io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline=newline)
        try:
            yield from filter(None, [stream.readline().removeprefix("\ufeff")])
            yield from stream
        except UnicodeError:
            raise InputError(f"{self.name} is not {self.encoding} text. {_ENCODING_HINT}") from None

    def split_lines(self) -> list[str]:
        """Return the lines without their endings. A CR inside an LF-terminated line is kept."""
        text = "".join(self.iterate_lines(newline=""))
        uses_line_feeds = text.endswith("\n") or ("\n" in text and not text.endswith("\r"))
        lines = re.split("\n" if uses_line_feeds else "\r\n?", text)
        return [line.rstrip("\r") for line in (lines if lines[-1] else lines[:-1])]
