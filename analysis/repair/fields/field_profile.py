"""Describes what a field reads from one page: its values, its elements, and their role there."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from math import exp
from statistics import fmean

from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.selector import Selector
from analysis.extraction.value_types import pattern_of, shape_of
from analysis.repair.elements.element_features import Bag, Index, name_words, words_in
from analysis.repair.elements.page_roles import HEADINGS, PageRoles, is_hidden

_SAMPLED = 6
_LONGEST_TEXT = 4_000
_NEAR = 250  # Characters of the page's text.


class Page:
    """One side of a repair."""

    def __init__(self, document: Document, index: Index) -> None:
        self.document, self.model, self.index = document, document.model, index
        self.roles = PageRoles(document.model)

    def reader(self, selector: Selector) -> Callable[[ElementInfo], str]:
        """Return a function that reads an element as the ending does. The usual endings need no query."""
        if attribute := selector.attribute:
            return lambda element: element.attributes.get(attribute, "").strip()
        if selector.ending in ("::text", "/text()"):
            return lambda element: element.text or _code(element)
        if selector.ending.strip(" *") in ("", "::text", "//text()"):
            return lambda element: self.model.text_of(element, 100_000) or _code(element)
        return lambda element: self.document.value(selector, element) or ""


class FieldProfile:
    def __init__(self, page: Page, elements: list[ElementInfo], selector: Selector) -> None:
        self.page, self.elements, self.selector = page, elements, selector
        read = page.reader(selector)
        filled = {element: value for element in elements if (value := read(element))}
        self.values = list(filled.values())
        self.filled = list(filled) or elements
        self.sample = spread(self.filled, _SAMPLED)
        self.characters = sum(map(len, self.values))
        self.text = " ".join(self.values)[:_LONGEST_TEXT]
        self._sampled_values = [filled[element][:300] for element in self.sample if element in filled]

    def lacks_values_of(self, old: "FieldProfile") -> bool:
        """Tell whether it reads nothing, or only the punctuation around words that have moved into inner elements."""
        if not self.values:
            return bool(old.values)
        if self.selector.attribute or _has_words(self.text) or not _has_words(old.text):
            return False
        return any(_has_words(self.page.model.text_of(element)) for element in self.sample)

    @cached_property
    def word_counts(self) -> Counter[str]:
        return Counter(words_in(" ".join(self.values)))

    @cached_property
    def words(self) -> Bag:
        return self.page.index.bag(self.text[:1_500])

    @cached_property
    def shapes(self) -> Bag:
        return _shares(map(shape_of, self._sampled_values))

    @cached_property
    def patterns(self) -> Bag:
        return _shares(map(pattern_of, self._sampled_values))

    @cached_property
    def characters_used(self) -> Bag:
        """Return each character's share. Digits, capitals and small letters each count as one character."""
        text = "".join(value[:60] for value in self._sampled_values)
        return _shares("9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in text)

    @cached_property
    def tags(self) -> Bag:
        return _shares(element.tag for element in self.filled[:60])

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(word for element in self.sample[:3] for word in _name_words(element))

    @cached_property
    def outer_names(self) -> frozenset[str]:
        steps = (step for step in islice(self.sample[0].ancestry(), 1, 4) if step.depth > 2)
        return self.names | frozenset(word for step in steps for word in _name_words(step))

    @cached_property
    def for_each_row(self) -> float:
        """Return how many of its elements a table row has, or 0 outside a table."""
        rows = Counter(
            next((up for up in islice(element.ancestry(), 1, 5) if up.tag == "tr"), None) for element in self.filled
        )
        return 0 if None in rows else rows.total() / len(rows)

    @cached_property
    def columns(self) -> int:
        """Count the columns of a table in which most of its elements are."""
        cells = (next((up for up in islice(element.ancestry(), 4) if up.tag == "td"), None) for element in self.filled)
        places = Counter(cell.place for cell in cells if cell)
        return sum(3 * number >= max(places.values()) for number in places.values())

    @cached_property
    def variety(self) -> float:
        return len(set(self.values)) / len(self.values) if self.values else 0

    @cached_property
    def echoes(self) -> dict[str, float]:
        return self.page.roles.metadata.echoes(self.text)

    @cached_property
    def roles(self) -> dict[str, float]:
        """Return how far it plays each role in its page, from 0 to 1."""
        roles, sample = self.page.roles, self.sample
        return self._prose_roles() | {
            "headline": float(bool(roles.headline) and all(self._is_headline(element) for element in sample)),
            "heading": fmean(any(up.tag in HEADINGS for up in islice(element.ancestry(), 3)) for element in sample),
            "link": fmean(self._is_link(element) for element in sample),
            "boilerplate": fmean(not roles.is_main[element.index] and element.tag != "meta" for element in sample),
            "hidden": fmean(map(is_hidden, sample[:2])),
            "meta": fmean(element.tag in ("meta", "title", "script", "link") for element in sample),
            "cell": float(self.for_each_row > 0),
            "container": fmean(element.size > 8 for element in sample),
            "own_text": fmean(2 * len(element.text) >= element.end - element.start for element in sample),
            "sentence": fmean([value[-1] in '.!?。”"' and len(value) > 30 for value in self._sampled_values] or [0]),
        }

    def _prose_roles(self) -> dict[str, float]:
        roles, first = self.page.roles, self.sample[0]
        paragraphs, headline, held = roles.paragraphs, roles.headline, set(self.filled)
        covered = sum(paragraph.end - paragraph.start for paragraph in paragraphs if self._covers(paragraph, held))
        whole = sum(paragraph.end - paragraph.start for paragraph in paragraphs)
        start, end = (paragraphs[0].start, paragraphs[-1].end) if len(paragraphs) > 2 else (0, 0)
        among = fmean(start <= element.start < end for element in self.sample)
        is_single = len(self.filled) < 4 and self.characters < 1_200
        gap = first.start - headline.end if headline and is_single else None
        return {
            "prose": covered / whole if whole else 0,
            "only_prose": min(covered / max(self.characters, 1), 1) * (covered > whole / 3),
            "subheading": among * fmean(element.tag in HEADINGS for element in self.sample),
            "among_prose": among,
            "after_headline": exp(-gap / _NEAR) if gap is not None and gap >= 0 else 0,
            "lead": float(gap is not None and 0 <= gap < 4 * _NEAR and first.start <= start and self.characters > 60),
            "first_paragraph": float(is_single and end > 0 and first.start == start),
        }

    def _covers(self, paragraph: ElementInfo, held: set[ElementInfo]) -> bool:
        return not held.isdisjoint(paragraph.ancestry()) or not held.isdisjoint(paragraph.children)

    def _is_headline(self, element: ElementInfo) -> bool:
        headline = self.page.roles.headline
        return headline is not None and (element.start, element.end) == (headline.start, headline.end)

    def _is_link(self, element: ElementInfo) -> bool:
        near = (*islice(element.ancestry(), 3), *self.page.model.inside(element)[:3])
        return any(link.tag == "a" and 2 * (link.end - link.start) >= element.end - element.start for link in near)


def spread(elements: Sequence[ElementInfo], number: int) -> list[ElementInfo]:
    """Return the first, the last and some between."""
    last = len(elements) - 1
    return list(dict.fromkeys(elements[round(step * last / (number - 1))] for step in range(number)))


def agreement(profile: FieldProfile, other: FieldProfile) -> float:
    """Return how far the two give the same words, from 0 to 1."""
    if not profile.values or not other.values:
        return float(profile.elements == other.elements)
    if min(profile.characters, other.characters) < 0.6 * max(profile.characters, other.characters):
        return 0.0
    whole = profile.word_counts.total() + other.word_counts.total()
    return (
        2 * (profile.word_counts & other.word_counts).total() / whole
        if whole
        else float(profile.values == other.values)
    )


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def _code(element: ElementInfo) -> str:
    return (element.native.text or "").strip() if element.tag in ("script", "style") else ""


def _name_words(element: ElementInfo) -> frozenset[str]:
    said = (value for name, value in element.attributes.items() if name in _NAMING or name.startswith("data-t"))
    return name_words(" ".join((*element.names, *(value[:60] for value in said))))


_NAMING = frozenset({"itemprop", "name", "property", "rel", "type", "role"})


def _shares(items: Iterable[str]) -> Bag:
    counts = Counter(items)
    whole = counts.total()
    return {item: number / whole for item, number in counts.items()}
