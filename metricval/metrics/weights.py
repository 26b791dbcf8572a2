"""Locate a model's files, and identify its weights by their hash."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from metricval.errors import InputError, format_command
from metricval.metrics import hub
from metricval.metrics.hub import ModelRepository
from metricval.notes import Note

# A fine-tuned checkpoint lacks these, so they come from the repository of its base model.
_ENCODER_DOWNLOAD_FILES = ("config.json", "vocab.txt", "tokenizer_config.json")
_VOCABULARY_FILES = ("tokenizer.json", "vocab.txt", "vocab.json")
# These and the weights determine a model's output.
_ENCODER_HASHED_FILES = sorted({*_ENCODER_DOWNLOAD_FILES, *_VOCABULARY_FILES, "merges.txt"})
_CHECK_HINT = f"`{format_command('metrics', check=True)}` compares it with published scores."


@dataclass(frozen=True)
class WeightsSpec(ModelRepository):
    """A model's published files. The first of `files` contains the weights."""

    sha256: str | None = None
    """Hash of the weights file, if known."""
    alternative_names: tuple[str, ...] = ()
    """Other names that the weights file can have in a local directory."""
    encoder_repository: str | Callable[[Path], str] | None = None
    """Repository of the base model, or a function that reads its name from the weights. None if
    the configuration and vocabulary are beside the weights."""
    list_unpacked_files: Callable[[Path], list[Path]] = field(default=lambda _: [], compare=False)
    """If the weights are an archive, a function that lists its files in an unpacked directory."""

    @property
    def encoder_name(self) -> str:
        return f"{self.name}_encoder"

    @property
    def path_names(self) -> tuple[str, ...]:
        """The names that `model=` accepts for this model."""
        return (self.name, self.encoder_name) if self.encoder_repository else (self.name,)


@dataclass(frozen=True)
class ModelFiles:
    """A model on the local file system."""

    spec: WeightsSpec
    weights_path: Path
    """The weights file, or the directory of an unpacked archive."""
    encoder_directory: Path
    """Contains the encoder's configuration and vocabulary."""
    is_user_copy: bool


class ModelNotDownloadedError(InputError):
    """The model's files are neither in `model=` nor in the Hugging Face cache."""


def locate_model_files(
    spec: WeightsSpec, model_paths: Mapping[str, Path], allow_download: bool = True
) -> ModelFiles:
    """Return the copy in `model_paths`, else the cached download, else a new download."""
    path = _resolve_path(spec, model_paths, allow_download)
    if path.is_dir() and not spec.list_unpacked_files(path):
        path = _find_file(path, (spec.files[0], *spec.alternative_names), spec.name)
    repository = spec.encoder_repository
    if callable(repository):
        with translate_load_errors(spec, path):
            repository = repository(path)
    encoder_directory = path.parent
    if repository:
        if Path(repository).is_dir():
            model_paths = {spec.encoder_name: Path(repository), **model_paths}
        encoder_source = ModelRepository(spec.encoder_name, repository, _ENCODER_DOWNLOAD_FILES)
        encoder_directory = _resolve_path(encoder_source, model_paths, allow_download)
    encoder_name = spec.encoder_name if repository else spec.name
    _find_file(encoder_directory, ["config.json"], encoder_name)
    # Without a vocabulary file, transformers 5 silently creates an empty tokenizer.
    _find_file(encoder_directory, _VOCABULARY_FILES, encoder_name)
    return ModelFiles(spec, path, encoder_directory, spec.name in model_paths)


def hash_model_files(files: ModelFiles) -> tuple[str, str]:
    """Return the SHA-256 of the weights and of the encoder's files. Replace a corrupt download."""
    spec = files.spec
    path = files.weights_path
    weights_hash = _compute_sha256(spec.list_unpacked_files(path) or [path])
    # The Hugging Face cache names each file after its expected hash.
    if not files.is_user_copy and path.resolve().name == spec.sha256 != weights_hash:
        hub.download_files(spec, force=True)
        weights_hash = _compute_sha256([path])
    encoder_files = [files.encoder_directory / name for name in _ENCODER_HASHED_FILES]
    return weights_hash, _compute_sha256(filter(Path.is_file, encoder_files))


def build_weights_notes(files: ModelFiles, weights_hash: str) -> tuple[Note, ...]:
    """Return a note if the weights are not, or may not be, the published ones."""
    subject = f"The weights of {files.spec.name} (SHA-256 {weights_hash[:12]})"
    if files.spec.sha256 not in (None, weights_hash):
        text = f"{subject} are not the published ones, so the scores may not be that metric's."
        return (Note("unpublished_weights", text),)
    if files.spec.sha256 is None and files.is_user_copy:
        text = f"{subject} are a local copy that may differ from the published one. {_CHECK_HINT}"
        return (Note("unverified_weights", text),)
    return ()


def build_vocabulary_notes(spec: WeightsSpec, model_paths: Mapping[str, Path]) -> tuple[Note, ...]:
    """Return a note for a local vocabulary: many have 30,522 tokens, so a wrong one loads."""
    text = f"The vocabulary of {spec.name} is a local copy, and a wrong one gives wrong scores."
    note = Note("unverified_vocabulary", f"{text} {_CHECK_HINT}")
    return (note,) if spec.encoder_name in model_paths else ()


@contextmanager
def translate_load_errors(spec: WeightsSpec, path: Path) -> Iterator[None]:
    """Convert any exception from a corrupt or incompatible model file to an `InputError`."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise InputError(
            f"{path} cannot be read as the {spec.name} model ({reason}). Replace it with "
            f"{spec.files[0]} from https://huggingface.co/{spec.repository}."
        ) from error


def _resolve_path(source: ModelRepository, paths: Mapping[str, Path], allow_download: bool) -> Path:
    if path := paths.get(source.name):
        if not path.exists():
            raise InputError(f"`model=` {source.name}: {path} does not exist.")
        return path
    if directory := hub.find_cached_directory(source):
        return directory
    if not allow_download:
        raise ModelNotDownloadedError(f"{source.repository} has not been downloaded.")
    return hub.download_files(source)


def _find_file(directory: Path, file_names: Sequence[str], model_name: str) -> Path:
    """Return the first of `file_names` that exists in `directory`."""
    for name in file_names:
        if (directory / name).is_file():
            return directory / name
    problem = f"has no {' or '.join(file_names)}" if directory.is_dir() else "must be a directory"
    raise InputError(f"`model=` {model_name}: {directory} {problem}.")


def _compute_sha256(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
