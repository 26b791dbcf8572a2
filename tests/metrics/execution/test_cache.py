import hashlib
import signal
import sqlite3
import sys
from contextlib import closing

import pytest

from metricval import InputError, __version__
from metricval.metrics import Metric
from metricval.paths import get_cache_directory
from tests.metrics.support import (
    build_pairs,
    list_note_codes,
    read_stdout,
    score_pairs,
    start_script,
)

NUMBER_PAIRS = build_pairs(["MARKER"] * 100, [str(number) for number in range(100)])


class Judge:
    """Scores a candidate as its integer value divided by 7, and records each candidate."""

    def __init__(self):
        self.candidates = []

    def __call__(self, references, candidates):
        self.candidates += candidates
        return [int(candidate) / 7 if candidate else None for candidate in candidates]


def count_cache_misses(pairs=NUMBER_PAIRS, version="1", **options) -> int:
    """Score `pairs`, check the scores, and return the number of pairs that were computed."""
    judge = Judge()
    scores = score_pairs(pairs, Metric("judge", judge, version=version), **options)
    assert scores.frame["judge"].to_list() == Judge()([], pairs["candidate"].to_list())
    return len(judge.candidates)


@pytest.fixture
def database_path():
    return get_cache_directory() / "scores.sqlite"


def test_only_uncached_pairs_are_scored_and_duplicates_once():
    assert count_cache_misses(NUMBER_PAIRS[[5, 3, 5, 5]]) == 2
    assert count_cache_misses(NUMBER_PAIRS.reverse()) == 98
    assert count_cache_misses() == 0


def test_function_without_version_is_not_cached(database_path):
    assert [count_cache_misses(version=None) for _ in range(2)] == [100, 100]
    assert not database_path.exists()


def test_each_version_has_separate_entries():
    assert [count_cache_misses(version=version) for version in "121"] == [100, 100, 0]


def test_exception_is_raised_even_if_an_older_version_is_cached():
    class Judge:
        def __call__(self, references, candidates):
            raise ConnectionError

    count_cache_misses(version="1")
    with pytest.raises(InputError, match="raised ConnectionError"):
        score_pairs(NUMBER_PAIRS, Metric("judge", Judge(), version="2"))


def test_disabled_cache_is_neither_read_nor_written():
    assert [count_cache_misses(cache=cache) for cache in (False, True, False)] == [100, 100, 100]


def test_key_includes_every_input():
    def sum_lengths(references, candidates, indication):
        texts = zip(references, indication, strict=True)
        return [len(reference) + 10 * len(context) for reference, context in texts]

    metric = Metric("lengths", sum_lengths, version="1")
    rows = [("ab", "c", "x"), ("a", "bc", "x"), ("c", "ab", "x"), ("ab", "c", "xx")]
    scores = [
        score_pairs(build_pairs([reference], [candidate], indication=[context]), metric).frame
        for reference, candidate, context in rows
    ]
    assert [frame.item() for frame in scores] == [12, 11, 11, 22]


def test_key_and_entry_have_the_released_format(database_path):
    count_cache_misses(NUMBER_PAIRS[7])
    payload = f'["judge|function:Judge|version:1|metricval:{__version__}", "MARKER", "7"]'
    with closing(sqlite3.connect(database_path)) as connection:
        rows = connection.execute("SELECT key, entry FROM scores").fetchall()
    assert rows == [(hashlib.sha256(payload.encode()).digest(), b'{"judge": 1.0}')]


def test_missing_score_is_not_cached():
    pairs = build_pairs(["a", "a"], ["1", ""])
    assert [count_cache_misses(pairs) for _ in range(2)] == [2, 1]


def test_cache_contains_no_text(database_path):
    count_cache_misses()
    paths = [path for path in get_cache_directory().rglob("*") if path.is_file()]
    assert database_path in paths
    assert not any(b"MARKER" in path.read_bytes() for path in paths)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"<html>Sign in</html>" * 100,
        lambda content: content[: len(content) // 2],
        lambda content: content[:4096] + bytes(len(content) - 4096),
        lambda content: content.replace(b"0.1428", b"0.9428"),
    ],
    ids=["replaced", "truncated", "zeroed", "one digit"],
)
def test_corrupt_cache_gives_no_wrong_score_and_is_refilled(database_path, corrupt):
    count_cache_misses()
    database_path.write_bytes(corrupt(database_path.read_bytes()))
    assert count_cache_misses() > 0
    assert count_cache_misses() == 0


def test_recreated_cache_gives_a_note_without_its_directory(database_path):
    database_path.write_text("<html>Sign in</html>" * 100)
    scores = score_pairs(NUMBER_PAIRS, Metric("judge", Judge(), version="1"))
    assert list_note_codes(scores) == ["cache_recreated"]
    assert str(database_path.parent) not in scores.notes[0]


def test_unwritable_cache_gives_a_note(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("METRICVAL_CACHE", str(tmp_path / "file/cache"))
    scores = score_pairs(NUMBER_PAIRS, Metric("judge", Judge(), version="1"))
    assert scores.frame["judge"][7] == 1
    assert list_note_codes(scores) == ["cache_unavailable"]


# Scores NUMBER_PAIRS like `count_cache_misses`. Given a signal, it raises that after 40 pairs.
SCRIPT = """
import os, sys
from metricval.metrics import Metric
from support import build_pairs, score_pairs

class Judge:
    def __call__(self, references, candidates):
        if "40" in candidates and len(sys.argv) > 1:
            os.kill(os.getpid(), int(sys.argv[1]))
        return [int(candidate) / 7 for candidate in candidates]

pairs = build_pairs(["MARKER"] * 100, [str(number) for number in range(100)])
scores = score_pairs(pairs, Metric("judge", Judge(), version="1", batch_size=2))
print(round(scores.frame["judge"].sum() * 7), scores.notes)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGINT"])
def test_interrupted_run_resumes(signal_name):
    install_handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    signal_number = getattr(signal, signal_name).value
    process = start_script(install_handler + SCRIPT, signal_number)
    process.communicate(timeout=120)
    assert process.returncode == -signal_number
    assert count_cache_misses() == 60


@pytest.mark.slow
def test_concurrent_processes_share_the_cache(database_path):
    processes = [start_script(SCRIPT) for _ in range(3)]
    assert [read_stdout(process) for process in processes] == ["4950 ()"] * 3
    assert count_cache_misses() == 0
    with closing(sqlite3.connect(database_path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
