"""Import from the radgraph package, and undo the import's changes to global state."""

import logging
import os
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

__all__ = ["DyGIE", "Vocabulary", "compute_reward", "preprocess_reports"]


@contextmanager
def _restore_global_state() -> Iterator[None]:
    logger_class = logging.getLoggerClass()
    monitor_interval = tqdm.monitor_interval
    levels = {name: logging.getLogger(name).level for name in ("radgraph", "allennlp")}
    variable_names = set(os.environ)
    random_state = random.getstate()
    try:
        with warnings.catch_warnings():
            yield
    finally:
        logging.setLoggerClass(logger_class)
        tqdm.monitor_interval = monitor_interval
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        for name in set(os.environ) - variable_names:
            del os.environ[name]
        random.setstate(random_state)


with _restore_global_state():
    from radgraph.allennlp.data import Vocabulary
    from radgraph.dygie.models.dygie import DyGIE
    from radgraph.rewards import compute_reward
    from radgraph.utils import preprocess_reports
