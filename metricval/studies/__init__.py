"""One function per command. They compose the other packages, and compute no statistic."""

from typing import Any

import lazy_loader

from metricval.registry import DATASETS

_load_export, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    command = name.replace("_", "-")
    if name in __all__ or name.startswith("_") or command not in DATASETS:
        return _load_export(name)
    from metricval.studies.benchmarks import build_dataset_study

    return build_dataset_study(command, DATASETS[command])
