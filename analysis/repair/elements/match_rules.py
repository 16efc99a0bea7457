"""Rules that decide a match without scoring.

A label identifies the value next to it. An element that already existed cannot be the replacement.
"""

import re
from collections import defaultdict
from functools import cached_property
from itertools import islice

from analysis.extraction.document import ElementInfo, Model
from analysis.extraction.value_types import EMPTY, WORDS, shape_of
from analysis.repair.elements.element_features import kind_of, name_words

_TERM_TAGS = frozenset({"dt", "th", "label", "b", "strong"})
_LONGEST_TERM = 40
_SMALL_BLOCK = 40  # Elements.
_FIXED_SHAPES = frozenset({"a price", "a date"})
_STRUCK_TAGS = frozenset({"del", "s", "strike"})
_STRUCK_WORDS = frozenset({"old", "wa", "former", "strike", "strikethrough"})  # As `name_words` gives them.


class Terms:
    """The word that says what each element of a page holds: its column's heading, its label, or a meta tag's name."""

    def __init__(self, model: Model) -> None:
        self._model = model

    @cached_property
    def holders(self) -> dict[str, list[ElementInfo]]:
        holders: dict[str, list[ElementInfo]] = defaultdict(list)
        for element in self._model.elements:
            if element.tag == "meta" and (name := element.attributes.get("property") or element.attributes.get("name")):
                holders[name].append(element)
            elif element.tag == "table":
                self._add_columns(element, holders)
            elif len(element.children) > 1:
                for term, value in zip(element.children, element.children[1:], strict=False):
                    if term.tag in _TERM_TAGS and value.tag != term.tag and (text := self._term(term)):
                        holders[text].append(value)
        return holders

    @cached_property
    def _by_element(self) -> dict[ElementInfo, str]:
        return {element: term for term, elements in self.holders.items() for element in elements}

    def of(self, element: ElementInfo) -> str:
        """Return the element's own term, or that of the cell or value that it is a part of."""
        near = (above for above in islice(element.ancestry(), 3) if above.size <= element.size + 8)
        return next((self._by_element[above] for above in near if above in self._by_element), "")

    def _add_columns(self, table: ElementInfo, holders: dict[str, list[ElementInfo]]) -> None:
        rows = [row for part in table.children for row in ([part] if part.tag == "tr" else part.children)]
        headings = rows[0].children if rows else []
        if len(headings) > 1 and all(map(self._is_heading, headings)):
            terms = [self._term(cell) for cell in headings]
            for row in rows[1:]:
                for term, cell in zip(terms, row.children if len(row.children) == len(terms) else (), strict=False):
                    holders[term] += [cell] if term else []

    def _is_heading(self, cell: ElementInfo) -> bool:
        """Tell whether a cell of the first row is a `th`, or is set like one: in `thead`, or all in bold."""
        if cell.tag == "th" or any(above.tag == "thead" for above in islice(cell.ancestry(), 3)):
            return True
        bold = (inner for inner in self._model.inside(cell) if inner.tag in ("b", "strong"))
        return any((inner.start, inner.end) == (cell.start, cell.end) for inner in bold)

    def _term(self, element: ElementInfo) -> str:
        text = self._model.text_of(element, _LONGEST_TERM + 1).strip(" :：*").lower()
        return text if len(text) <= _LONGEST_TERM and not re.search(r"\d", text) else ""


class MatchRules:
    def __init__(self, old: Model, new: Model) -> None:
        self._old, self._new = old, new
        self.old_terms, self.new_terms = Terms(old), Terms(new)

    def under_its_term(self, old: ElementInfo) -> list[ElementInfo]:
        holders = self.new_terms.holders.get(term, []) if (term := self.old_terms.of(old)) else []
        return [element for holder in holders[:3] + holders[-1:] for element in (holder, *self._new.inside(holder)[:3])]

    def share_a_term(self, old: ElementInfo, new: ElementInfo) -> bool:
        return self.old_terms.of(old) == self.new_terms.of(new) != ""

    def rule_out(self, old: ElementInfo, new: ElementInfo) -> bool:
        return self.contradict(old, new) or self.was_its_neighbour(old, new) or self._holds_another_thing(old, new)

    def contradict(self, old: ElementInfo, new: ElementInfo) -> bool:
        """Tell whether the page itself says that it is something else. This rule alone is never outweighed."""
        is_old_price = _is_struck(new) and not _is_struck(old) and shape_of(self._old.text_of(old)) in _FIXED_SHAPES
        is_old_price = is_old_price and not _is_the_only_namesake(old, new, self._new)
        return is_old_price or self._has_another_term(old, new) or self._stood_beside_it(old, new)

    def _stood_beside_it(self, old: ElementInfo, new: ElementInfo) -> bool:
        """Tell whether the new element was there already, with the same text, and was not the field."""
        text = self._new.text_of(new)
        if not old.parent or old.parent.size > _SMALL_BLOCK or new.label == old.label or text in self._old.text_of(old):
            return False
        beside = (
            neighbour
            for neighbour in self._old.inside(old.parent)
            if neighbour.label == new.label and not old.holds(neighbour)
        )
        return any(self._old.text_of(neighbour) == text for neighbour in beside)

    def _has_another_term(self, old: ElementInfo, new: ElementInfo) -> bool:
        own, other = self.old_terms.of(old), self.new_terms.of(new)
        if (
            own == other
            or not own
            or not other
            or (self._old.text_of(old) == self._new.text_of(new) != "" and old.names == new.names != ())
        ):
            return False
        return other in self.old_terms.holders or own in self.new_terms.holders

    def was_its_neighbour(self, old: ElementInfo, new: ElementInfo) -> bool:
        """Tell whether an element with the new one's names stood beside the old one, with a value like its own."""
        if not old.parent or not new.parent or not new.names or kind_of(old) == kind_of(new):
            return False
        before, now = (
            [element for element in parent.children if element.label == new.label]
            for parent in (old.parent, new.parent)
        )
        if len(before) < len(now):
            return False
        was, text = self._old.text_of(before[0]), self._new.text_of(new)
        # One whose wording changed may have taken over the other's job.
        return was == text != "" or (shape_of(was) == shape_of(text) and shape_of(was) not in (WORDS, EMPTY))

    def _holds_another_thing(self, old: ElementInfo, new: ElementInfo) -> bool:
        was, text = shape_of(self._old.text_of(old)), self._new.text_of(new)
        if was not in _FIXED_SHAPES:
            return False
        if (now := shape_of(text)) == WORDS and not re.search(r"\d", text):
            return old.label != new.label
        return now in _FIXED_SHAPES and now != was


def _is_struck(element: ElementInfo) -> bool:
    return any(
        step.tag in _STRUCK_TAGS or name_words(step.classes) & _STRUCK_WORDS for step in islice(element.ancestry(), 2)
    )


def _is_the_only_namesake(old: ElementInfo, new: ElementInfo, model: Model) -> bool:
    """Tell whether it alone in its block has the old one's names, as a regular price has that a sale strikes out."""
    *_, block = islice(new.ancestry(), 3)
    namesakes = (other for other in model.inside(block)[:_SMALL_BLOCK] if other.names == old.names)
    return old.names == new.names != () and all(map(_is_struck, namesakes))
