"""Read a RadGraph model from an archive or a directory, without extracting any file to disk."""

import json
import posixpath
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "weights.th"


def list_unpacked_files(directory: Path) -> list[Path]:
    """Return the model's files in `directory`, or none if it is not an unpacked archive."""
    paths = [directory / CONFIG_FILE, directory / WEIGHTS_FILE, *directory.glob("vocabulary/*.txt")]
    return sorted(paths) if (directory / WEIGHTS_FILE).exists() else []


def read_model_files(model_path: Path, file_name: str | None = None) -> dict[str, bytes]:
    """Return the contents of every file, or only of `file_name`. Raise ValueError if corrupt."""
    is_requested: Callable[[str], bool] = file_name.__eq__ if file_name else _is_model_file
    if model_path.is_dir():
        paths = list_unpacked_files(model_path)
        names = [path.relative_to(model_path).as_posix() for path in paths]
        return {name: (model_path / name).read_bytes() for name in filter(is_requested, names)}
    contents = {}
    try:
        with tarfile.open(model_path) as archive:
            for member in archive:
                name = posixpath.normpath(member.name)
                if member.isfile() and is_requested(name) and (file := archive.extractfile(member)):
                    contents[name] = file.read()
                    if file_name:
                        return contents
            # gzip verifies its checksum only at the end of the stream.
            while archive.fileobj.read(2**20):
                pass
    except (tarfile.TarError, EOFError, zlib.error, OSError) as error:
        raise ValueError("it is not a complete .tar.gz archive") from error
    return contents


def read_encoder_name(model_path: Path) -> str:
    """Return the repository or directory of the BERT from which the model was fine-tuned."""
    return parse_indexer_config(read_model_files(model_path, CONFIG_FILE))["model_name"]


def parse_indexer_config(contents: dict[str, bytes]) -> dict:
    return json.loads(contents[CONFIG_FILE])["dataset_reader"]["token_indexers"]["bert"]


def _is_model_file(name: str) -> bool:
    is_vocabulary = posixpath.dirname(name) == "vocabulary" and name.endswith(".txt")
    return is_vocabulary or name in (CONFIG_FILE, WEIGHTS_FILE)
