"""Scores stored between runs, keyed by a hash of their texts and of the metric's signature."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing

import polars as pl

from metricval.notes import Note
from metricval.paths import get_cache_directory

type CacheEntry = dict[str, float | None]
type Transaction = Callable[[sqlite3.Connection], object]

_SCHEMA = """CREATE TABLE IF NOT EXISTS scores
    (key BLOB PRIMARY KEY, entry BLOB, checksum INTEGER) WITHOUT ROWID"""
_LOCK_TIMEOUT_SECONDS = 60
_MAX_KEYS_PER_QUERY = 900
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def compute_cache_keys(signature: str, batch: pl.DataFrame) -> list[bytes]:
    payloads = (json.dumps([signature, *row], default=repr) for row in batch.iter_rows())
    return [hashlib.sha256(payload.encode()).digest() for payload in payloads]


class ScoreCache:
    """One SQLite file that any number of processes can share. It contains no report text.

    The cache is only an optimization, so its errors are recorded in `notes` and never raised.
    """

    def __init__(self) -> None:
        self.path = get_cache_directory() / "scores.sqlite"
        self.notes: list[Note] = []
        self._is_available = True

    def read_entries(self, keys: Sequence[bytes]) -> dict[bytes, CacheEntry]:
        entries: dict[bytes, CacheEntry] = {}

        def select_entries(connection: sqlite3.Connection) -> None:
            for start in range(0, len(keys), _MAX_KEYS_PER_QUERY):
                chunk = keys[start : start + _MAX_KEYS_PER_QUERY]
                query = f"SELECT * FROM scores WHERE key IN ({','.join('?' * len(chunk))})"
                for key, entry, checksum in connection.execute(query, chunk):
                    # SQLite does not detect corruption within a value.
                    if isinstance(entry, bytes) and zlib.crc32(key + entry) == checksum:
                        entries[key] = json.loads(entry)

        self._run_with_recovery(select_entries)
        return entries

    def write_entries(self, keys: Sequence[bytes], entries: Sequence[CacheEntry]) -> None:
        encoded = zip(keys, (json.dumps(entry).encode() for entry in entries), strict=True)
        rows = [(key, entry, zlib.crc32(key + entry)) for key, entry in encoded]
        query = "REPLACE INTO scores VALUES (?,?,?)"
        self._run_with_recovery(lambda connection: connection.executemany(query, rows))

    def _run_with_recovery(self, transaction: Transaction) -> None:
        """Recreate a corrupt database and retry once. Disable the cache on any other error.

        The notes are saved with the results, so they do not contain the user's directories.
        """
        if not self._is_available:
            return
        try:
            try:
                self._run_transaction(transaction)
            except sqlite3.DatabaseError as error:
                error_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR)
                if error_code & 0xFF not in _CORRUPTION_CODES:
                    raise
                self.path.unlink(missing_ok=True)
                text = f"The score cache {self.path.name} was corrupt and was recreated."
                self.notes.append(Note("cache_recreated", text))
                self._run_transaction(transaction)
        except (sqlite3.Error, OSError) as error:
            self._is_available = False
            reason = getattr(error, "strerror", None) or error
            text = f"The score cache could not be used ({reason}). METRICVAL_CACHE sets its path."
            self.notes.append(Note("cache_unavailable", text))

    def _run_transaction(self, transaction: Transaction) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, timeout=_LOCK_TIMEOUT_SECONDS)
        with closing(connection), connection:
            connection.execute(_SCHEMA)
            transaction(connection)
