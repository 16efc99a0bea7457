"""How a selector is run: on the whole page or in each of some rows, and for all its results or only the first."""

from dataclasses import dataclass

from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.selector import Selector


@dataclass(frozen=True)
class Scopes:
    old: list[ElementInfo] | None = None  # The rows that a nested field's selector is relative to.
    new: list[ElementInfo] | None = None
    first: bool = False  # Only the first result in each row is used, as with Beautiful Soup's `find`.

    def in_old(self, document: Document, selector: Selector) -> list[ElementInfo]:
        return self._found(document, selector, self.old)

    def in_new(self, document: Document, selector: Selector) -> list[ElementInfo]:
        return self._found(document, selector, self.new)

    def _found(self, document: Document, selector: Selector, rows: list[ElementInfo] | None) -> list[ElementInfo]:
        if not self.first:
            return document.elements(selector, rows)
        each = [document.elements(selector)] if rows is None else [document.elements(selector, [row]) for row in rows]
        return sorted({found[0] for found in each if found}, key=lambda element: element.index)
