"""The measures of one output of a scraper: how many items and requests it has, and what each field holds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from analysis.extraction.value_types import shares_of_shapes
from analysis.items.value_reading import ValueReading

MOST_FIELDS = 100
_LONGEST_NAME = 100
_DEEPEST = 4
_NESTING = frozenset({dict, list})
_VALUES_SAMPLED = 200
_MOST_VALUES = 5_000
_FEWEST_TO_REPEAT = 4


@dataclass
class FieldProfile:
    parent: str | None  # The field whose objects it is a key of.
    filled: int = 0  # The objects in which it has a value.
    objects: int = 0  # Those that it holds itself.
    entries: int = 0  # In all its lists together.
    length: int = 0  # Characters, in all its values together.
    repeated: int = 0  # The entries that an earlier one in the same list equals.
    texts: list[str] = field(default_factory=list)  # Its values, up to some thousands.

    @cached_property
    def values(self) -> list[str]:
        """The first few."""
        return self.texts[:_VALUES_SAMPLED]

    @cached_property
    def reading(self) -> ValueReading:
        return ValueReading(self.values)

    @property
    def repeats(self) -> float | None:
        """The share of its entries that come again, if it has enough to tell."""
        return self.repeated / self.entries if self.entries >= _FEWEST_TO_REPEAT else None

    @cached_property
    def shapes(self) -> Counter[str]:
        """The share of its values that has each."""
        return shares_of_shapes(self.values)


@dataclass(frozen=True)
class ItemProfile:
    items: int  # Not counting those without any value.
    fields: dict[str, FieldProfile]  # A nested key is named as in "seller.name", after its parent.
    requests: Counter[str]  # A spider's, by callback.
    repeated: int = 0  # The items that an earlier one equals.

    @property
    def repeats(self) -> float | None:
        """The share of the items that come again, if there are enough to tell."""
        return self.repeated / self.items if self.items >= _FEWEST_TO_REPEAT else None

    def has_another_like(self, name: str) -> bool:
        """Tell whether another field has values of one of this field's forms, as a second price has."""
        forms = self.fields[name].reading.forms.keys()
        others = (profile for other, profile in self.fields.items() if other != name and profile.values)
        return any(not forms.isdisjoint(profile.reading.forms) for profile in others)

    def twins_of(self, name: str) -> list[str]:
        """Return the other fields that have nearly the same values in the same order."""
        own = self.fields[name].values
        return [
            other
            for other, profile in self.fields.items()
            if other != name and own and sum(map(str.__eq__, own, profile.values)) >= 0.8 * len(own)
        ]

    def rows_of(self, parent: str | None) -> int:
        """How many objects could have a key of this parent's."""
        if parent is None:
            return self.items
        return self.fields[parent].objects if parent in self.fields else 0

    @property
    def values_to_find(self) -> dict[str, list[str]]:
        """The values of each field, leaving out those that have too many."""
        return {name: profile.texts for name, profile in self.fields.items() if 0 < len(profile.texts) < _MOST_VALUES}


def profile_items(items: list[dict[str, Any]], callbacks: list[str], *, counts_blanks: bool) -> ItemProfile:
    """Measure the items. With `counts_blanks`, an item or an object counts even if none of its keys has a value."""
    requests = Counter(callback[:_LONGEST_NAME] for callback in callbacks)
    tally = _Tally(counts_blanks)
    with_values = tally.add_items(items)
    return ItemProfile(len(items if counts_blanks else with_values), tally.fields, requests, _repeated(with_values))


def _repeated(entries: list[Any]) -> int:
    """Return how many of them an earlier one equals, not counting blanks."""
    try:
        texts = [text for entry in entries if entry and (text := str(entry).strip())]
    except RecursionError:
        return 0
    return len(texts) - len(set(texts))


class _Tally:
    """Builds the fields' profiles. What adds an object or a value returns whether that holds any value."""

    def __init__(self, counts_blanks: bool) -> None:
        self.fields: dict[str, FieldProfile] = {}
        self._counts_blanks = counts_blanks

    def add_items(self, items: list[dict[str, Any]]) -> list[Any]:
        """Add the items, and return what tells apart those that have a value."""
        names = set(chain.from_iterable(items))
        # A selector's list is a single column, which can be thousands of values long.
        if len(names) == 1 and len(name := names.pop()) <= _LONGEST_NAME:
            column = [item.get(name) for item in items]
            if _NESTING.isdisjoint(map(type, column)):
                profile = self.fields[name] = FieldProfile(None)
                profile.filled = _add_texts(profile, column)
                return [repr(value) for value in column if value is not None and str(value).strip()]
        return [item for item in items if self.add_object(None, item, 0)]

    def add_object(self, parent: str | None, keys: dict[str, Any], depth: int) -> bool:
        has_value = False
        for key, value in keys.items():
            name = (key if parent is None else f"{parent}.{key}")[:_LONGEST_NAME]
            if name not in self.fields:
                if len(self.fields) >= MOST_FIELDS:
                    has_value |= value not in (None, "", [], {})
                    continue
                self.fields[name] = FieldProfile(parent)
            is_filled = value is not None and self._add_value(name, value, depth)
            self.fields[name].filled += is_filled or (self._counts_blanks and bool(value) and type(value) in _NESTING)
            has_value |= is_filled
        return has_value

    def _add_value(self, name: str, value: Any, depth: int) -> bool:
        profile = self.fields[name]
        if type(value) not in _NESTING:
            return _add_texts(profile, [value]) > 0
        if depth >= _DEEPEST:
            return bool(value)
        if isinstance(value, dict):
            has_value = self.add_object(name, value, depth + 1)
            profile.objects += has_value or self._counts_blanks
            return has_value
        if _NESTING.isdisjoint(map(type, value)):
            entries = _add_texts(profile, value)
        else:
            entries = sum(self._add_value(name, entry, depth + isinstance(entry, list)) for entry in value)
        profile.entries += entries
        profile.repeated += _repeated(value) if entries > 1 else 0
        return entries > 0


def _add_texts(profile: FieldProfile, values: list[Any]) -> int:
    """Add the values, and return how many are not empty."""
    texts = [text for value in values if value is not None and (text := " ".join(str(value).split()))]
    profile.length += sum(map(len, texts))
    profile.texts += texts[: _MOST_VALUES - len(profile.texts)]
    return len(texts)
