"""Wraps the query calls of parsel, lxml, Beautiful Soup and JSON, as each is imported. It changes no value."""

from __future__ import annotations

import ctypes
import gc
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

from . import key_tracer
from .import_hooks import after_import
from .tracer_log import SourceFrames, TraceLog

_SOUP_QUERY = re.compile(r"find|select(_one)?$")
_SOUP_SYNONYMS = {"find_child": "find", "find_children": "find_all"}


class _Thread(threading.local):
    busy = False  # Inside a query. Those that a library makes to answer it are not the scraper's.
    links: Any = None  # The link extractor at work.


_thread = _Thread()
_frames: SourceFrames | None = None
_log: TraceLog | None = None


def install(source_folder: str | Path) -> None:
    """Call it before the scraper is imported. A later call only changes the folder."""
    global _frames
    is_first, _frames = _frames is None, SourceFrames(source_folder)
    if is_first:
        after_import({**_WRAPPERS, **key_tracer.wrappers(lambda: _log is not None, _record_key)})


def start() -> None:
    global _log
    _log = TraceLog()


def stop() -> dict[str, Any]:
    global _log
    log, _log = _log or TraceLog(), None
    return log.as_json()


def _is_own_query(caller: FrameType, arguments: tuple[Any, ...]) -> bool:
    """Whether a library spelled the query out for itself, as lxml does for `text_content`."""
    assert _frames
    if _frames.file_of(caller):
        return False
    return bool(arguments) and isinstance(arguments[0], str) and arguments[0] in caller.f_code.co_consts


def _here() -> Any:
    return next(iter(_frames.stack()), None) if _frames else None


def _record(library: str, method: str, args: Any, keywords: Any, compiled_at: Any, scope: Any, result: Any) -> None:
    assert _frames and _log
    stack = _frames.stack()
    if not stack and not compiled_at:
        return
    found = result if isinstance(result, list) else [result]
    if library == "parsel":
        found = [getattr(selector, "root", selector) for selector in found]
    if not isinstance(result, list) or (library == "parsel" and len(found) == 1):
        found = [value for value in found if not _is_nothing(value)]
    if hasattr(type(scope), "getroot"):
        scope = scope.getroot()
    query = {"library": library, "method": method, "arguments": args, "keywords": keywords}
    elements = [_element_of(value) for value in found]
    _log.add({**query, "stack": stack, "compiled_at": compiled_at}, _element_of(scope), elements, len(found))


def _record_key(method: str, text: str, scope: Any, results: int) -> None:
    """A key counts only where the scraper itself reads it, and not where a library does."""
    with suppress(Exception):
        if _log and _frames and (method != "key" or _frames.file_of(sys._getframe(3))) and (stack := _frames.stack()):
            query = {"library": "json", "method": method, "arguments": [text], "keywords": {}}
            _log.add({**query, "stack": stack, "compiled_at": None}, scope, [], results)


def _is_nothing(value: Any) -> bool:
    """XPath's functions give an empty string, false or zero where nothing matched."""
    return value is None or (isinstance(value, (str, float, bool)) and not value and _element_of(value) is None)


def _element_of(value: Any) -> Any:
    """The element that a result is, or came from."""
    if hasattr(type(value), "find_next"):
        return value if value.name else value.parent
    if not hasattr(type(value), "getparent"):
        return None
    if isinstance(getattr(value, "tag", None), str):
        return value
    parent = value.getparent()
    return parent.getparent() if getattr(value, "is_tail", False) else parent


def _trace(owner: Any, name: str, note: Callable[..., None], call: Callable[..., Any] | None = None) -> None:
    """Has `note(self, args, keywords, result)` called after each call of the method that the scraper is behind."""
    original = getattr(owner, name)

    @wraps(original)
    def traced(self: Any, /, *args: Any, **keywords: Any) -> Any:
        if _log is None or _thread.busy:
            return original(self, *args, **keywords)
        _thread.busy = True
        try:
            if _is_own_query(sys._getframe(1), args):
                return original(self, *args, **keywords)
            result = call(original, self, args, keywords) if call else original(self, *args, **keywords)
            with suppress(Exception):  # A query that cannot be recorded must not fail the scraper.
                note(self, args, keywords, result)
            return result
        finally:
            _thread.busy = False

    try:
        setattr(owner, name, traced)
    except TypeError:  # lxml's classes are compiled, and take a new method only through their real dictionary.
        gc.get_referents(vars(owner))[0][name] = traced
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def _trace_plainly(library: str, owner: Any, name: str, method: str | None = None) -> None:
    def note(self: Any, args: Any, keywords: Any, result: Any) -> None:
        _record(library, method or name, args, keywords, None, self, result)

    _trace(owner, name, note)


