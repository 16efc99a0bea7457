"""Selectors for an element that a user points at, and for the lists that it is in."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest

from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.selector import Selector
from analysis.repair.elements.list_items import peers
from analysis.repair.writing.selector_generator import write_selectors

_FOR_EACH_GROUP = 2
_LEVELS = 6
# Where an image keeps its address until a script moves it to `src`.
_LAZY_ADDRESS = re.compile(r"data-(?:[\w-]*src(?:set)?|original|lazy(?:load)?|image|url)")


def selectors_at(
    document: Document, element: ElementInfo, old: Selector, scopes: list[ElementInfo] | None, expected: int
) -> list[Selector]:
    """In the manner of `old`. Those that find about the `expected` number come first, and of those the sturdiest."""
    element, manner = _reading(document, element, old)
    groups = [group for group in _groups(document, element, scopes) if group]
    groups.sort(key=lambda group: max(len(group) / max(expected, 1), expected / len(group)))
    each = [_written(document, groups, variant, scopes) for variant in _with_lazy_addresses(element, manner)]
    return [selector for alike in zip_longest(*each) for selector in alike if selector]


def row_selectors_at(
    document: Document, element: ElementInfo, old: Selector, scopes: list[ElementInfo] | None
) -> list[Selector]:
    """The nearest thing around the element that stands in a list comes first."""
    around = [one for one in islice(element.ancestry(), _LEVELS) if one.tag not in ("html", "body")]
    groups = [_within(peers(document.model, [one]), scopes) for one in around]
    lists = [group for group in groups if len(group) > 1]
    return _written(document, sorted(lists, key=lambda group: not _is_list(group)) or groups, old, scopes)


def _is_list(group: list[ElementInfo]) -> bool:
    return len({one.parent for one in group}) < len(group) / 2 + 1 and group[0].tag not in ("td", "th")


def _written(
    document: Document, groups: list[list[ElementInfo]], manner: Selector, scopes: list[ElementInfo] | None
) -> list[Selector]:
    distinct = [list(group) for group in dict.fromkeys(map(tuple, groups)) if group][:4]
    written = (islice(write_selectors(document, group, manner, scopes), _FOR_EACH_GROUP) for group in distinct)
    return [selector for some in written for selector in some]


def _reading(document: Document, element: ElementInfo, old: Selector) -> tuple[ElementInfo, Selector]:
    """A click lands on the words of a link, when it is the link's address that is read."""
    if element.tag == "img" and (not old.attribute or _is_address(old.attribute)):
        own = [name for name in (old.attribute, "src", *element.attributes) if name and _is_address(name)]
        if name := next(filter(element.attr, own), None):
            return element, old.reading(name)
    if old.attribute:
        near = [*islice(element.ancestry(), _LEVELS), *document.model.inside(element)]
        if holder := next((one for one in near if one.attr(old.attribute) is not None), None):
            return holder, old
    elif not old.ending or _squeezed(document.value(old, element)) == _squeezed(document.model.text_of(element, 10**6)):
        return element, old
    if not element.children:
        return element, replace(old, ending="::text" if old.language == "css" else "/text()", written="")
    return element, old.reading(None)


def _with_lazy_addresses(element: ElementInfo, manner: Selector) -> list[Selector]:
    """Return the ways to read an image's address. Its `src` is a placeholder if it is loaded late, so it comes last."""
    if manner.attribute not in ("src", "srcset"):
        return [manner]
    lazy = [name for name, value in element.attributes.items() if value and _LAZY_ADDRESS.fullmatch(name)]
    return [*map(manner.reading, lazy), manner]


def _is_address(attribute: str) -> bool:
    return attribute in ("src", "srcset") or bool(_LAZY_ADDRESS.fullmatch(attribute))


def _squeezed(text: str | None) -> str:
    return "".join((text or "").split())


def _groups(document: Document, element: ElementInfo, scopes: list[ElementInfo] | None) -> Iterator[list[ElementInfo]]:
    alike = _within(peers(document.model, [element]), scopes)
    if element not in alike:
        return
    column = [one for one in alike if one.place == element.place]
    yield from (alike, column, [element]) if scopes is None else (column, alike)
    yield [one for one in column if one.parent and element.parent and one.parent.place == element.parent.place]
    yield [one for one in alike if one.parent is element.parent] if scopes is None else []


def _within(elements: list[ElementInfo], scopes: list[ElementInfo] | None) -> list[ElementInfo]:
    if scopes is None:
        return elements
    rows = set(scopes)
    return [one for one in elements if not rows.isdisjoint(one.ancestry())]
