"""Download of a PhysioNet release's open files into the cache, verified by its checksums."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from metricval.errors import InputError
from metricval.paths import get_cache_directory
from metricval.progress import track_progress
from metricval.tables.write import write_atomically

_CHECKSUM_FILE = "SHA256SUMS.txt"
_TIMEOUT_SECONDS = (10, 60)  # connect, read
_MAX_ATTEMPTS = 3


class _DownloadError(Exception):
    """A failed download. The message gives the cause."""


def download_release(release: str, url: str, names: Sequence[str]) -> Path:
    """Download whichever of `names` are missing or corrupt, and return their cache directory."""
    directory = get_cache_directory() / "datasets" / release
    url = url.rstrip("/") + "/"
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / ".lock"):
        checksums = _read_checksums(directory / _CHECKSUM_FILE)
        # A file that the user copied here is accepted if no checksum is cached for it.
        missing_names = [
            name for name in names if not _matches_checksum(directory / name, checksums.get(name))
        ]
        try:
            checksums = _download_checksums(url, directory) if missing_names else checksums
            for name in missing_names:
                if name not in checksums:
                    raise _DownloadError(f"{_CHECKSUM_FILE} does not list {name}")
                _download_file(url + name, directory / name, checksums[name])
        except _DownloadError as error:
            urls = "".join(f"\n  {url}{name}" for name in missing_names)
            raise InputError(
                f"The download failed: {error}. Retry, or download these files manually:{urls}\n"
                f"Put them in {directory}, or in another directory and pass that as the argument."
            ) from None
    return directory


def _read_checksums(path: Path) -> dict[str, str]:
    listing = path.read_bytes().decode(errors="replace") if path.exists() else ""
    entries = re.findall(r"^([0-9a-fA-F]{64})[ \t]+\*?(?:\./)?(.+?)\s*$", listing, re.MULTILINE)
    return {name: digest.lower() for digest, name in entries}


def _matches_checksum(path: Path, checksum: str | None) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return checksum is None or hashlib.file_digest(file, "sha256").hexdigest() == checksum


def _download_checksums(url: str, directory: Path) -> dict[str, str]:
    with write_atomically(directory / _CHECKSUM_FILE) as temporary_path:
        _resume_download(url + _CHECKSUM_FILE, temporary_path)
        checksums = _read_checksums(temporary_path)
        if not checksums:
            raise _DownloadError(f"{_CHECKSUM_FILE} has no checksums, and may be a login page")
    return checksums


def _download_file(url: str, path: Path, checksum: str) -> None:
    partial_path = path.with_name(f"{path.name}.part")
    partial_path.parent.mkdir(exist_ok=True)
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        try:
            _resume_download(url, partial_path)
            if _matches_checksum(partial_path, checksum):
                partial_path.replace(path)
                return
            with partial_path.open("rb") as file:
                is_html = file.read(200).lstrip().startswith(b"<")
            partial_path.unlink()
            if is_html:
                raise _DownloadError(f"{path.name} is HTML, possibly a login page")
            raise _DownloadError(f"{path.name} does not match its checksum")
        except _DownloadError:
            if attempt == _MAX_ATTEMPTS:
                raise


def _resume_download(url: str, partial_path: Path) -> None:
    """Append the remaining bytes of `url` to `partial_path`, which is kept after a failure."""
    import requests

    offset = partial_path.stat().st_size if partial_path.exists() else 0
    # The range refers to the uncompressed file, so the server must not compress it.
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={offset}-"} if offset else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            if offset and response.status_code == requests.codes.range_not_satisfiable:
                return
            if not response.ok:
                raise _DownloadError(
                    f"the server returned {response.status_code} {response.reason}"
                )
            is_resumed = response.status_code == requests.codes.partial_content
            size = float(response.headers.get("Content-Length", 0)) or None
            with (
                partial_path.open("ab" if is_resumed else "wb") as file,
                track_progress(f"Downloading {url.rpartition('/')[2]}", size) as advance,
            ):
                for chunk in response.iter_content(2**16):
                    advance(file.write(chunk))
    except requests.RequestException:
        raise _DownloadError("the server is unreachable, or the connection was lost") from None
