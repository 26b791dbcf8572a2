"""Location of downloads and cached scores."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return the directory in `METRICVAL_CACHE`, or else the user's cache directory."""
    override = os.environ.get("METRICVAL_CACHE")
    return Path(override).expanduser() if override else user_cache_path("metricval")
