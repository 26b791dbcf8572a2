"""The key, which maps each workbook's item codes to report pairs. Raters must not see it."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from metricval.errors import InputError
from metricval.rating.protocols import Protocol
from metricval.rating.site_protocol import ProtocolRecord, build_protocol

KEY_FILE_NAME = "key.json"
# Format 2 adds a site's own protocol. A key with a built-in one is still written as format 1.
_FORMAT_VERSION = 2
# Without digits or vowels, a code is never a number, a date or a word.
_CODE_ALPHABET = "BCDFGHJKLMNPQRSTVWXZ"


@dataclass(frozen=True)
class RatingKey:
    """The content of key.json. The field names are its keys, so they are a released format."""

    protocol: ProtocolRecord
    sampling: str
    pairs: dict[str, list[str | None]]
    """The sampled rows of the user's table, by column."""
    items: dict[str, dict[str, int]]
    """For each rater, in their workbook's order, each item's code and its row index in `pairs`."""
    context: list[str]
    """Columns of `pairs` that the workbooks show in addition to the two reports."""
    metrics: list[str]
    """Columns of `pairs` that are known to contain scores."""

    def build_protocol(self) -> Protocol:
        return build_protocol(self.protocol)

    def save(self, path: Path) -> None:
        record = {
            "format": 1 if isinstance(self.protocol, str) else _FORMAT_VERSION,
            **asdict(self),
        }
        path.write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> RatingKey:
        try:
            record = json.loads(path.read_bytes())
            if record.pop("format") <= _FORMAT_VERSION:
                key = cls(**record)
                key.build_protocol()
                return key
        except OSError as error:
            hint = f"Pass the directory that `sheets` wrote, with its {KEY_FILE_NAME}."
            raise InputError(f"{path} cannot be read ({error.strerror}). {hint}") from None
        except ValueError, KeyError, TypeError, AttributeError:
            raise InputError(
                f"{path} is corrupt. Run `sheets` again with the same input and options, but with "
                f"`out=` set to a new directory, and copy its {KEY_FILE_NAME}."
            ) from None
        raise InputError(f"{path} was written by a newer metricval. Upgrade to read it.")


def generate_item_codes(
    rows: Mapping[str, Sequence[int]], study: object
) -> dict[str, dict[str, int]]:
    """Return each rater's map from item code to row index.

    A code reveals nothing about its pair, and is specific to the rater and to `study`, which may
    be any JSON value.
    """
    salt = hashlib.sha256(json.dumps([study, rows]).encode()).hexdigest()

    def generate_code(rater: str, row: int) -> str:
        digest = hashlib.sha256(f"{salt}{row} {rater}".encode()).digest()
        letters = "".join(_CODE_ALPHABET[byte % len(_CODE_ALPHABET)] for byte in digest[:12])
        return "-".join(re.findall("....", letters))

    return {rater: {generate_code(rater, row): row for row in rows[rater]} for rater in rows}


def get_workbook_names(raters: Sequence[str]) -> dict[str, str]:
    """Return a distinct file name for each rater, with path separators removed."""
    stems = [re.sub(r"[^\w-]+", "_", rater).strip("_-")[:60] for rater in raters]
    if len({stem.casefold() for stem in stems}) < len(stems) or not all(stems):
        stems = [f"{number}_{stem}" for number, stem in enumerate(stems, 1)]
    return {rater: f"ratings_{stem}.xlsx" for rater, stem in zip(raters, stems, strict=True)}
