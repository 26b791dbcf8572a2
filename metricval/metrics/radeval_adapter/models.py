"""Locate and identify the models that RadEval loads by their Hugging Face names."""

import hashlib
from pathlib import Path

from metricval.errors import InputError
from metricval.metrics import hub


def is_model_downloaded(repository: str) -> bool:
    """Return True if weights of `repository` are on this machine."""
    directory = _find_directory(repository)
    return bool(directory and any([*directory.glob("*.safetensors"), *directory.glob("*.bin")]))


def identify_model(metric_name: str, repository: str) -> str:
    """Return the name and commit of `repository`, or the hash of a local copy, for a signature."""
    directory = _find_directory(repository)
    if directory == Path(repository):
        digest = hashlib.sha256()
        for path in sorted(filter(Path.is_file, directory.iterdir())):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return f"unverified local copy {digest.hexdigest()[:16]}"
    try:
        directory = directory or hub.download_files(_build_source(repository))
    except InputError as error:
        raise InputError(
            f"{metric_name} requires https://huggingface.co/{repository}, but the download failed "
            f"({type(error.__cause__).__name__}). Download it on another machine, and copy it to "
            f"{repository} under the working directory."
        ) from error
    return f"{repository}@{directory.name[:12]}"


def _build_source(repository: str) -> hub.ModelRepository:
    return hub.ModelRepository(repository, repository, ("config.json",))


def _find_directory(repository: str) -> Path | None:
    """Follow transformers, which prefers a relative directory of that name to its cache."""
    if Path(repository).is_dir():
        return Path(repository)
    return hub.find_cached_directory(_build_source(repository))
