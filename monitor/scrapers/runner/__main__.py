"""Starts this folder as a package whose name no module of the user's has."""

import importlib.util
import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("it is older than Python 3.9")
    folder = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    spec = importlib.util.spec_from_file_location("_domdrift", os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules["_domdrift"] = importlib.util.module_from_spec(spec)
    importlib.import_module("_domdrift.server").main()
