"""A traced query as a selector, and a traced tree as a document, so that the repair engine can work on them."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from analysis.base.errors import InputError
from analysis.dom.element_query import Language
from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.engines import NOT_IN_NAME, NOT_XML, Engine
from analysis.extraction.selector import Selector
from analysis.extraction.selector_syntax import branches, union
from analysis.items.trace import TracedQuery, TreeRow
from analysis.patches.soup_filters import AXES, css_of, css_test, filter_of

_LANGUAGES: dict[str, Language] = {
    **dict.fromkeys(("css", "cssselect", "CSSSelector", "select", "select_one"), "css"),
    **dict.fromkeys(("xpath", "XPath", "find", "findall", "findtext"), "xpath"),
}
_FIRST = {"find", "findtext", "select_one", "get_element_by_id"} | {
    method for method in AXES if not method.endswith("s") and "_all_" not in method
}
_SOUP_ROOT = "[document]"


def is_soup_find(query: TracedQuery) -> bool:
    return query.library == "bs4" and not query.method.startswith("select")


def query_text(query: TracedQuery) -> str | None:
    """The string that it was given. For one of Beautiful Soup's `find` methods, it is the most particular one."""
    if is_soup_find(query):
        wanted = filter_of(query)
        given = [*wanted.attributes.values(), wanted.string, wanted.name]
    else:
        given = [*query.arguments[:1], *query.keywords.values()][:1]
    return next((text for text in given if isinstance(text, str)), None)


def selector_of(query: TracedQuery) -> Selector | None:
    """What the query amounts to, from its scope. None for one on JSON or text, or one that no selector can say."""
    text = query_text(query)
    if query.tree is None or query.library == "json":
        return None
    if is_soup_find(query):
        css = css_of(filter_of(query)) if query.method in (*AXES, "find", "find_all") else None
        if css and query.method in AXES:
            return _valid("xpath", xpath_for(css, f"{AXES[query.method]}::"))
        return _valid("css", css)
    if text is not None and query.method in ("find_class", "get_element_by_id"):
        return _valid("css", css_test("class" if query.method == "find_class" else "id", text))
    if text is None or query.method not in _LANGUAGES:
        return None
    return _valid(_LANGUAGES[query.method], text.replace(":-soup-contains(", ":contains("))


def takes_first(query: TracedQuery) -> bool:
    """Whether the call itself gives only the first match."""
    return query.method in _FIRST


def xpath_for(css: str, start: str) -> str | None:
    """`start` is what leads to the first step, such as `.//`."""
    from cssselect import SelectorError
    from parsel.csstranslator import HTMLTranslator

    paths = []
    for branch in branches(css, "css"):
        child = re.match(r":scope\s*>\s*", branch)
        try:
            path = HTMLTranslator().css_to_xpath(branch[child.end() :] if child else branch, "./" if child else start)
        except SelectorError:
            return None
        paths.append(path.replace("/descendant-or-self::*/", "//").replace("@class and contains(", "contains("))
    return union(paths, "xpath")


def _valid(language: Language, text: str | None) -> Selector | None:
    if not text:
        return None
    try:
        selector = Selector.read(f"{language}:{text}")
        document_of([TreeRow("html", {}, -1, "", "")]).find(selector)
    except InputError:
        return None
    return None if language == "xpath" and re.search(r"[=,(\[]\s*\$\w", text) else selector


class TracedDocument(Document):
    """The very tree that the scraper's parser made, whichever that was."""

    def __init__(self, natives: list[Any]) -> None:
        self.engine, self._natives = Engine(natives[0]), natives

    def at(self, rows: Iterable[int]) -> list[ElementInfo]:
        return list(dict.fromkeys(self.info(self._natives[row]) for row in rows))

    def row_of(self, element: ElementInfo) -> int:
        return self._rows[element.native]

    @cached_property
    def _rows(self) -> dict[Any, int]:
        return {native: row for row, native in enumerate(self._natives)}


def document_of(tree: list[TreeRow]) -> TracedDocument:
    """Beautiful Soup has a node above `html`, and here the two are one."""
    from lxml import etree
    from lxml.html import html_parser

    natives: list[Any] = []
    for row in tree:
        tag = NOT_IN_NAME.sub("_", row.tag.rpartition("}")[2]) or "_"
        if not natives:
            element = html_parser.makeelement("html" if row.tag == _SOUP_ROOT else tag)
        elif tag == "html" and tree[row.parent].tag == _SOUP_ROOT:
            element = natives[0]
        else:
            element = etree.SubElement(natives[row.parent], tag)
            element.tail = NOT_XML.sub(" ", row.tail) or None
        element.text = NOT_XML.sub(" ", row.text) or None
        for name, value in row.attributes.items():
            element.set(NOT_IN_NAME.sub("_", name) or "_", NOT_XML.sub(" ", value))
        natives.append(element)
    return TracedDocument(natives)
