"""Write synthetic files in the layout of a published data set."""

from pathlib import Path

import numpy as np

from metricval.datasets.spec import StandInOptions
from metricval.errors import InputError, suggest_name
from metricval.option_binding import accept_options
from metricval.registry import DATASETS
from metricval.tables import Table, read_table
from metricval.tables.write import write_untracked_table


@accept_options(StandInOptions)
def stand_in(options: StandInOptions) -> Path:
    """Each file has a column `synthetic`, which marks every report that is built from it.

    Returns
    -------
    pathlib.Path
        The argument of the data set's command: the directory, or its only file.
    """
    name = options.name.lower().replace("_", "-")
    if name not in DATASETS:
        raise InputError(f'Unknown data set "{name}". {suggest_name(name, DATASETS)}')
    directory = Path(options.out).expanduser()
    frames = DATASETS[name].generate_files(np.random.default_rng(options.seed), options.size)
    files = {directory / file_name: frame for file_name, frame in frames.items()}
    for path in files:
        if path.exists() and not read_table(path).is_synthetic:
            raise InputError(
                f"{path} exists and is not synthetic. Set `out=` to another directory."
            )
    for path, frame in files.items():
        write_untracked_table(Table.from_frame(frame.with_columns(synthetic=True)), path)
    return directory if len(files) > 1 else next(iter(files))
