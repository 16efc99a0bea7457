"""Changes a library as it is imported, so that one which the scraper does not use is never loaded."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

Change = Callable[[Any], None]


def after_import(changes: Mapping[str, Change]) -> None:
    """By the name of the module. One that is imported already is changed at once."""
    for name, change in changes.items():
        if name in sys.modules:
            change(sys.modules[name])
    sys.meta_path.insert(0, _Finder(changes))


class _Finder:
    def __init__(self, changes: Mapping[str, Change]) -> None:
        self._changes = changes
        self._finding: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._changes or name in self._finding or name in sys.modules:
            return None
        self._finding.add(name)
        try:
            spec: Any = find_spec(name)
        finally:
            self._finding.discard(name)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader, self._changes[name])
        return spec


class _Loader:
    def __init__(self, loader: Any, change: Change) -> None:
        self._loader, self._change = loader, change

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._loader.exec_module(module)
        with suppress(AttributeError):  # A release that we do not know still runs.
            self._change(module)
