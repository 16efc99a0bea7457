"""Finds an element again in another parser's tree of the same page."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from analysis.extraction.document import Document, ElementInfo

_Key = Callable[[Document, ElementInfo], Hashable]


def _names(_: Document, element: ElementInfo) -> Hashable:
    return element.tag.lower(), element.id, tuple(element.classes.split())


def _names_and_text(document: Document, element: ElementInfo) -> Hashable:
    return _names(document, element), document.model.text_of(element, 200).replace(" ", "")[:40]


def counterparts(elements: list[ElementInfo], source: Document, other: Document) -> list[ElementInfo]:
    """The third of its kind in one tree is the third in the other. One that a parser made up may have none."""
    if source is other:
        return elements
    found: dict[ElementInfo, ElementInfo] = {}
    for key in (_names_and_text, _names):
        if missing := [element for element in elements if element not in found]:
            own, theirs = _grouped(source, key), _grouped(other, key)
            for element in missing:
                if alike := theirs.get(kind := key(source, element)):
                    found[element] = alike[min(own[kind].index(element), len(alike) - 1)]
    return [found[element] for element in elements if element in found]


def _grouped(document: Document, key: _Key) -> dict[Hashable, list[ElementInfo]]:
    groups = defaultdict(list)
    for element in document.model.elements:
        groups[key(document, element)].append(element)
    return groups
