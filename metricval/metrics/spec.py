"""The interface of every metric, whether built in, from a plug-in or from a user's function."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from metricval.errors import InputError, format_value_list
from metricval.metrics.aggregate import CorpusAggregate
from metricval.metrics.weights import WeightsSpec
from metricval.notes import Note
from metricval.options import ScoringOptions
from metricval.tables import Table
from metricval.tables.table import normalize_column_name
from metricval.version import __version__

# 1 where a text of the pair exceeded `Scorer.token_limit`. Cache entries store this key.
TRUNCATED_COLUMN = "cut"

type BatchFunction = Callable[[pl.DataFrame], pl.DataFrame]


@dataclass(frozen=True)
class OutputSpec:
    """One score column of a metric.

    Parameters
    ----------
    name
        Name in `metrics=`, and of the column that the scorer returns.
    label
        Name in tables and figures. Defaults to the column name.
    colour
        Hexadecimal colour in figures. Defaults to an unused colour of the palette.
    variant
        The implementation choices that affect the score. It is part of the signature.
    aliases
        Other tools' names for the column. They share its label and colour.
    higher_is_better
        The direction. None leaves it to the study's options.
    predicts_errors
        Whether the score is a predicted error count. That requires ``higher_is_better=False``.
    citations
        Citation keys in addition to the metric's.
    empty_candidate_score
        Score of an empty candidate. With None, the scorer receives the empty text.
    max_score
        Upper bound, against which a stored column is checked if another metric requires it.
    column
        Name of the result column, if it differs from `name`.
    suggested_for
        Other tools' metric names. An unknown name in `metrics=` that is one of these, ignoring case
        and punctuation, gets this output as a suggestion.
    companions
        Further outputs of the metric that a request for this one includes.
    categories
        For a count of one category of error, the names that the raters' column can have. A study
        includes it as a companion only if it has that column.
    aggregate
        The corpus value, if it is not the mean. The scorer also returns its statistics.
    has_pair_scores
        False if only the corpus value is meaningful. The scorer then omits the column.
    perfect_pair
        The aggregate's statistics, or else the score, of a perfect pair. Set it if rare high
        scores dominate a system's value: its interval then allows for one unobserved such pair.
    """

    name: str
    label: str | None = None
    colour: str | None = None
    variant: str = ""
    aliases: tuple[str, ...] = ()
    higher_is_better: bool | None = None
    predicts_errors: bool = False
    citations: tuple[str, ...] = ()
    empty_candidate_score: float | None = None
    max_score: float = float("inf")
    column: str | None = None
    suggested_for: tuple[str, ...] = ()
    companions: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    aggregate: CorpusAggregate | None = None
    has_pair_scores: bool = True
    perfect_pair: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.predicts_errors and self.higher_is_better is not False:
            raise InputError(f'The error count "{self.name}" cannot be higher-is-better.')

    @property
    def column_name(self) -> str:
        return self.column or self.name

    def find_category(self, columns: Iterable[str]) -> str | None:
        """Find the raters' column of the category that this output counts.

        Parameters
        ----------
        columns
            Names of the raters' columns.

        Returns
        -------
        str or None
            The first of `columns` that is in `categories`, ignoring case and separators.
        """
        return next(
            (name for name in columns if normalize_column_name(name) in self.categories), None
        )


@dataclass(frozen=True)
class SimilarityOutput(OutputSpec):
    """An output that is at most 1, and 0 for an empty candidate."""

    higher_is_better: bool | None = True
    empty_candidate_score: float | None = 0.0
    max_score: float = 1.0


@dataclass(frozen=True)
class KnownAnswer:
    """A score from another implementation, against which an installation is checked.

    Parameters
    ----------
    output_name
        Name of the output.
    candidate, reference
        The report pair.
    expected
        The other implementation's score.
    source
        Where `expected` comes from.
    tolerance
        Maximum absolute difference from `expected`.
    required_scores
        Score of each required metric, so that the case needs no model.
    """

    output_name: str
    candidate: str
    reference: str
    expected: float
    source: str
    tolerance: float = 1e-6
    required_scores: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class LoaderContext:
    """The argument of a metric's loader.

    Parameters
    ----------
    spec
        The metric to load.
    table
        The table to be scored.
    options
        Device, precision and the other scoring options.
    model_paths
        The entries of `model=`, validated.
    list_references
        Function that returns the reference of each study once, for corpus statistics such as idf.
    """

    spec: MetricSpec
    table: Table
    options: ScoringOptions
    model_paths: Mapping[str, Path]
    list_references: Callable[[], pl.Series] = pl.Series


@dataclass(frozen=True, eq=False)
class Scorer:
    """A metric that is ready to run.

    Parameters
    ----------
    score
        Picklable function from a batch to a frame with one Float64 column per output. A batch has
        the columns `reference`, `candidate` and `context_columns`, or else one column per required
        metric. It has no row with an empty reference.
    signature
        Everything that the scores depend on, other than the batch. See `build_signature`.
    context_columns
        Further columns of the table to include in each batch, as text.
    batch_rows, batch_bytes
        Batch size, in rows or in bytes of text. With neither, all rows form one batch.
    cached
        Whether to deduplicate the rows and store their scores in the cache.
    threaded
        Whether `score` is thread-safe and releases the GIL, so that batches run in a thread pool.
        It must then import nothing, because concurrent imports can raise `_DeadlockError`.
    load
        Slow initialization that can fail. It runs before any metric is computed, unless every
        score is cached or the batches run on a Dask cluster.
    token_limit
        Token count at which texts are truncated. If set, `score` also returns `TRUNCATED_COLUMN`.
    notes
        Caveats to report with the scores.
    thread_count
        Size of the thread pool, if `threaded`. Defaults to the number of processors.
    local_only
        Whether `score` must run in this process even if there is a Dask cluster.
    cache_salt
        Part of the cache key that the signature must not disclose.
    close
        Releases what `load` acquired. It runs after the last batch, or after an error.
    summarize
        Function from the finished scores, with any undeclared columns, to further notes.
    """

    score: BatchFunction
    signature: str
    context_columns: tuple[str, ...] = ()
    batch_rows: int | None = None
    batch_bytes: int | None = None
    cached: bool = False
    threaded: bool = False
    load: Callable[[], object] = lambda: None
    token_limit: int | None = None
    notes: tuple[Note, ...] = ()
    thread_count: int | None = None
    local_only: bool = False
    cache_salt: str = ""
    close: Callable[[], object] = lambda: None
    summarize: Callable[[pl.DataFrame], Iterable[Note]] = lambda _: ()


@dataclass(frozen=True, eq=False, kw_only=True)
class MetricSpec:
    """A metric: the outputs of one pass over the pairs, and how to compute them.

    Parameters
    ----------
    name
        Name in progress bars, messages and cache keys.
    outputs
        The score columns. Each can be requested by its name.
    loader
        Function that returns the `Scorer`. It runs during planning, before any metric is computed.
    required_metrics
        Outputs of other metrics that the scorer receives instead of the texts. Each is read from
        the table if it has that column, and is otherwise computed from the texts.
    weights
        The published weights, if the metric runs a model.
    extra
        The extra of metricval that the metric needs.
    libraries
        Import names of the libraries that it needs from `extra`.
    citations
        Keys of `report/references.bib` that the methods paragraph cites.
    known_answers
        The cases of `check_known_answers`.
    external_outputs
        Related columns that this metric does not compute, declared for their labels and colours.
    requirements
        Anything else that the metric needs, as `list_metrics` shows it.
    is_downloaded
        For models other than `weights`, a function that tells whether they are on this machine.
    is_checkable
        False if no known answer can apply, as when the user chooses the model.
    """

    name: str
    outputs: tuple[OutputSpec, ...]
    loader: Callable[[LoaderContext], Scorer]
    required_metrics: tuple[str, ...] = ()
    weights: WeightsSpec | None = None
    extra: str = ""
    libraries: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    known_answers: tuple[KnownAnswer, ...] = ()
    external_outputs: tuple[OutputSpec, ...] = ()
    requirements: tuple[str, ...] = ()
    is_downloaded: Callable[[], bool] = lambda: True
    is_checkable: bool = True

    @property
    def missing_libraries(self) -> list[str]:
        return [library for library in self.libraries if find_spec(library) is None]

    @property
    def statistic_names(self) -> list[str]:
        """The sufficient statistics of the outputs' corpus aggregates."""
        aggregates = [output.aggregate for output in self.outputs if output.aggregate]
        return list(dict.fromkeys(name for item in aggregates for name in item.statistics))

    @property
    def scorer_columns(self) -> list[str]:
        """The columns that the scorer must return."""
        names = [output.name for output in self.outputs if output.has_pair_scores]
        return [*names, *self.statistic_names]

    def resolve_outputs(self, returned_names: Sequence[str]) -> tuple[OutputSpec, ...]:
        """Check the columns that the scorer returned against the declared outputs.

        Parameters
        ----------
        returned_names
            Names of the scorer's columns.

        Returns
        -------
        tuple of OutputSpec
            The outputs to report.
        """
        if missing := [name for name in self.scorer_columns if name not in returned_names]:
            declared, returned = map(format_value_list, (missing, returned_names))
            raise InputError(f'Metric "{self.name}" declares {declared} but returned {returned}.')
        return self.outputs

    def find_output(self, column_name: str) -> OutputSpec | None:
        """Find the output that labels a column.

        Parameters
        ----------
        column_name
            An output's name, column or alias, in any letter case.

        Returns
        -------
        OutputSpec or None
            The match, with all of its citations. External outputs have precedence: a column
            "radcliq" is not negated, although the output of that name is.
        """
        for output in (*self.external_outputs, *self.outputs):
            names = (output.name, output.column_name, *output.aliases)
            if column_name.casefold() in map(str.casefold, names):
                return replace(output, citations=self.citations + output.citations)
        return None


def build_signature(*libraries: str, **settings: object) -> str:
    """Join settings and library versions in sacreBLEU's format.

    Parameters
    ----------
    *libraries
        Distributions whose versions can affect the scores.
    **settings
        Other values that affect the scores.

    Returns
    -------
    str
        ``key:value|key:value``, ending with the version of metricval.
    """
    versions = {library: metadata.version(library).partition("+")[0] for library in libraries}
    fields = {**settings, **versions, "metricval": __version__}
    return "|".join(f"{key}:{value}" for key, value in fields.items())
