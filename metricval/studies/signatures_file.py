"""The file beside a table of scores that records each score's metric, direction and variant."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from metricval.metrics import OutputSpec, Scores
from metricval.metrics.catalog import list_builtin_outputs
from metricval.metrics.scores import ScoreColumn
from metricval.notes import Note
from metricval.tables import Table
from metricval.tables.table import Origin
from metricval.tables.write import compute_checksum, write_atomically
from metricval.version import __version__

type Signatures = dict[str, tuple[OutputSpec, str]]


@dataclass(frozen=True)
class StoredSignatures:
    """What the signatures files of a table's sources state about its columns."""

    columns: Signatures = field(default_factory=dict)
    notes: tuple[Note, ...] = ()

    def apply(self, scores: Scores) -> Scores:
        """Return `scores` with the spec and the signature of each column that was read."""
        columns = tuple(
            ScoreColumn(column.values, *self.columns[column.name])
            if column.signature is None and column.name in self.columns
            else column
            for column in scores.columns
        )
        return replace(scores, columns=columns, notes=(*scores.notes, *self.notes))


def get_signatures_path(scores_path: Path) -> Path:
    return scores_path.with_name(f"{scores_path.name}.signatures.json")


def write_signatures(scores_path: Path, scores: Scores, stored: StoredSignatures) -> None:
    """Describe the columns of the file `scores_path`: `scores`, and those of an earlier run."""
    columns = stored.columns | {
        column.name: (column.output, column.signature)
        for column in scores.columns
        if column.signature
    }
    outputs = {name: output for name, (output, _) in columns.items()}
    builtins = list_builtin_outputs()
    record = {
        "metricval": __version__,
        "sha256": compute_checksum(scores_path),
        "signatures": {name: signature for name, (_, signature) in columns.items()},
        "builtins": {name: output.name for name, output in outputs.items() if output in builtins},
        "lower_is_better": sorted(
            name for name in outputs if outputs[name].higher_is_better is False
        ),
        "higher_is_better": sorted(name for name in outputs if outputs[name].higher_is_better),
        "predicts_errors": sorted(name for name in outputs if outputs[name].predicts_errors),
        "notes": scores.notes,
    }
    with write_atomically(get_signatures_path(scores_path)) as temporary_path:
        text = json.dumps(record, indent=1, ensure_ascii=False) + "\n"
        temporary_path.write_text(text, encoding="utf-8")


def read_signatures(table: Table) -> StoredSignatures:
    """Read the signatures file of each source of `table`, if it has that source's checksum."""
    columns: Signatures = {}
    notes = []
    for origin in table.origins:
        path = get_signatures_path(origin.path)
        if not path.is_file():
            continue
        signatures = _parse_signatures(path, origin)
        if signatures is None:
            text = (
                f"{path.name} was not used, because it does not have the checksum of "
                f"{origin.path.name}. Declare any lower-is-better score with `lower_is_better=`."
            )
            notes.append(Note("stale_signatures", text))
        else:
            columns |= {name: entry for name, entry in signatures.items() if name in table.columns}
            text = f"The directions and variants of the stored scores were read from {path.name}."
            notes.append(Note("stored_signatures", text))
    return StoredSignatures(columns, tuple(notes))


def _parse_signatures(path: Path, origin: Origin) -> Signatures | None:
    """Return None if the file is corrupt, or describes other contents than those of `origin`."""
    try:
        record = json.loads(path.read_bytes())
        if record["sha256"] != origin.sha256:
            return None
        return {
            name: (_build_output(name, record), str(signature))
            for name, signature in record["signatures"].items()
        }
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return None


def _build_output(name: str, record: Mapping[str, Mapping[str, str]]) -> OutputSpec:
    for output in list_builtin_outputs():
        if output.name == record["builtins"].get(name):
            return output
    directions = dict.fromkeys(record["higher_is_better"], True)
    directions |= dict.fromkeys(record["lower_is_better"], False)
    return OutputSpec(
        name,
        higher_is_better=directions.get(name),
        predicts_errors=name in record["predicts_errors"],
    )