def _wrap_etree(etree: Any) -> None:
    for owner in (etree._Element, etree._ElementTree):
        for name in ("xpath", "find", "findall", "findtext"):
            _trace_plainly("lxml", owner, name)
    _trace_plainly("lxml", etree._Element, "cssselect")

    class XPath(etree.XPath):  # type: ignore[misc]
        """CSSSelector derives from it, unless that was imported first."""

        def __init__(self, path: Any, **keywords: Any) -> None:
            super().__init__(path, **keywords)
            _note_compiled(self, "XPath", path)

    _trace(XPath, "__call__", _note_compiled_call)
    etree.XPath = XPath


def _note_compiled(compiled: Any, method: str, text: Any) -> None:
    is_own = _thread.busy or _is_own_query(sys._getframe(2), (text,))
    compiled._traced = None if is_own else (method, text, _here())


def _note_compiled_call(compiled: Any, args: Any, keywords: Any, result: Any) -> None:
    if compiled._traced:
        method, text, place = compiled._traced
        _record("lxml", method, [text], keywords, place, args[0], result)


def _wrap_cssselect(module: Any) -> None:
    original = module.CSSSelector.__init__

    @wraps(original)
    def compile_css(self: Any, css: Any, *args: Any, **keywords: Any) -> None:
        original(self, css, *args, **keywords)
        _note_compiled(self, "CSSSelector", css)

    module.CSSSelector.__init__ = compile_css
    _trace(module.CSSSelector, "__call__", _note_compiled_call)


def _wrap_html(html: Any) -> None:
    for name in ("cssselect", "find_class", "get_element_by_id"):
        _trace_plainly("lxml", html.HtmlMixin, name)


def _wrap_parsel(module: Any) -> None:
    selector = module.Selector

    def with_owners(original: Any, self: Any, args: Any, keywords: Any) -> Any:
        """Texts and attribute values then know their elements."""
        before, selector._lxml_smart_strings = selector._lxml_smart_strings, True
        try:
            return original(self, *args, **keywords)
        finally:
            selector._lxml_smart_strings = before

    def noting(method: str) -> Callable[..., None]:
        def note(self: Any, args: Any, keywords: Any, result: Any) -> None:
            name, compiled_at, regions = method, None, getattr(_thread.links, "_traced", {})
            if args and method == "xpath" and args[0] in regions:
                name, text, compiled_at = regions[args[0]]
                args = [text]
            scope = self.root if method in ("css", "xpath") else None
            try:
                _record("parsel", name, args, keywords, compiled_at, scope, result)
            finally:
                for found in result:
                    if isinstance(getattr(found, "root", None), str):
                        found.root = str(found.root)

        return note

    for name in ("css", "xpath", "re"):
        if hasattr(selector, name):
            _trace(selector, name, noting(name), with_owners)


def _wrap_link_extractor(module: Any) -> None:
    """A crawl rule's regions are queried with none of the scraper's frames on the stack, and its CSS as XPath."""
    extractor = module.LxmlLinkExtractor
    create, extract = extractor.__init__, extractor.extract_links

    @wraps(create)
    def created(self: Any, *args: Any, **keywords: Any) -> None:
        create(self, *args, **keywords)
        css = keywords.get("restrict_css") or ()
        css, place = [css] if isinstance(css, str) else list(css), _here()
        self._traced = {path: ("xpath", path, place) for path in self.restrict_xpaths}
        self._traced.update({self.restrict_xpaths[i]: ("css", css[i], place) for i in range(-len(css), 0)})

    @wraps(extract)
    def extracted(self: Any, *args: Any, **keywords: Any) -> Any:
        _thread.links = self
        try:
            return extract(self, *args, **keywords)
        finally:
            _thread.links = None

    extractor.__init__, extractor.extract_links = created, extracted


def _wrap_soup(module: Any) -> None:
    for owner in (module.PageElement, module.Tag):
        for name in filter(_SOUP_QUERY.match, list(vars(owner))):
            method = re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name)
            _trace_plainly("bs4", owner, name, _SOUP_SYNONYMS.get(method, method))


_WRAPPERS: dict[str, Callable[[Any], None]] = {
    "lxml.etree": _wrap_etree,
    "lxml.cssselect": _wrap_cssselect,
    "lxml.html": _wrap_html,
    "parsel.selector": _wrap_parsel,
    "scrapy.linkextractors.lxmlhtml": _wrap_link_extractor,
    "bs4.element": _wrap_soup,
}
