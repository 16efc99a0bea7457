"""What a page says of itself in `<title>`, `<meta>` and JSON-LD, and which of that a text repeats."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from analysis.extraction.document import ElementInfo, Model
from analysis.repair.elements.element_features import name_words, words_in

VALUE_ATTRIBUTES = ("content", "value")
# Open Graph, Dublin Core and schema.org have several words for one property.
_SYNONYMS = {"headline": "title", "creator": "author", "byl": "author", "byline": "author", "abstract": "description"}
_SYNONYMS |= {"tag": "keyword", "published": "date", "modified": "date", "pubdate": "date", "time": "date"}
_PROPERTIES = ("title", "description", "author", "date", "keyword")
_ISO_DATE = re.compile(r"(\d{4})-0?(\d\d?)-0?(\d\d?)(?:$|[T ])")
_MOST_VALUES = 400
_LONGEST_VALUE = 4_000


class Metadata:
    def __init__(self, model: Model) -> None:
        self._model = model

    @cached_property
    def tags(self) -> dict[str, list[ElementInfo]]:
        """The `meta` elements, by the property that each gives."""
        found = defaultdict(list)
        for element in self._model.elements:
            if element.tag == "meta" and meta_value(element) and (name := property_of(element)):
                found[name].append(element)
        return found

    @cached_property
    def values(self) -> dict[str, list[str]]:
        found = defaultdict(list, {name: list(map(meta_value, tags)) for name, tags in self.tags.items()})
        for element in self._model.elements:
            if element.tag == "title" and element.depth <= 3:
                found["title"].append(element.text)
            elif element.tag == "script" and "ld+json" in element.attributes.get("type", ""):
                for name, value in _linked_data(element.native.text or ""):
                    found[name].append(value)
        return {name: list(dict.fromkeys(values))[:8] for name, values in found.items()}

    def echoes(self, text: str) -> dict[str, float]:
        """From 0 to 1, how nearly the text is each property's value. Those that it is far from are left out."""
        words = frozenset(words_in(text[:_LONGEST_VALUE]))
        found: dict[str, float] = {}
        for name, others in self._words if words else ():
            if (share := 2 * len(words & others) / (len(words) + len(others))) > max(found.get(name, 0), 0.35):
                found[name] = share
        numbers = {word.lstrip("0") for word in words if word.isdigit()} if len(text) < 80 else set()
        if numbers and any(day in numbers and (year in numbers or len(words) < 5) for year, day in self._dates):
            found["date"] = 1.0
        return found

    @cached_property
    def _words(self) -> list[tuple[str, frozenset[str]]]:
        return [
            (name, frozenset(words_in(value[:_LONGEST_VALUE])))
            for name, values in self.values.items()
            for value in values
            if not value.startswith(("http", "/"))
        ]

    @cached_property
    def _dates(self) -> set[tuple[str, str]]:
        return {(date[1], date[3]) for value in self.values.get("date", ()) if (date := _ISO_DATE.match(value))}


def meta_value(element: ElementInfo) -> str:
    return next((value for name in VALUE_ATTRIBUTES if (value := element.attributes.get(name))), "")


def property_of(element: ElementInfo) -> str:
    attributes = element.attributes
    return _property(attributes.get("property") or attributes.get("name") or attributes.get("itemprop") or "")


def _property(key: str) -> str:
    words = {_SYNONYMS.get(word, word) for word in name_words(key)}
    return next((name for name in _PROPERTIES if name in words), key.lower().rpartition(":")[2])


def _linked_data(text: str) -> Iterator[tuple[str, str]]:
    """A nested thing's name or text counts as the value of the key that it is under, and a list as one value."""
    try:
        pending: list[tuple[str, Any]] = [("title", json.loads(text, strict=False))]
    except (ValueError, RecursionError):
        return
    for key, value in pending:
        if len(pending) > _MOST_VALUES:
            return
        if isinstance(value, dict):
            pending += [(key if name in ("name", "text", "@graph") else name, inner) for name, inner in value.items()]
        elif isinstance(value, list) and key != "title":
            parts = [item.get("text") or item.get("name") if isinstance(item, dict) else item for item in value]
            yield _property(key), " ".join(part for part in parts if isinstance(part, str))
        elif isinstance(value, list):
            pending += [(key, item) for item in value]
        elif isinstance(value, str) and not key.startswith("@"):
            yield _property(key), value
