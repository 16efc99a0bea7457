"""Starts our own modules as processes."""

import sys
from pathlib import Path


def python_running(module: str) -> list[str]:
    """The command that calls the module's `main`."""
    # -P keeps the working folder off the path, where a folder called `analysis` would stand in for ours.
    code = f"import sys; sys.path.append(sys.argv[1]); from {module} import main; main()"
    return [sys.executable, "-P", "-c", code, str(Path(__file__).parents[2])]
