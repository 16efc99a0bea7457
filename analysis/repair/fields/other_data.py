"""Tells from a candidate's values that it is not the old field, however well its element fits the old place."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from analysis.extraction.document import ElementInfo
from analysis.extraction.other_values import MOST_ROWS, differ, differ_in_rows, has_another_size
from analysis.extraction.value_types import WORDS, shape_of
from analysis.repair.elements.match_features import Pair
from analysis.repair.fields.field_profile import FieldProfile, agreement

_MOST_ELEMENTS_IN_A_ROW = 80
_LONGEST_LABEL = 40
_SAME_PAGE = 0.6  # The share of its rarer words that it has kept.


class OtherData:
    def __init__(self, pair: Pair, old: FieldProfile, *, is_volatile: bool) -> None:
        self._pair, self._old, self._is_volatile = pair, old, is_volatile

    def is_in(self, new: FieldProfile) -> bool:
        """Tell whether the candidate holds other data. Values that kept their name or label may change freely."""
        old, rules = self._old, self._pair.rules
        if not old.values or not new.values or old.names == new.names != frozenset() or agreement(old, new) >= 0.5:
            return False
        ends = [(old.sample[end], new.sample[end]) for end in (0, -1)]
        if any(rules.share_a_term(*elements) for elements in ends) or _words_before(old) == _words_before(new) != "":
            return False
        if all(rules.was_its_neighbour(*elements) for elements in ends) or has_another_size(old.values, new.values):
            return True
        if self._is_volatile:
            return False
        if len(old.values) == len(new.values) == 1:
            return old.names.isdisjoint(new.names) and differ(old.text, new.text) and self._is_same_record(new)
        now = {text: value for value, texts in _rows(new) for text in texts} if self._values_by_row else {}
        pairs = [(value, now[name]) for name, value in self._values_by_row.items() if name in now]
        return differ_in_rows(pairs, len(old.values))

    def has_taken_its_cell(self, new: FieldProfile) -> bool:
        """Tell whether the field's place in a table holds other data, now that the table has other columns."""
        old, rules = self._old, self._pair.rules
        terms = rules.old_terms.of(old.sample[-1]), rules.new_terms.of(new.sample[-1])
        has_other_columns = terms[0] != terms[1] or _cells_in_row(old) != _cells_in_row(new)
        return bool(old.for_each_row) and has_other_columns and self.is_in(new)

    def _is_same_record(self, new: FieldProfile) -> bool:
        before, now = (
            field.page.roles.headline and field.page.model.text_of(field.page.roles.headline)
            for field in (self._old, new)
        )
        return bool(before) and before == now and self._pair.text_kept >= _SAME_PAGE

    @cached_property
    def _values_by_row(self) -> dict[str, str]:
        """The old values, each under its row's longest other text, which names the row."""
        values = {}
        for value, texts in _rows(self._old):
            name = max(texts, key=len, default="")
            # A section's name stays above a headline that changes, so it names no record.
            if name and (len(name) > len(value) or shape_of(value) != WORDS):
                values[name] = value
        return values


def _words_before(field: FieldProfile) -> str:
    """Return the label that each of its elements has before it in its parent, such as `last updated`."""
    text = field.page.model.text
    texts = {text[element.parent.start : element.start].strip(" :：") for element in field.sample if element.parent}
    label = texts.pop().lower() if len(texts) == 1 else ""
    return label if len(label) <= _LONGEST_LABEL and not any(map(str.isdigit, label)) else ""


def _cells_in_row(field: FieldProfile) -> int:
    row = next((above for above in islice(field.sample[-1].ancestry(), 5) if above.tag == "tr"), None)
    return len(row.children) if row else 0


def _rows(field: FieldProfile) -> list[tuple[str, list[str]]]:
    """Return each value, with the other texts in its row that no other row has."""
    places = range(min(len(field.filled), MOST_ROWS))
    texts = [list(dict.fromkeys(_texts_beside(field, place))) for place in places]
    counts = Counter(text for row in texts for text in row)
    return [
        (value, [text for text in row if counts[text] == 1]) for value, row in zip(field.values, texts, strict=False)
    ]


def _texts_beside(field: FieldProfile, place: int) -> Iterator[str]:
    """Yield the other texts of a value's row, which is the largest element that holds neither of its neighbours."""
    element = field.filled[place]
    neighbours = [other for other in field.filled[max(place - 1, 0) : place + 2] if other is not element]
    row: ElementInfo = element
    while row.parent and not any(map(row.parent.holds, neighbours)):
        row = row.parent
    for inner in field.page.model.inside(row)[:_MOST_ELEMENTS_IN_A_ROW]:
        if not element.holds(inner) and any(map(str.isalpha, inner.text)) and shape_of(inner.text) == WORDS:
            yield inner.text
