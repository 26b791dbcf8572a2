import threading

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from metricval.metrics import MetricSpec, OutputSpec, Scorer, tokenization
from tests.metrics.support import generate_pairs, read_stdout, score_pairs, start_script

# The import system consults `sys.meta_path` only for a module that is not loaded yet, so each
# script needs a new process.
RECORD_IMPORTS = """
import sys, threading

class ImportRecorder:
    module_names = []

    def find_spec(self, name, path=None, target=None):
        if threading.current_thread() is not threading.main_thread():
            self.module_names.append(name)

sys.meta_path.insert(0, ImportRecorder())
from support import generate_pairs, score_pairs
"""


def test_threads_give_exactly_the_scores_of_one_batch(monkeypatch):
    pairs = generate_pairs(300)
    metrics = ("bleu2", "bleu4", "rouge_l")
    expected = score_pairs(pairs, *metrics).frame
    monkeypatch.setattr(tokenization, "_BATCH_BYTES", 2_000)
    assert_frame_equal(score_pairs(pairs, *metrics).frame, expected, check_exact=True)


@pytest.mark.parametrize("threaded", [False, True])
def test_only_a_threaded_scorer_leaves_the_calling_thread(threaded):
    caller = threading.current_thread()

    def mark_calling_thread(batch):
        return pl.DataFrame({"in_caller": [float(threading.current_thread() is caller)]})

    scorer = Scorer(mark_calling_thread, "test", batch_rows=1, threaded=threaded)
    spec = MetricSpec(name="thread", outputs=(OutputSpec("in_caller"),), loader=lambda _: scorer)
    in_caller = score_pairs(generate_pairs(5), spec).frame["in_caller"].to_list()
    assert in_caller == [not threaded] * 5


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["bleu2", "rouge_l"])
def test_lexical_metric_imports_nothing_in_a_worker_thread(metric):
    script = f"""
from metricval.metrics import tokenization
tokenization._BATCH_BYTES = 2_000
score_pairs(generate_pairs(300), "{metric}")
print(ImportRecorder.module_names)
"""
    assert read_stdout(start_script(RECORD_IMPORTS + script)) == "[]"


@pytest.mark.slow
def test_stemmed_rouge_imports_nothing_when_it_is_called():
    """A Dask worker calls the function from several threads."""
    script = """
from concurrent.futures import ThreadPoolExecutor
from metricval.metrics import stemmed_rouge
function = stemmed_rouge().function
ThreadPoolExecutor().submit(function, ["effusions"], ["effusion"]).result()
print(ImportRecorder.module_names)
"""
    assert read_stdout(start_script(RECORD_IMPORTS + script)) == "[]"


@pytest.mark.slow
def test_large_table_needs_no_main_guard_no_torch_and_little_memory():
    pytest.importorskip("resource")
    script = """
import resource, sys
import polars as pl
from support import generate_pairs, score_pairs
pairs = generate_pairs(1000)
score_pairs(pl.concat([pairs] * 10), "bleu2", "rouge_l")
large_pairs = pl.concat([pairs] * 150, rechunk=True)
initial_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
row_count = len(score_pairs(large_pairs, "bleu2", "rouge_l").frame.drop_nulls())
growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - initial_peak
print(row_count, growth / (2**20 if sys.platform == "darwin" else 2**10), "torch" in sys.modules)
"""
    stdout = read_stdout(start_script(script, POLARS_MAX_THREADS="2"))
    row_count, megabytes, has_torch = stdout.split()
    assert row_count == "150000"
    assert has_torch == "False"
    assert float(megabytes) < 100
