"""The measures of one output of a scraper: how many items and requests it has, and what each field holds."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from analysis.extraction.value_types import shares_of_shapes
from analysis.items.output import ScraperOutput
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


def profile_of(output: ScraperOutput) -> ItemProfile:
    fields: dict[str, FieldProfile] = {}
    items = [item for item in output.items if _add_object(fields, None, item, 0)]
    callbacks = Counter(request.callback[:_LONGEST_NAME] for request in output.requests if request.callback)
    return ItemProfile(len(items), fields, callbacks, _repeated(items))


def values_to_find(output: ScraperOutput) -> dict[str, list[str]]:
    """Return the values of each field, leaving out those that have too many."""
    fields = profile_of(output).fields
    return {name: profile.texts for name, profile in fields.items() if 0 < len(profile.texts) < _MOST_VALUES}


def _repeated(entries: list[Any]) -> int:
    """Return how many of them an earlier one equals, not counting blanks."""
    try:
        texts = [text for entry in entries if entry and (text := str(entry).strip())]
    except RecursionError:
        return 0
    return len(texts) - len(set(texts))


def _add_object(fields: dict[str, FieldProfile], parent: str | None, keys: dict[str, Any], depth: int) -> bool:
    """Says whether any key has a value."""
    has_value = False
    for key, value in keys.items():
        name = (key if parent is None else f"{parent}.{key}")[:_LONGEST_NAME]
        if name not in fields and len(fields) >= MOST_FIELDS:
            has_value |= value not in (None, "", [], {})
            continue
        profile = fields.setdefault(name, FieldProfile(parent))
        if _add_value(fields, name, value, depth):
            profile.filled += 1
            has_value = True
    return has_value


def _add_value(fields: dict[str, FieldProfile], name: str, value: Any, depth: int) -> bool:
    profile = fields[name]
    if isinstance(value, dict | list) and depth >= _DEEPEST:
        return bool(value)
    if isinstance(value, dict):
        has_value = _add_object(fields, name, value, depth + 1)
        profile.objects += has_value
        return has_value
    if isinstance(value, list):
        if _NESTING.isdisjoint(map(type, value)):
            entries = _add_texts(profile, value)
        else:
            entries = sum(_add_value(fields, name, entry, depth + isinstance(entry, list)) for entry in value)
        profile.entries += entries
        profile.repeated += _repeated(value) if entries > 1 else 0
        return entries > 0
    return _add_texts(profile, [value]) > 0


def _add_texts(profile: FieldProfile, values: list[Any]) -> int:
    """Gives the number that are not empty."""
    texts = [text for value in values if value is not None and (text := " ".join(str(value).split()))]
    profile.length += sum(map(len, texts))
    profile.texts += texts[: _MOST_VALUES - len(profile.texts)]
    return len(texts)
