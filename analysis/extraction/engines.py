"""The two trees that a scraper may see. Scrapy's differs from a browser's: it adds no `tbody`, for one.

Both are made of lxml's elements and queried by parsel, so that they take the same selectors. XML has only one tree.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Literal

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.outages import UnreadableError
from analysis.dom.element_query import Language, invalid_selector
from analysis.dom.html_parser import Comment, Element, Text, decode, parse
from analysis.dom.xml_parser import drop_default_namespaces, namespaces_of, parse_xml

EngineName = Literal["parsel", "html5"]
# Each prefix with its URI.
Namespaces = tuple[tuple[str, str], ...]
ENGINES: tuple[EngineName, ...] = ("parsel", "html5")

# lxml refuses these in a tree that it did not parse itself.
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PREFIX = re.compile(r"([A-Za-z_][\w.-]*+)[:|](?=[A-Za-z_*])", re.ASCII)
NOT_IN_NAME = re.compile(r"""[\s"'<>/&{}\x00-\x1f\ud800-\udfff\ufffe\uffff]""")


class Engine:
    """A parsed page."""

    def __init__(self, root: Any, namespaces: dict[str, str] | None = None) -> None:
        """With `namespaces`, it is XML."""
        self.root, self._namespaces = root, namespaces

    def run(self, language: Language, query: str, within: Any) -> list[Any]:
        """Elements, texts that know their element, or one scalar. Raises InputError if the query is not valid."""
        from cssselect import SelectorError

        # A prefix that the page does not declare finds nothing.
        prefixes = {prefix: "urn:none" for prefix in _PREFIX.findall(query) if prefix not in ("re", "set", "xml")}
        kind, prefixes = ("html", prefixes) if self._namespaces is None else ("xml", prefixes | self._namespaces)
        scope = _selector_class()(root=within, type=kind, namespaces=prefixes)
        try:
            return list(scope.css(query) if language == "css" else scope.xpath(query))
        except (SelectorError, ValueError, RecursionError, TypeError, IndexError, re.error) as error:
            raise self._invalid(language, query, error) from None

    def _invalid(self, language: Language, query: str, error: Exception) -> InputError:
        from lxml.etree import XPath, XPathSyntaxError

        if language == "css" and re.search(r"\[\*?\]", query):
            return InputError(f"{query!r} is not valid CSS, but it looks like JMESPath. Write it as jmespath:{query}")
        if language == "css" and re.search(r"[/@]|\w\(\)|^[\w-]+\(|\[\d+\]", query):
            try:
                XPath(query)
            except (XPathSyntaxError, ValueError):
                pass
            else:
                return InputError(f"{query!r} is not valid CSS, but it looks like XPath. Write it as xpath:{query}")
        return invalid_selector(query, language, error)


class _Html5(Engine):
    def __init__(self, source: Element) -> None:
        from lxml.html import html_parser

        super().__init__(html_parser.makeelement("html"))
        self._sources = {self.root: source}
        pending = [self.root]
        while pending:
            pending += self._fill(pending.pop())

    def run(self, language: Language, query: str, within: Any) -> list[Any]:
        try:
            return super().run(language, query, within)
        except InputError as refusal:  # A browser knows more CSS than parsel does, such as `:nth-child(2 of p)`.
            source = self._sources[within]
            try:
                found = source.select(query) if language == "css" else source.xpath(query)
            except (ValueError, TypeError, NotImplementedError, RecursionError):
                raise refusal from None
            copies: dict[Any, Any] = {source: copy for copy, source in self._sources.items()}
            if not isinstance(found, list) or not all(item in copies for item in found):
                raise
            return [copies[item] for item in found]

    def _fill(self, copy: Any) -> Iterator[Any]:
        """Gives it its source's attributes and contents, and yields its child elements, which are still empty."""
        from lxml import etree

        source, last = self._sources[copy], None
        for name in source.attrs:
            copy.set(NOT_IN_NAME.sub("_", name), NOT_XML.sub(" ", source.attr(name) or ""))
        for child in source:
            if type(child) is Element:
                self._sources[last := etree.SubElement(copy, NOT_IN_NAME.sub("_", child.tag))] = child
                yield last
            elif type(child) is Comment:
                copy.append(last := etree.Comment(""))
                last.text = NOT_XML.sub(" ", child.data)
            elif type(child) is Text and last is None:
                copy.text = (copy.text or "") + NOT_XML.sub(" ", child.data)
            elif type(child) is Text and last is not None:
                last.tail = (last.tail or "") + NOT_XML.sub(" ", child.data)


def open_engine(name: EngineName, body: bytes, content_type: str | None, namespaces: Namespaces = ()) -> Engine:
    if sniff_format(body, content_type) == "xml":
        with suppress(UnreadableError):
            root = parse_xml(body, content_type)
            drop_default_namespaces(root, frozenset(uri for _, uri in namespaces))
            return Engine(root, namespaces_of(root) | dict(namespaces))
    if name == "html5":
        return _Html5(parse(body, content_type))
    root = _selector_class()(text=decode(body, content_type).strip() or "<html></html>", type="html").root
    root.getroottree().parser.set_element_class_lookup()  # lxml.html would run Python for each element that is met.
    return Engine(root)


def contents(element: Any) -> Iterator[Any]:
    """Its child elements and, as `str`, its texts."""
    if element.text:
        yield element.text
    for child in element:
        if isinstance(child.tag, str):  # A comment's tag is a function.
            yield child
        if child.tail:
            yield child.tail


def whole_text(element: Any) -> str:
    """With its white space tidied."""
    return " ".join(_string_value()(element).split())


def as_parsel_gives(result: Any) -> str:
    """An element's or a comment's markup, or a scalar as text."""
    return str(_selector_class()(root=result, type="html").get())


@cache
def _string_value() -> Any:
    from lxml.etree import XPath

    return XPath("string()", smart_strings=False)


@cache
def _selector_class() -> Any:
    import parsel

    class LocatingSelector(parsel.Selector):
        _lxml_smart_strings = True  # A text or an attribute's value then knows its element.

        def __new__(cls, *_: Any, root: Any = None, _expr: str | None = None, **__: Any) -> Any:
            """A query's results come bare. To wrap each in a selector would take as long as the query."""
            return super().__new__(cls) if _expr is None else root

    return LocatingSelector
