"""Errors in scoring a batch, with report text redacted."""

import re
import traceback
from dataclasses import dataclass
from pathlib import Path

import polars as pl


@dataclass(eq=False)
class BatchError(Exception):
    """An error in scoring a batch. `row_index` is the failing row within the batch, if known."""

    problem: str
    row_index: int | None = None


def format_redacted_error(error: BaseException, batch: pl.DataFrame) -> str:
    """Return the type, location and message of `error`, with the words of `batch` redacted."""
    batch_text = "\n".join(str(cell) for column in batch for cell in column).casefold()

    def redact_word(match: re.Match[str]) -> str:
        is_trivial = len(match[0]) < 3 and match[0].isascii() and match[0].islower()
        return "…" if not is_trivial and match[0].casefold() in batch_text else match[0]

    # In a quoted text, an escape sequence such as \n would merge with the next word.
    message = re.sub(r"\\(x\w\w|u\w{4}|.)", " ", str(error)[:300])
    message = re.sub(r"…([\W_]*…)+", "…", re.sub(r"[^\W_]+", redact_word, message))
    frame = traceback.extract_tb(error.__traceback__)[-1]
    location = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"raised {type(error).__name__} ({location}): {' '.join(message.split())}"
