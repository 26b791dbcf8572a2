"""Replace a results directory atomically, and only the files that metricval wrote in it."""

import json
import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from metricval.errors import InputError
from metricval.tables.table import Origin
from metricval.tables.write import check_not_input, check_writable, compute_checksum

MANIFEST_NAME = "run.json"
_STAGING_PREFIX = ".metricval-"


def check_output_directory(
    directory: Path, names: Collection[str], inputs: Collection[Origin]
) -> dict[str, str]:
    """Raise if writing `names` would replace an input or a file that metricval did not write.

    Return the checksums of the previous run's files by relative path.
    """
    check_writable(directory)
    recover_interrupted_saves(directory)
    checksums = _read_checksums(directory)
    for name in (MANIFEST_NAME, *names):
        check_not_input(directory / name, inputs)
        is_managed = name in checksums or (checksums and name == MANIFEST_NAME)
        if (directory / name).exists() and not is_managed:
            raise InputError(
                f"{directory / name} exists and was not written by metricval. Move it, or choose "
                "another output directory."
            )
    return checksums


@contextmanager
def stage_output_directory(directory: Path, inputs: Collection[Origin]) -> Iterator[Path]:
    """Yield an empty directory whose files replace the previous run's unless the block raises."""
    check_output_directory(directory, (), inputs)
    existed = directory.exists()
    directory.mkdir(parents=True, exist_ok=True)
    staging = Path(mkdtemp(prefix=_STAGING_PREFIX, dir=directory))
    try:
        with FileLock(staging / "lock"):
            (staging / "new").mkdir()
            yield staging / "new"
            _swap_files(directory, staging, inputs)
    except BaseException:
        _restore_previous_files(directory, staging)
        raise
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if not existed and not any(directory.iterdir()):
            directory.rmdir()


def list_files(directory: Path) -> list[str]:
    paths = filter(Path.is_file, directory.rglob("*"))
    return sorted(path.relative_to(directory).as_posix() for path in paths)


def _swap_files(directory: Path, staging: Path, inputs: Collection[Origin]) -> None:
    """Move the old files to `staging` and the new ones out of it, with a rollback journal."""
    names = [name for name in list_files(staging / "new") if name != MANIFEST_NAME]
    checksums = check_output_directory(directory, names, inputs)
    # A file of the previous run is not deleted if it has been edited or is an input.
    stale_names = [
        name
        for name, checksum in checksums.items()
        if name not in names
        and (directory / name).is_file()
        and compute_checksum(directory / name) == checksum
        and (directory / name).resolve() not in {origin.path for origin in inputs}
    ]
    backup_names = _back_up_edited_files(directory, staging / "new", checksums)
    names += backup_names.values()
    (staging / "journal.tmp").write_text(json.dumps([*names, MANIFEST_NAME]))
    (staging / "journal.tmp").replace(staging / "journal")
    for name in (MANIFEST_NAME, *stale_names, *names):
        if (directory / name).exists():
            _move_file(directory / name, staging / "old" / name)
    for name in (*names, MANIFEST_NAME):
        _move_file(staging / "new" / name, directory / name)
    (staging / "journal").unlink()
    for name, backup_name in backup_names.items():
        logging.getLogger("metricval").warning(
            "%s had been edited. The edited file is kept as %s.", directory / name, backup_name
        )


def _back_up_edited_files(
    directory: Path, new_directory: Path, checksums: dict[str, str]
) -> dict[str, str]:
    """Copy each edited file that a new one replaces into `new_directory`, and return its new name.

    The manifest does not list the copy, so no later run deletes it.
    """
    backup_names = {}
    for name in list_files(new_directory):
        if name not in checksums or not (directory / name).is_file():
            continue
        unedited_checksums = (checksums[name], compute_checksum(new_directory / name))
        if compute_checksum(directory / name) not in unedited_checksums:
            path = Path(name)
            candidates = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
            backup = next(path for path in candidates if not (directory / path).exists())
            shutil.copy2(directory / name, new_directory / backup)
            backup_names[name] = backup.as_posix()
    return backup_names


def _restore_previous_files(directory: Path, staging: Path) -> None:
    journal = staging / "journal"
    if journal.exists():
        for name in filter(_is_contained_path, json.loads(journal.read_text())):
            if not (staging / "new" / name).exists() and (directory / name).exists():
                _move_file(directory / name, staging / "new" / name)
        journal.write_text("[]")
        for name in list_files(staging / "old"):
            _move_file(staging / "old" / name, directory / name)
        journal.unlink()


def recover_interrupted_saves(directory: Path) -> None:
    """Roll back the swap of each killed process, and delete its staging directory."""
    for staging in list(directory.glob(f"{_STAGING_PREFIX}*")):
        try:
            with FileLock(staging / "lock", timeout=0):
                _restore_previous_files(directory, staging)
        except Timeout, FileNotFoundError:
            continue  # The process that owns it is still running, or has just finished.
        shutil.rmtree(staging, ignore_errors=True)


def _move_file(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    source.replace(destination)


def _is_contained_path(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _read_checksums(directory: Path) -> dict[str, str]:
    try:
        manifest = json.loads((directory / MANIFEST_NAME).read_text(encoding="utf-8"))
        checksums = manifest["files"] if "metricval" in manifest["versions"] else {}
        return {name: checksum for name, checksum in checksums.items() if _is_contained_path(name)}
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        return {}
