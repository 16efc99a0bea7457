"""The template of a page's main content, as weighted features. A list counts the same however long it is."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from heapq import nlargest
from itertools import combinations
from math import sqrt
from typing import NamedTuple
from zlib import crc32

from analysis.dom.class_names import is_passing, is_utility, template_names
from analysis.dom.main_content import Content
from analysis.dom.tree_arrays import Columns

# A feature's weight, by its checksum.
Features = dict[int, float]
# A section's checksum, its share of the content, and where it starts and ends in the tree.
Section = tuple[int, float, int, int]
_Named = dict[tuple[str, ...], int]

_MOST_KEPT = 120
_MOST_SECTIONS = 16
_LEAST_SECTION = 0.04
# An element with more of the content than this is a wrapper.
_WRAPPER_SHARE = 0.85
# Wrappers, however many, weigh no more than this together. The items of a list that fills the page weigh 1.
_WEIGHT_OF_WRAPPERS = 1.5


class KeyPath(NamedTuple):
    """What is known of a key of JSON, or of an element or attribute of XML."""

    parent: str | None
    types: tuple[str, ...]
    is_item: bool  # It stands for the items of a list, or for keys that are data.
    number: int  # Of its values in the latest capture.
    weight: int  # The same, in the latest capture that had any.
    had: int  # The records that have had it without exception. 0 if it is optional, and less while that is in doubt.
    holders: int  # Its values that hold keys in turn.
    once_had: int = 0  # The most records that have had it without exception, even if it is optional now.


Paths = dict[str, KeyPath]


@dataclass(frozen=True)
class Template:
    """That of JSON or XML has only paths, and that of HTML has none."""

    containers: Features = field(default_factory=dict)  # The meaningful ids and classes around the content.
    names: Features = field(default_factory=dict)  # Those within it.
    spellings: Features = field(default_factory=dict)  # Both as they are written, and the generated ones too.
    layout: Features = field(default_factory=dict)  # Each tag under its parent's.
    sections: list[Section] = field(default_factory=list)
    paths: Paths = field(default_factory=dict)

    @property
    def keys(self) -> set[int]:
        return {*self.containers, *self.names, *self.spellings, *self.layout}

    def heaviest(self) -> "Template":
        """Small enough to remember."""
        containers, names, spellings, layout = map(
            _heaviest, (self.containers, self.names, self.spellings, self.layout)
        )
        return Template(containers, names, spellings, layout, self.sections, self.paths)


def template_of(content: Content) -> Template:
    columns, total = content.tree.columns, content.total
    numbers, parents, tags, wrapping = columns.numbers, columns.parents, columns.tags, _WRAPPER_SHARE * total
    named: dict[tuple[bool, int], int] = defaultdict(int)
    settings: dict[tuple[str, str], int] = defaultdict(int)
    for index, mass in zip(content.indexes, content.masses, strict=True):
        named[mass > wrapping, numbers[index]] += mass
        settings[tags[parents[index]], tags[index]] += mass
    meant: dict[bool, _Named] = {True: defaultdict(int), False: defaultdict(int)}
    written: dict[bool, _Named] = {True: defaultdict(int), False: defaultdict(int)}
    for (wraps, number), mass in named.items():
        start = columns.start_tags[number]
        meant[wraps][template_names(start.id, start.classes)] += mass
        written[wraps][_written(start.id, start.classes)] += mass
    layout: _Named = defaultdict(int)
    for (parent, tag), mass in settings.items():
        layout[(f"{'div' if parent in ('body', 'main') else parent}>{tag}",)] += mass
    return Template(
        containers=_capped(_weighed(meant[True], total)),
        names=_weighed(meant[False], total),
        spellings=merged(_capped(_weighed(written[True], total)), _weighed(written[False], total)),
        layout=_weighed(layout, total),
        sections=_sections(content),
    )


def merged(one: Features, other: Features) -> Features:
    return one | {key: max(weight, one.get(key, 0)) for key, weight in other.items()}


def key_of(word: str) -> int:
    return crc32(word.encode(errors="replace"))


@lru_cache(maxsize=10_000)
def _written(element_id: str, classes: str) -> tuple[str, ...]:
    own = (f"#{element_id}",) if element_id and not any(map(str.isdigit, element_id)) else ()
    words = {word for word in classes.split() if not is_passing(word)}
    return (*own, *sorted({word for word in words if not is_utility(word)} or words))


def _weighed(groups: _Named, total: int) -> Features:
    """An element's weight is split among its names, so that ten utility classes count no more than one name."""
    masses: dict[str, int] = defaultdict(int)
    portions: dict[str, float] = defaultdict(float)
    for words, mass in groups.items():
        for word in words:
            masses[word] += mass
            portions[word] += mass / len(words)
    return {key_of(word): _weight(mass / total) * portions[word] / mass for word, mass in masses.items()}


def _weight(share: float) -> float:
    """The root lets small fields count. Below a twentieth it would let a crowd of one-off names count too."""
    return sqrt(min(share, 1.0)) if share > 0.05 else share / sqrt(0.05)


def _capped(features: Features) -> Features:
    scale = _WEIGHT_OF_WRAPPERS / max(sum(features.values()), _WEIGHT_OF_WRAPPERS)
    return {key: weight * scale for key, weight in features.items()}


def _sections(content: Content) -> list[Section]:
    """The large parts that can be told from all others, in document order."""
    least, most = _LEAST_SECTION * content.total, _WRAPPER_SHARE * content.total
    tree, sizes, labels = content.tree, content.tree.columns.sizes, content.tree.columns.labels
    weighed = zip(content.indexes, content.masses, strict=True)
    large = [index for index, mass in weighed if least < mass <= most and sizes[index] > 1]
    alike = Counter([labels[index] for index in content.indexes] if large else ())
    single = [tree.node(index) for index in large if alike[labels[index]] == 1 and not is_item(tree.columns, index)]
    chosen = sorted(nlargest(_MOST_SECTIONS, single, key=content.share), key=lambda node: node.index)
    return [(key_of(node.label), round(content.share(node), 3), node.index, node.index + node.size) for node in chosen]


def is_item(columns: Columns, index: int) -> bool:
    """Or a part of one: a story that is marked `featured` may stand anywhere in its list."""
    while (parent := columns.parents[index]) >= 0:
        kind, siblings = _kind(columns, index), columns.children(parent, 20)
        if kind and [_kind(columns, sibling) for sibling in siblings].count(kind) > 3:
            return True
        index = parent
    return False


def _kind(columns: Columns, index: int) -> str:
    """Empty for a container with no class, of which a layout may have many."""
    start = columns.start_tag(index)
    return start.tag if start.tag in ("li", "tr", "article") else start.classes.partition(" ")[0]


def _heaviest(features: Features) -> Features:
    return {key: round(features[key], 3) for key in nlargest(_MOST_KEPT, features, key=features.__getitem__)}


def reordered_pairs(old: list[Section], new: list[Section]) -> set[int]:
    now = {section[0]: section for section in new}
    pairs = combinations([section for section in old if section[0] in now], 2)
    return {order_key(a[0], b[0]) for a, b in pairs if relation(a, b) != relation(now[a[0]], now[b[0]])}


def order_key(one: int, other: int) -> int:
    return one ^ other


def relation(one: Section, other: Section) -> str:
    if one[2] < other[2]:
        return "holds" if other[2] < one[3] else "before"
    return "within" if one[2] < other[3] else "after"
