"""What an element is known by: its names, its words, and those around it. Rare ones count for more."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from itertools import islice
from math import log

from analysis.extraction.document import ElementInfo, Model
from analysis.extraction.value_types import pattern_of, shape_of

# They say what an element is for, and outlast redesigns.
ROLE_ATTRIBUTES = (
    "itemprop",
    "data-testid",
    "data-test",
    "data-qa",
    "data-cy",
    "property",
    "name",
    "for",
    "rel",
    "role",
)
_LINK_ATTRIBUTES = ("href", "src", "data-src", "action")
_SAYING_ATTRIBUTES = ("alt", "title", "aria-label", "placeholder", "value", "content")
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "legend", "caption"})
# Scripts without spaces are read a character at a time.
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W\d_\u2e80-\ud7ff]+|\d+")
_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_NEARBY = 40
_ANCESTORS = 5

Bag = dict[str, float]


def words_in(text: str) -> list[str]:
    return _WORD.findall(text.lower())


@lru_cache(maxsize=20_000)
def name_words(text: str) -> frozenset[str]:
    return frozenset(word.lower().removesuffix("s") for word in _NAME_WORD.findall(text))


def overlap(one: Bag, other: Bag) -> float:
    """Dice's coefficient, by weight."""
    if not one or not other:
        return 0.0
    return sum([one[word] + other[word] for word in one.keys() & other.keys()]) / (
        sum(one.values()) + sum(other.values())
    )


class Index:
    """One page's elements by what they are known by."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.lowered = model.text.lower() if len(model.text.lower()) == len(model.text) else model.text
        self.word_counts = Counter(_WORD.findall(self.lowered))
        self.by_token: dict[str, list[ElementInfo]] = defaultdict(list)
        self.by_text: dict[str, list[ElementInfo]] = defaultdict(list)
        for element in model.elements:
            for token in tokens_of(element):
                self.by_token[token].append(element)
            if element.end - element.start < 300 and element.end > element.start:
                self.by_text[self.lowered[element.start : element.end]].append(element)
        self._starts = [element.start for element in model.elements]
        self._headings = [element for element in model.elements if element.tag in _HEADINGS]
        self._spreads: dict[str, float] = {}
        self._traits: dict[ElementInfo, Traits] = {}

    def traits(self, element: ElementInfo) -> "Traits":
        if element not in self._traits:
            self._traits[element] = Traits(self, element)
        return self._traits[element]

    def rarity(self, token: str) -> float:
        """1 for a token that one element has, and less the more have it."""
        return 1 / (1 + log(len(self.by_token.get(token, ())) or 1))

    def spread(self, word: str) -> float:
        """As `rarity`, for a word in names. The items of a list count once."""
        if word not in self._spreads:
            self._spreads[word] = 1 / (
                1 + log(len({element.label for element in self.by_token.get(f"~{word}", ())}) or 1)
            )
        return self._spreads[word]

    def bag(self, text: str) -> Bag:
        return {word: 1 / (1 + log(self.word_counts[word] or 1)) for word in words_in(text)}

    def at_offset(self, offset: int) -> ElementInfo:
        """The innermost element around that character of the page's text."""
        last = self.model.elements[max(bisect_right(self._starts, offset) - 1, 0)]
        return next((element for element in last.ancestry() if element.end > offset), last)

    def heading_before(self, element: ElementInfo) -> str:
        place = bisect_right(self._headings, element.index - 1, key=lambda heading: heading.index)
        return self.model.text_of(self._headings[place - 1], 80) if place else ""


def tokens_of(element: ElementInfo) -> list[str]:
    attributes = element.attributes
    if not attributes:
        return [element.tag]
    tokens = [element.tag, *_written_tokens(element.id, element.classes, element.names)]
    for name, value in attributes.items():
        if value and name in _TOKEN_ATTRIBUTES:
            tokens += _attribute_tokens(name, value[:200])
    return tokens


_TOKEN_ATTRIBUTES = frozenset({*ROLE_ATTRIBUTES, *_LINK_ATTRIBUTES, *_SAYING_ATTRIBUTES})


