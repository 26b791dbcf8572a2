"""Download model files from the Hugging Face Hub, and fail fast if it is unreachable."""

from dataclasses import dataclass
from pathlib import Path

from metricval.errors import InputError

_REQUEST_TIMEOUT_SECONDS = 5


@dataclass(frozen=True)
class ModelRepository:
    """Files in a Hugging Face repository."""

    name: str
    """The NAME under which `model=` takes a local copy."""
    repository: str
    files: tuple[str, ...]


def find_cached_directory(source: ModelRepository) -> Path | None:
    """Return the directory in the Hugging Face cache that contains all of `source.files`."""
    from huggingface_hub import try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(source.repository, name) for name in source.files]
    except ValueError:
        return None
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def download_files(source: ModelRepository, force: bool = False) -> Path:
    """Download `source.files`, even cached ones if `force` is set, and return their directory."""
    import huggingface_hub as hub

    try:
        # `hf_hub_download` retries for a long time, whereas this request is sent once.
        url = hub.hf_hub_url(source.repository, source.files[0])
        hub.get_hf_file_metadata(url, timeout=_REQUEST_TIMEOUT_SECONDS)
        for name in source.files:
            path = hub.hf_hub_download(source.repository, name, force_download=force)
    except Exception as error:  # The types are those of the hub's HTTP library, which changes.
        status_code = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP {status_code}" if status_code else getattr(error, "strerror", None)
        local_path = f"PATH/{source.files[0]}" if len(source.files) == 1 else "DIRECTORY"
        raise InputError(
            f"{source.name} requires {', '.join(source.files)} from https://huggingface.co/"
            f"{source.repository}, but the download failed ({reason or type(error).__name__}). "
            f'Download on another machine, and set `model="{source.name}={local_path}"`.'
        ) from error
    return Path(path).parent
