"""A page as one engine sees it. Running a selector is cheap; the model of every element is built when it is needed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count, dropwhile
from typing import Any

from analysis.base.plain_text import spaced
from analysis.dom.class_names import names_of
from analysis.dom.tree import StructureTree
from analysis.dom.tree_arrays import Columns, StartTag
from analysis.extraction.engines import EngineName, open_engine
from analysis.extraction.selector import PATH_STEP, Selector

_UNREAD_TAGS = frozenset({"script", "style", "noscript", "template"})


class Spot:
    """Any element, and not only a structure node. Its whole text is `Model.text[start:end]`."""

    __slots__ = (
        *("attributes", "children", "classes", "depth", "element", "end", "id", "index"),
        *("label", "names", "parent", "place", "size", "start", "tag", "text"),
    )

    def __init__(
        self, element: Any, attributes: Mapping[str, str], parent: "Spot | None", index: int, start: int
    ) -> None:
        self.element, self.attributes, self.index = element, attributes, index
        self.parent: Spot | None = parent
        self.tag: str = element.tag
        self.id, self.classes = attributes.get("id", ""), attributes.get("class", "")
        self.names = names_of(self.id, self.classes) if self.id or self.classes else ()
        self.label: str = self.tag + "".join(self.names)
        self.text = ""
        self.children: list[Spot] = []
        self.depth: int = parent.depth + 1 if parent else 1
        self.size = 1  # Itself, and the elements inside it.
        self.start = self.end = start
        self.place = 1  # Among the siblings with its tag.

    def holds(self, other: "Spot") -> bool:
        """True of itself too."""
        return self.index <= other.index < self.index + self.size

    def lineage(self) -> Iterator["Spot"]:
        """Itself, and then its ancestors."""
        spot: Spot | None = self
        while spot:
            yield spot
            spot = spot.parent


@dataclass(frozen=True)
class Model:
    spots: list[Spot]
    text: str  # With a space after each piece.
    tree: StructureTree  # It has a node for each spot, with the same index.

    def text_of(self, spot: Spot, limit: int = 600) -> str:
        return self.text[spot.start : min(spot.end, spot.start + limit)].strip()

    def inside(self, spot: Spot) -> list[Spot]:
        return self.spots[spot.index + 1 : spot.index + spot.size]


class Document:
    def __init__(self, body: bytes, engine: EngineName, charset: str | None = None) -> None:
        self.engine = open_engine(engine, body, charset)

    def find(self, selector: Selector, within: Any = None) -> list[Any]:
        if selector.is_absolute:
            return self._at_path(selector.finder)
        return self.engine.find(selector, self.engine.root if within is None else within)

    def _at_path(self, path: str) -> list[Any]:
        """By hand, because XPath cannot name an element such as `fb:like`, and the paths that we print must work."""
        found = [self.engine.root]
        for tag, place in PATH_STEP.findall(path)[1:]:
            children = [
                child for child in self.engine.contents(found[0]) if getattr(child, "tag", "").lower() == tag.lower()
            ]
            if not (found := children[int(place) - 1 : int(place)]):
                break
        return found

    def value(self, selector: Selector, element: Any) -> str:
        """What the selector reads from the element, with its white space tidied."""
        if selector.attribute:
            return self.engine.attributes(element).get(selector.attribute, "").strip()
        if selector.reading.startswith("/following") and (parent := self.engine.parent(element)) is not None:
            later = dropwhile(lambda part: isinstance(part, str) or part != element, self.engine.contents(parent))
            return " ".join(next((part for part in later if isinstance(part, str)), "").split())
        if selector.reads_own_text:
            return spaced(part for part in self.engine.contents(element) if isinstance(part, str))
        return " ".join(self.engine.text(element).split())

    def spots(self, selector: Selector, scopes: list[Spot] | None = None) -> list[Spot]:
        """What the selector finds in the page, or in each of the scopes."""
        found = (
            self.find(selector)
            if scopes is None
            else [e for scope in scopes for e in self.find(selector, scope.element)]
        )
        return sorted(
            {spot for element in found if (spot := self._by_element.get(element))}, key=lambda spot: spot.index
        )

    @cached_property
    def _by_element(self) -> dict[Any, Spot]:
        return {spot.element: spot for spot in self.model.spots}

    @cached_property
    def model(self) -> Model:
        contents, attributes = self.engine.contents, self.engine.attributes
        spots, length = [Spot(self.engine.root, attributes(self.engine.root), None, 0, 0)], 0
        pieces: list[str] = []
        pending: list[tuple[Iterator[Any], Spot, list[str]]] = [(contents(self.engine.root), spots[0], [])]
        while pending:
            children, parent, own = pending[-1]
            for child in children:
                if not isinstance(child, str):
                    spot = Spot(child, attributes(child), parent, len(spots), length)
                    spots.append(spot)
                    parent.children.append(spot)
                    pending.append((contents(child), spot, []))
                    break
                if parent.tag not in _UNREAD_TAGS and (text := " ".join(child.split())):
                    own.append(text)
                    pieces.append(text)
                    length += len(text) + 1
            else:
                pending.pop()
                parent.end, parent.size = length, len(spots) - parent.index
                parent.text = " ".join(own)
                if len(parent.children) > 1:
                    _number(parent.children)
        return Model(spots, " ".join(pieces) + " ", _tree_of(spots))


def absolute_paths(spots: list[Spot]) -> list[str]:
    """With an index on every step."""
    return ["".join(f"/{step.tag}[{step.place}]" for step in reversed(list(spot.lineage()))) for spot in spots]


def _tree_of(spots: list[Spot]) -> StructureTree:
    table: dict[StartTag, int] = defaultdict(count().__next__)
    numbers = [table[StartTag(spot.tag, spot.id, spot.classes, spot.names, spot.label)] for spot in spots]
    parents = [spot.parent.index if spot.parent else -1 for spot in spots]
    depths, sizes = [spot.depth for spot in spots], [spot.size for spot in spots]
    return StructureTree(Columns(list(table), numbers, parents, depths, sizes, [spot.text for spot in spots]))


def _number(siblings: list[Spot]) -> None:
    seen: dict[str, int] = {}
    for spot in siblings:
        spot.place = seen[spot.tag] = seen.get(spot.tag, 0) + 1
