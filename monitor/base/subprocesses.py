"""Starts our own modules as processes."""

import sys
from pathlib import Path


def python_running(module: str) -> list[str]:
    """The command that calls the module's `main`."""
    # -P keeps the working folder off the path. Our packages come first, as PYTHONPATH may hold another `analysis`.
    ours = "sys.path.insert(0, sys.argv.pop()); import analysis, monitor, reports, snapshots; del sys.path[0]"
    code = f"import sys; {ours}; from {module} import main; main()"
    return [sys.executable, "-P", "-c", code, str(Path(__file__).parents[2])]
