"""Imports the user's own modules, and tells them from the libraries that they use."""

from __future__ import annotations

import gc
import importlib
import linecache
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any


class SourceModules:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.join(folder, "")
        self._compiled: dict[str, tuple[bytes, CodeType]] = {}
        prefixes = (os.path.join(prefix, "") for prefix in (sys.prefix, sys.base_prefix))
        self._environments = tuple(one for one in prefixes if one.startswith(self.folder) and one != self.folder)
        self._ours = os.path.join(os.path.dirname(__file__), "")

    def install(self) -> None:
        sys.path[:0] = [path for path in (self.folder[:-1], self.folder + "src") if os.path.isdir(path)]
        usual = SourceFileLoader.get_code

        # A .pyc file misses an edit that keeps the size within one second, and we must leave none in the source.
        def get_code(loader: Any, name: str) -> CodeType | None:
            return self._code(loader.path) if self.holds(loader.path) else usual(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def holds(self, file: str) -> bool:
        return (
            file.startswith(self.folder)
            and not file.startswith((*self._environments, self._ours))
            and "site-packages" not in file[len(self.folder) :]
        )

    def files_of(self, code: Any) -> list[str]:
        """Return the source files in which a function, or a class and its bases, are defined."""
        modules = (getattr(part, "__module__", "") for part in getattr(code, "__mro__", [code]))
        return list(dict.fromkeys(file[len(self.folder) :] for file in map(self._file_of, modules) if file))

    def forget(self) -> None:
        """The next import reads the source again. The libraries stay."""
        for name in [name for name in list(sys.modules) if self._file_of(name)]:
            del sys.modules[name]
        importlib.invalidate_caches()
        linecache.clearcache()
        gc.collect()

    def imported_since(self, before: set[str]) -> list[tuple[str, str | None]]:
        return [(name, self._file_of(name)) for name in list(sys.modules) if name not in before]

    def prepare(self, imported: Iterable[tuple[str, str | None]]) -> None:
        """Does once what each run would otherwise repeat: imports its libraries, and compiles its own modules."""
        has_reactor = "twisted.internet.reactor" in sys.modules
        for name, file in imported:
            # Importing this installs a reactor, and each crawl needs one of its own.
            if name == "twisted.internet.reactor":
                continue
            with suppress(Exception, SystemExit):
                self._code(file) if file else importlib.import_module(name)
            if not has_reactor and "twisted.internet.reactor" in sys.modules:
                del sys.modules["twisted.internet.reactor"]
                vars(sys.modules["twisted.internet"]).pop("reactor", None)
                sys.modules.pop(name, None)

    def _file_of(self, name: str) -> str | None:
        """Nothing, unless the module is the user's."""
        with suppress(Exception):
            # A lazy module would import something on an ordinary look at its attributes.
            names = object.__getattribute__(sys.modules[name], "__dict__")
            file: str = names.get("__file__") or os.path.join(next(iter(names["__path__"])), "")
            if self.holds(file) and file.endswith((".py", os.sep)):
                return file
        return None

    def _code(self, path: str) -> CodeType:
        with open(path, "rb") as file:
            text = file.read()
        if path not in self._compiled or self._compiled[path][0] != text:
            self._compiled[path] = text, compile(text, path, "exec", dont_inherit=True)
        return self._compiled[path][1]
