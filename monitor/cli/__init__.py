"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
import io
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

_M_ARENA_MAX = -8


def main() -> None:
    # Modules and trees are many small objects; at the default thresholds much time goes to looking for garbage.
    gc.set_threshold(50_000, 20, 20)
    _import_own_packages()
    from monitor.cli.root_command import domdrift

    atexit.register(gc.freeze)  # Nor is it worth looking for on the way out.
    _use_one_heap()
    for stream in (sys.stdout, sys.stderr):  # What the locale cannot write is escaped.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    domdrift(prog_name="domdrift")


def _import_own_packages() -> None:
    """Import our packages from beside this one, as PYTHONPATH may hold a scraper's own `analysis` or `reports`."""
    sys.path.insert(0, str(Path(__file__).parents[2]))
    for name in ("analysis", "reports", "snapshots"):
        import_module(name)
    del sys.path[0]


def _use_one_heap() -> None:
    """Have all threads share a heap. glibc would give each its own, which would keep a large page's worth for ever."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
