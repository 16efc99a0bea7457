"""The two trees that a scraper may see. Scrapy's differs from a browser's: it adds no `tbody`, for one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, Protocol

from analysis.base.errors import InputError
from analysis.dom.element_query import invalid_selector, select_elements
from analysis.dom.html_parser import Element, Text, decode, parse
from analysis.extraction.selector import Selector

EngineName = Literal["parsel", "html5"]
ENGINES: tuple[EngineName, ...] = ("parsel", "html5")


class Engine(Protocol):
    """A parsed page. Its elements are the parser's own."""

    root: Any

    def find(self, selector: Selector, within: Any) -> list[Any]:
        """The elements, in document order. Raises InputError for a selector that is not valid."""

    def contents(self, element: Any) -> Iterator[Any]:
        """Its child elements and, as `str`, its texts."""

    def attributes(self, element: Any) -> Mapping[str, str]: ...

    def parent(self, element: Any) -> Any: ...

    def text(self, element: Any) -> str: ...

    def markup(self, element: Any) -> str: ...


def open_engine(name: EngineName, body: bytes, charset: str | None) -> Engine:
    return _Parsel(body, charset) if name == "parsel" else _Html5(body, charset)


class _Html5:
    def __init__(self, body: bytes, charset: str | None) -> None:
        self.root = parse(body, charset)

    def find(self, selector: Selector, within: Element) -> list[Element]:
        found = select_elements(within, f"{selector.language}:{selector.finder}")
        if within is self.root and selector.language == "css" and self.root.matches(selector.finder):
            return [self.root, *(element for element in found if element != self.root)]
        return found

    def contents(self, element: Element) -> Iterator[Element | str]:
        for child in element:
            if type(child) is Text:
                yield child.data
            elif type(child) is Element:
                yield child

    def attributes(self, element: Element) -> Mapping[str, str]:
        return {name: element.attr(name) or "" for name in element.attrs}

    def parent(self, element: Element) -> Element | None:
        return parent if isinstance(parent := element.parent, Element) else None

    def text(self, element: Element) -> str:
        return element.text

    def markup(self, element: Element) -> str:
        return element.serialize()


class _Parsel:
    def __init__(self, body: bytes, charset: str | None) -> None:
        import parsel

        self._selector = parsel.Selector
        self.root = parsel.Selector(text=decode(body, charset).strip() or "<html></html>", type="html").root

    def find(self, selector: Selector, within: Any) -> list[Any]:
        from cssselect import SelectorError

        scope = self._selector(root=within, type="html")
        try:
            found = scope.css(selector.finder) if selector.language == "css" else scope.xpath(selector.finder)
        except (SelectorError, ValueError, RecursionError, TypeError, re.error) as error:
            raise invalid_selector(selector.finder, selector.language, error) from None
        if any(isinstance(item.root, str | bool | float) for item in found):
            raise InputError(
                f"{selector.finder!r} gives values, not elements. End it with /text() or /@name, or drop that."
            )
        return [item.root for item in found if isinstance(item.root.tag, str)]

    def contents(self, element: Any) -> Iterator[Any]:
        if element.text:
            yield element.text
        for child in element:
            if isinstance(child.tag, str):  # A comment's tag is a function.
                yield child
            if child.tail:
                yield child.tail

    def attributes(self, element: Any) -> Mapping[str, str]:
        return dict(element.items())

    def parent(self, element: Any) -> Any:
        return element.getparent()

    def text(self, element: Any) -> str:
        return str(element.xpath("string()"))

    def markup(self, element: Any) -> str:
        return str(self._selector(root=element, type="html").get())
