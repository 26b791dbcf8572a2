"""Lazy registries of metrics and data sets, fed by built-ins and by entry points."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, Protocol

from metricval.errors import InputError


class Registry[T](Mapping[str, T]):
    """A mapping whose values are imported on first access.

    Parameters
    ----------
    builtins
        Each name's import path, as ``"module:attribute"``.
    entry_point_group
        The group in which installed packages add entries. They cannot replace a built-in.
    """

    def __init__(self, builtins: Mapping[str, str], entry_point_group: str | None = None) -> None:
        self.builtins = builtins
        self._entry_point_group = entry_point_group

    @cached_property
    def plugins(self) -> dict[str, str]:
        """The import path of each entry that an installed package adds."""
        if self._entry_point_group is None:
            return {}
        from importlib.metadata import entry_points

        entries = sorted(entry_points(group=self._entry_point_group), key=lambda entry: entry.name)
        return {entry.name: entry.value for entry in entries if entry.name not in self.builtins}

    def __getitem__(self, name: str) -> T:
        if name in self.builtins:
            return resolve_name(self.builtins[name])
        import_path = self.plugins[name]
        try:
            return resolve_name(import_path)
        except (Exception, SystemExit) as error:
            raise InputError(
                f'The plug-in "{name}" ({import_path}) failed to import: {type(error).__name__}: '
                f"{error}. Fix or uninstall its package."
            ) from error

    def __contains__(self, name: object) -> bool:
        return name in self.builtins or name in self.plugins

    def __iter__(self) -> Iterator[str]:
        yield from self.builtins
        yield from self.plugins

    def __len__(self) -> int:
        return len(self.builtins) + len(self.plugins)


# Each value is a `datasets.spec.DatasetSpec`, and each key a command.
DATASETS: Registry[Any] = Registry(
    {
        "radevalx": "metricval.datasets.radevalx:SPEC",
        "rexval": "metricval.datasets.rexval:SPEC",
        "radeval-expert": "metricval.datasets.radeval_expert:SPEC",
        "rate-eval": "metricval.datasets.rate_eval:SPEC",
        "refisco": "metricval.datasets.refisco:SPEC",
        "rexerr": "metricval.datasets.rexerr:SPEC",
        "er-reason": "metricval.datasets.er_reason:SPEC",
        "chestagentbench": "metricval.datasets.chestagentbench:SPEC",
    },
    "metricval.datasets",
)

# Each built-in value is a `metrics.MetricSpec`. A plug-in's value can also be a `Metric`.
METRICS: Registry[Any] = Registry(
    {
        "bleu": "metricval.metrics.builtin.bleu:SPEC",
        "rouge": "metricval.metrics.builtin.rouge:SPEC",
        "bertscore": "metricval.metrics.builtin.bertscore:SPEC",
        "bertscore_multilingual": "metricval.metrics.builtin.bertscore_variants:SPEC",
        "chexbert": "metricval.metrics.builtin.chexbert:SPEC",
        "radgraph": "metricval.metrics.builtin.radgraph:SPEC",
        "radgraph_xl": "metricval.metrics.builtin.radgraph:XL_SPEC",
        "radcliq": "metricval.metrics.builtin.radcliq:SPEC",
        "radcliq_v0": "metricval.metrics.builtin.radcliq:V0_SPEC",
        "radcliq_2022": "metricval.metrics.builtin.radcliq:V2022_SPEC",
        "coco_bleu": "metricval.metrics.builtin.coco:BLEU_SPEC",
        "coco_rouge": "metricval.metrics.builtin.coco:ROUGE_SPEC",
        "cider": "metricval.metrics.builtin.cider:SPEC",
        "meteor": "metricval.metrics.builtin.meteor:SPEC",
        "llm_judge": "metricval.metrics.builtin.llm_judge:SPEC",
        "radeval.green": "metricval.metrics.builtin.radeval:GREEN_SPEC",
        "radeval.ratescore": "metricval.metrics.builtin.radeval:RATESCORE_SPEC",
        "radeval.srrbert": "metricval.metrics.builtin.radeval:SRR_BERT_SPEC",
        "radeval.temporal": "metricval.metrics.builtin.radeval:TEMPORAL_SPEC",
        "radeval.crimson": "metricval.metrics.builtin.radeval:CRIMSON_SPEC",
        "radeval.bleu": "metricval.metrics.builtin.radeval:BLEU_SPEC",
        "radeval.rouge": "metricval.metrics.builtin.radeval:ROUGE_SPEC",
        "radeval.bertscore": "metricval.metrics.builtin.radeval:BERTSCORE_SPEC",
        "radeval.radeval_bertscore": "metricval.metrics.builtin.radeval:MODERNBERT_SPEC",
        "radeval.f1chexbert": "metricval.metrics.builtin.radeval:CHEXBERT_SPEC",
        "radeval.f1radbert_ct": "metricval.metrics.builtin.radeval:RADBERT_CT_SPEC",
        "radeval.radgraph": "metricval.metrics.builtin.radeval:RADGRAPH_SPEC",
        "radeval.radgraph_radcliq": "metricval.metrics.builtin.radeval:RADGRAPH_RADCLIQ_SPEC",
        "radeval.radcliq": "metricval.metrics.builtin.radeval:RADCLIQ_SPEC",
        "radeval.mammo_green": "metricval.metrics.builtin.radeval:MAMMO_GREEN_SPEC",
        "radeval.radfact_ct": "metricval.metrics.builtin.radeval:RADFACT_CT_SPEC",
    },
    "metricval.metrics",
)


class MetricOutput(Protocol):
    """The presentation fields of a `metrics.OutputSpec`, for packages that cannot import it."""

    @property
    def label(self) -> str | None: ...

    @property
    def colour(self) -> str | None: ...

    @property
    def citations(self) -> tuple[str, ...]: ...


def find_metric_output(column_name: str) -> MetricOutput | None:
    """Find the label, colour and citation keys of a score column.

    Parameters
    ----------
    column_name
        Name, column or alias of a registered metric's output, in any letter case.

    Returns
    -------
    MetricOutput or None
        The first match. Built-ins have precedence, and broken plug-ins are skipped.
    """
    for name in METRICS:
        try:
            entry = METRICS[name]
        except InputError:
            continue
        # A plug-in's `Metric` declares no label, colour or citation.
        if hasattr(entry, "find_output") and (output := entry.find_output(column_name)):
            return output
    return None
