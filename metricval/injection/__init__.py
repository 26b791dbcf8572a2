"""Rule-based injection of known errors and harmless changes into reports."""

from metricval.injection.injector import Injected, inject
from metricval.injection.vocabulary import BUILT_IN_VOCABULARY

__all__ = ["BUILT_IN_VOCABULARY", "Injected", "inject"]
