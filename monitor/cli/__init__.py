"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import atexit
import gc
import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def main() -> None:
    from monitor.cli.root_command import domdrift

    # Trees are many small objects; at the default thresholds a quarter of the time goes to looking for garbage.
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)  # Nor is it worth looking for on the way out.
    _use_one_heap()
    domdrift(prog_name="domdrift")


def _use_one_heap() -> None:
    """glibc would give each fetching thread a heap of its own, and each would keep a large page's worth for ever."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError, OSError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