def _attribute_tokens(name: str, value: str) -> list[str]:
    if name in ROLE_ATTRIBUTES:
        return [f"@{name}={value}", *(f"~{word}" for word in name_words(value))]
    return [f"^{_link_end(value)}"] if name in _LINK_ATTRIBUTES else [f"={value.lower()}"]


@lru_cache(maxsize=20_000)
def _written_tokens(element_id: str, classes: str, names: tuple[str, ...]) -> tuple[str, ...]:
    own = [f"#{element_id}"] if element_id else []
    return (*own, *(f".{word}" for word in classes.split()), *(f"~{word}" for word in name_words(" ".join(names))))


def _link_end(link: str) -> str:
    path, _, query = link.partition("#")[0].partition("?")
    return "/".join(path.rstrip("/").split("/")[-2:]) or query or link


class Traits:
    def __init__(self, index: Index, element: ElementInfo) -> None:
        self._index, self.element = index, element
        attributes = element.attributes
        self.tokens = {token: index.rarity(token) for token in tokens_of(element)}
        self.classes = self._of_kind(".")
        self.names = self._of_kind("~")
        self.roles = {name: attributes[name] for name in (*ROLE_ATTRIBUTES, "type") if attributes.get(name)}
        self.link = next((attributes[name] for name in _LINK_ATTRIBUTES if attributes.get(name)), "")
        self.key = index.lowered[element.start : element.end] if element.end - element.start < 300 else ""
        saying = next((attributes[name] for name in _SAYING_ATTRIBUTES if attributes.get(name)), "")
        self.text = index.model.text_of(element) or saying[:300].strip() or self._picture_text()
        self.words = index.bag(self.text)
        self.shape, self.pattern = shape_of(self.text), pattern_of(self.text)
        text = index.model.text
        self.before = index.bag(text[max(element.start - _NEARBY, 0) : element.start])
        self.after = index.bag(text[element.end : element.end + _NEARBY])
        self.word_before = "".join(words_in(text[max(element.start - 20, 0) : element.start])[-1:])
        self.heading = index.bag(index.heading_before(element))

    def _of_kind(self, sign: str) -> Bag:
        return {token[1:]: weight for token, weight in self.tokens.items() if token[0] == sign}

    def _picture_text(self) -> str:
        inner = self._index.model.inside(self.element)[:3] if self.element.size <= 4 else []
        return next((element.attributes["alt"] for element in inner if element.attributes.get("alt")), "")

    @cached_property
    def around(self) -> Bag:
        return {word: self._index.rarity(f"~{word}") * nearness for word, nearness in self.near.items()}

    @cached_property
    def near(self) -> Bag:
        """The words in its own and its ancestors' names, the nearer counting for more."""
        bag: Bag = {}
        for level, element in enumerate(islice(self.element.ancestry(), _ANCESTORS + 1)):
            if element.tag != "body":
                for token in tokens_of(element):
                    if token[0] == "~":
                        bag.setdefault(token[1:], 0.8**level)
        return bag

    @cached_property
    def tags(self) -> list[str]:
        return [element.tag for element in self.element.ancestry()]

    @cached_property
    def places(self) -> list[int]:
        return [element.place for element in self.element.ancestry()]

    @cached_property
    def rank(self) -> tuple[int, int]:
        """Its place among its like and their number, in the nearest list that it is in or is an item of."""
        for element in islice(self.element.ancestry(), 4):
            if element.parent and len(element.parent.children) > 1:
                alike = [other for other in element.parent.children if kind_of(other) == kind_of(element)]
                if len(alike) > 1:
                    return alike.index(element), len(alike)
        return 0, 1


def kind_of(element: ElementInfo) -> str:
    """Equal for the items of one list."""
    return _kind(element.tag, element.classes, element.names)


@lru_cache(maxsize=20_000)
def _kind(tag: str, classes: str, names: tuple[str, ...]) -> str:
    return tag + next((f".{word}" for word in classes.split() if f".{word}" in names), "")
