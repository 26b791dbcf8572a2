"""The declaration of a data set. This module imports no numerical library."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from metricval.errors import InputError
from metricval.options import (
    PATH,
    POSITIONAL_PATH,
    SECRET,
    Options,
    SeedOption,
    StrPath,
    StudyOptions,
    TableSource,
    define_options,
)

if TYPE_CHECKING:
    import polars as pl
    from numpy.random import Generator

type SyntheticFiles = dict[str, pl.DataFrame]
"""The rows of each file, by its path relative to the data set's directory."""


@dataclass(frozen=True, kw_only=True)
class DatasetSpec[**P]:
    """A data set, from which its command and its function in `metricval.studies` are generated.

    Parameters
    ----------
    title
        Name of the data set.
    citation
        Sentence for the methods paragraph, in which ``[@key]`` cites a reference.
    licence
        The licence, and what to cite.
    options
        Dataclass of the command's options, usually a subclass of `BenchmarkOptions`. Its docstring
        is the command's help.
    reader
        Function, or its ``"module:function"`` path, that returns a `Benchmark`. It is called with
        the options that its parameters name. A parameter `parsing` receives the options to pass
        to `read_table`.
    synthetic_writer
        Function, or its path, of a random generator and an optional study count. It returns
        synthetic files in the data set's layout.
    cautions
        Limitations that every report states.
    report_title
        Title of a report, with options in braces. Defaults to `title`.
    metric_aliases
        Built-in column name of each stored score column that is named differently.
    fitted_metrics
        Metrics that were fitted on this data set. Each matches any column that contains its name.
    primary_statistic
        The correlation that the findings report.
    has_nonrandom_raters
        Whether raters saw different pairs, which were not assigned to them at random.
    """

    title: str
    citation: str
    licence: str
    options: Callable[P, StudyOptions]
    reader: str | Callable[..., Any]
    synthetic_writer: str | Callable[..., SyntheticFiles] | None = None
    cautions: tuple[str, ...] = ()
    report_title: str = ""
    metric_aliases: Mapping[str, str] = field(default_factory=dict)
    fitted_metrics: tuple[str, ...] = ()
    primary_statistic: str = "spearman"
    has_nonrandom_raters: bool = False

    def read(self, options: StudyOptions) -> Any:
        """Call the reader.

        Parameters
        ----------
        options
            An instance of the `options` class.

        Returns
        -------
        Benchmark
            The reader's result.
        """
        reader = resolve_name(self.reader) if isinstance(self.reader, str) else self.reader
        names = inspect.signature(reader).parameters
        arguments = {
            name: options if name == "parsing" else getattr(options, name) for name in names
        }
        return reader(**arguments)

    def generate_files(self, rng: Generator, size: int | None) -> SyntheticFiles:
        """Call the synthetic writer.

        Parameters
        ----------
        rng
            Source of randomness.
        size
            Number of studies, or None for the writer's default.

        Returns
        -------
        dict
            The rows of each file, by relative path.
        """
        writer = self.synthetic_writer
        if writer is None:
            raise InputError(f"{self.title} has no synthetic files.")
        generate = resolve_name(writer) if isinstance(writer, str) else writer
        return generate(rng) if size is None else generate(rng, size)


@define_options
class DirectoryInput(Options):
    """A data set that is a directory.

    Parameters
    ----------
    folder
        Directory of the data set's files.
    """

    folder: StrPath = field(kw_only=False, metadata=POSITIONAL_PATH)


@define_options
class FileInput(Options):
    """A data set that is one file.

    Parameters
    ----------
    file
        The data set's file.
    """

    file: TableSource = field(kw_only=False, metadata=POSITIONAL_PATH)


@define_options
class DownloadableInput(Options):
    """An open data set.

    Parameters
    ----------
    folder
        Directory of the data set's files. By default they are downloaded into the cache.
    url
        URL of a mirror of the release.
    """

    folder: StrPath | None = field(default=None, kw_only=False, metadata=POSITIONAL_PATH)
    url: str | None = field(default=None, metadata=SECRET)


@define_options
class StandInOptions(SeedOption):
    """Write synthetic files in a data set's layout, on which to try its study.

    Parameters
    ----------
    name
        The data set's command: radevalx, rexval, radeval-expert, rate-eval, refisco or rexerr.
    out
        Output directory of the files.
    size
        Number of studies.
    """

    name: str = field(kw_only=False, metadata={"positional": True})
    out: StrPath = field(kw_only=False, metadata=PATH)
    size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size is not None and self.size < 1:
            raise InputError(f"`size=` must be 1 or more, got {self.size}.")
