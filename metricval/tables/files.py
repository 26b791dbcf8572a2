"""Reading of a file's bytes, within the size limits."""

import gzip
import hashlib
import os
import zlib
from io import BytesIO
from pathlib import Path

from metricval import limits
from metricval.errors import InputError, suggest_name
from metricval.tables.table import Origin

_CHUNK_BYTES = 2**22
_UNSUPPORTED_FORMATS = {
    ".dta": "a Stata file",
    **dict.fromkeys([".sav", ".zsav", ".por"], "an SPSS file"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R data file"),
    **dict.fromkeys([".sas7bdat", ".xpt"], "a SAS file"),
    **dict.fromkeys([".feather", ".arrow"], "an Arrow file"),
    **dict.fromkeys([".pkl", ".pickle"], "a Python pickle"),
    ".numbers": "a Numbers file",
    ".docx": "a Word file",
    ".pdf": "a PDF file",
    ".zip": "a ZIP archive",
}


def read_file_bytes(source: str | os.PathLike[str]) -> tuple[Origin, bytes, str]:
    """Return the file's origin, its decompressed bytes, and its extension without `.gz`."""
    path = Path(source).expanduser()
    suffix = get_suffix(path)
    try:
        if path.stat().st_size > limits.MAX_FILE_BYTES:
            limit = f"{limits.MAX_FILE_BYTES / 2**30:g} GiB"
            raise InputError(f"{path.name} exceeds the limit of {limit}. Split the file.")
        if suffix in _UNSUPPORTED_FORMATS:
            raise InputError(
                f"{path.name} is {_UNSUPPORTED_FORMATS[suffix]}, which is not a supported format. "
                "Export the table as CSV, Excel or Parquet."
            )
        content = path.read_bytes()
    except FileNotFoundError:
        sibling_names = [sibling.name for sibling in path.parent.glob(f"*{path.suffix}")]
        hint = suggest_name(path.name, sibling_names) if sibling_names else "Check the path."
        raise InputError(f"{path} does not exist. {hint}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    origin = Origin(path.resolve(), hashlib.sha256(content).hexdigest())
    if content.startswith(b"\x1f\x8b"):
        content = _decompress_gzip(path.name, content)
    return origin, content, suffix


def get_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _decompress_gzip(name: str, content: bytes) -> bytes:
    try:
        # The first pass discards its output, so that an oversized file takes no memory.
        with gzip.open(BytesIO(content)) as stream:
            while stream.read(_CHUNK_BYTES):
                if stream.tell() > limits.MAX_DECOMPRESSED_BYTES:
                    raise InputError(
                        f"{name} exceeds the limit of {limits.MAX_DECOMPRESSED_BYTES / 2**30:g} "
                        "GiB when decompressed. Decompress it first, or split it."
                    )
        return gzip.decompress(content)
    except OSError, EOFError, zlib.error:
        raise InputError(f"{name} is truncated or corrupt. Copy it again.") from None
