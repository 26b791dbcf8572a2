import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import metricval as mv
from metricval.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_cache(tmp_path_factory):
    """No test reads or writes the user's cache."""
    os.environ["METRICVAL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    """A directory of real data beside the checkout, which is not part of the project."""
    directory = Path(__file__).parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the real data are not here")
    return directory


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """A function that returns the path of a data set's synthetic files. Copy them to edit them."""
    paths = {}

    def get_path(name):
        if name not in paths:
            paths[name] = mv.datasets.stand_in(
                name, tmp_path_factory.mktemp(name), size=90 if name == "rexerr" else 40
            )
        return paths[name]

    return get_path


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty directory, and return its exit status and its output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "400")

    def run_command(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as exit_request:
            status = exit_request.code
        return status, "".join(capsys.readouterr())

    return run_command
