"""Finds a Scrapy project's settings and spiders."""

from __future__ import annotations

import importlib
import pkgutil
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from .failures import RunError

_NAME = re.compile(r"""^(?: {2,4}|\t)name\s*(?::\s*\w+\s*)?=\s*["']([^"'\n]+)["']""", re.MULTILINE)


class ScrapyProject:
    def __init__(self, given: dict[str, str]) -> None:
        from scrapy.utils.misc import load_object
        from scrapy.utils.project import get_project_settings
        from scrapy.utils.spider import iter_spider_classes

        self.settings = get_project_settings()
        self.settings.setdict(given, "cmdline")
        self.spiders: dict[str, Any] = {}  # Each is a class, or the error that its module raised.
        if self.settings.getpriority("SPIDER_LOADER_CLASS"):
            loader = load_object(self.settings["SPIDER_LOADER_CLASS"]).from_settings(self.settings.frozencopy())
            self.spiders = {name: loader.load(name) for name in loader.list()}
            return
        # Scrapy's own loader gives up on the whole project when one module does not import.
        for name, module in (found for top in self.settings.getlist("SPIDER_MODULES") for found in _modules(top)):
            if isinstance(module, BaseException):
                self.spiders = {**dict.fromkeys(_spiders_named_in(name), module), **self.spiders}
            else:
                self.spiders.update((spider.name, spider) for spider in iter_spider_classes(module))

    def spider_class(self, name: str) -> Any:
        if name not in self.spiders:
            raise RunError("setup", f"the project has no spider called {name!r}")
        if isinstance(self.spiders[name], BaseException):
            raise self.spiders[name]
        return self.spiders[name]


def _modules(top: str) -> Iterator[tuple[str, Any]]:
    module = importlib.import_module(top)
    yield top, module
    for found in pkgutil.iter_modules(getattr(module, "__path__", []), f"{top}."):
        try:
            yield from _modules(found.name)
        except (Exception, SystemExit) as error:  # noqa: BLE001
            yield found.name, error


def _spiders_named_in(module: str) -> list[str]:
    with suppress(Exception), open(find_spec(module).origin, errors="replace") as file:  # type: ignore[union-attr,arg-type]
        if names := _NAME.findall(file.read()):
            return names
    return [module.rpartition(".")[2]]
