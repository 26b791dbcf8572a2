"""Time metricval and a peer implementation on the same workload, and print the results."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

# A child process inherits its parent's peak memory, so a small intermediate process starts it.
_MEASUREMENT_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak if sys.platform == "darwin" else peak * 1024)
"""


@dataclass(frozen=True)
class Comparison:
    """The times of metricval and of a peer on one workload."""

    workload: str
    peer: str
    seconds: float
    peer_seconds: float
    target_speedup: float
    agreement: str
    """How closely the two outputs agree."""

    @property
    def speedup(self) -> float:
        return self.peer_seconds / self.seconds


def time_interleaved(*functions: Callable[[], object], rounds: int = 3) -> list[tuple[float, Any]]:
    """Return each function's minimum time and its result. Interleaving evens out machine load."""
    timings = [[_time_call(function) for function in functions] for _ in range(rounds)]
    return [min(runs, key=lambda run: run[0]) for runs in zip(*timings, strict=True)]


def _time_call(function: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def measure_command(*arguments: object) -> tuple[float, float]:
    """Return the seconds and the peak memory in GB of one `metricval` command."""
    command = [sys.executable, "-m", "metricval", *map(str, arguments)]
    stdout = subprocess.check_output([sys.executable, "-c", _MEASUREMENT_SCRIPT, *command])
    seconds, peak_bytes = map(float, stdout.split())
    return seconds, peak_bytes / 1e9


def print_comparisons(comparisons: Iterable[Comparison]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print("| Work | Peer | Ours, s | Peer, s | Speed-up | Goal | Outputs |")
    print("|---|---|--:|--:|--:|--:|---|")
    for comparison in comparisons:
        suffix = "" if comparison.speedup >= comparison.target_speedup else " (missed)"
        print(
            f"| {comparison.workload} | {comparison.peer} | {comparison.seconds:.3g} "
            f"| {comparison.peer_seconds:.3g} | {comparison.speedup:.2f}x "
            f"| {comparison.target_speedup:.3g}x{suffix} | {comparison.agreement} |",
            flush=True,
        )
