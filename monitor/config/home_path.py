"""Where the home is."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home_path(given: str | os.PathLike[str] | None = None) -> Path:
    return Path(given or os.environ.get("DOMDRIFT_HOME") or user_data_path("domdrift")).expanduser().absolute()
