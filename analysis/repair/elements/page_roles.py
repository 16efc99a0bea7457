"""What an element is to its own page: the prose, the headline, boilerplate, or a value that the metadata repeats.

A role outlasts both a redesign and a change of record, which an element's names and text do not.
"""

import re
from collections import defaultdict
from functools import cached_property

from analysis.dom.main_content import main_content
from analysis.extraction.document import ElementInfo, Model
from analysis.repair.elements.element_features import kind_of
from analysis.repair.elements.list_items import common_ancestor
from analysis.repair.elements.page_metadata import Metadata

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_INLINE = frozenset(
    {"a", "abbr", "b", "br", "cite", "code", "em", "font", "i", "mark", "q", "s", "small", "span", "strong", "sub"}
    | {"sup", "time", "u"}
)
_SHORTEST_PARAGRAPH = 60
_HIDDEN_NAME = re.compile(r"(?:^|[\s_-])(?:hidden|sr-only|visually-?hidden|d-none)(?:$|\s)")
_HIDDEN_STYLE = re.compile(r"display:\s*none|visibility:\s*hidden")


class PageRoles:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.metadata = Metadata(model)

    @cached_property
    def settings(self) -> list[int]:
        """For each element, a number that is equal for the items of a list, and for one field across those items."""
        known: dict[tuple[int, str], int] = {}
        numbers: list[int] = []
        for element in self.model.elements:
            key = numbers[element.parent.index] if element.parent else -1, kind_of(element)
            numbers.append(known.setdefault(key, len(known)))
        return numbers

    @cached_property
    def is_main(self) -> bytearray:
        """For each element, whether it is of the main content."""
        if self.model.tree.body.tag != "body":  # lxml does not move into the body what stands after it.
            return bytearray(b"\1" * len(self.model.elements))
        return main_content(self.model.tree).is_main

    @cached_property
    def paragraphs(self) -> list[ElementInfo]:
        """Those of the largest block of prose."""
        blocks: dict[tuple[str, int, str], list[ElementInfo]] = defaultdict(list)
        for element in self.model.elements:
            if element.end - element.start > _SHORTEST_PARAGRAPH and element.parent and _is_paragraph(element):
                blocks[element.tag, element.depth, element.parent.tag].append(element)
        return max((run for block in blocks.values() for run in _runs(block)), key=self._weight, default=[])

    @cached_property
    def prose(self) -> ElementInfo | None:
        """The element that holds those paragraphs."""
        return common_ancestor(self.paragraphs) if self.paragraphs else None

    @cached_property
    def headline(self) -> ElementInfo | None:
        """The heading that the page's title repeats, or else its first `h1`."""
        headings = [element for element in self.model.elements if element.tag in ("h1", "h2")][:40]

        def likelihood(heading: ElementInfo) -> float:
            echo = self.metadata.echoes(self.model.text_of(heading)).get("title", 0)
            return 2 * echo + (heading.tag == "h1") + 0.3 * self.is_main[heading.index]

        best = max((heading for heading in headings if heading.end > heading.start), key=likelihood, default=None)
        return best if best and likelihood(best) >= 1 else None

    def _weight(self, paragraphs: list[ElementInfo]) -> float:
        return sum((one.end - one.start) * (1 if self.is_main[one.index] else 0.3) for one in paragraphs)


def is_hidden(element: ElementInfo) -> bool:
    return any(
        "hidden" in step.attributes
        or step.tag in ("noscript", "template")
        or _HIDDEN_STYLE.search(step.attributes.get("style", ""))
        or (step is element and _HIDDEN_NAME.search(step.classes))
        for step in element.ancestry()
        if step.depth > 2
    )


def _is_paragraph(element: ElementInfo) -> bool:
    if element.tag in _INLINE or element.tag in HEADINGS or element.tag in ("title", "option"):
        return False
    running = [child.end - child.start for child in element.children if child.tag in _INLINE and child.tag != "a"]
    length = len(element.text) + (sum(running) if element.tag == "p" or element.text else 0)
    return length > max(_SHORTEST_PARAGRAPH, (element.end - element.start) / 2)


def _runs(paragraphs: list[ElementInfo]) -> list[list[ElementInfo]]:
    """Neighbours belong together if they have a near ancestor in common."""
    runs = [[paragraphs[0]]]
    for paragraph in paragraphs[1:]:
        shared = common_ancestor([runs[-1][-1], paragraph])
        if paragraph.depth - shared.depth > 4:
            runs.append([])
        runs[-1].append(paragraph)
    return runs
