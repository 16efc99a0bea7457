"""A page as one engine sees it. Running a selector is cheap; the model of every element is built when it is needed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from analysis.dom.class_names import names_of
from analysis.dom.tree import StructureTree
from analysis.dom.tree_arrays import Columns, StartTag
from analysis.dom.xml_parser import written_name
from analysis.extraction.engines import EngineName, Namespaces, contents, open_engine, whole_text
from analysis.extraction.matches import Match, find_matches
from analysis.extraction.selector import Selector

_UNREAD_TAGS = frozenset({"script", "style", "noscript", "template"})


class ElementInfo:
    """Any element, and not only a structure node. Its whole text is `Model.text[start:end]`."""

    __slots__ = (
        *("attributes", "children", "classes", "depth", "end", "id", "index"),
        *("label", "names", "native", "parent", "place", "size", "start", "tag", "text"),
    )

    def __init__(
        self, native: Any, attributes: Mapping[str, str], parent: "ElementInfo | None", index: int, start: int
    ) -> None:
        self.native, self.attributes, self.index = native, attributes, index
        self.parent: ElementInfo | None = parent
        self.tag: str = written_name(native.tag, native.prefix) if native.tag[0] == "{" else native.tag
        self.id, self.classes = attributes.get("id", ""), attributes.get("class", "")
        self.names = names_of(self.id, self.classes) if self.id or self.classes else ()
        self.label: str = self.tag + "".join(self.names)
        self.text = ""
        self.children: list[ElementInfo] = []
        self.depth: int = parent.depth + 1 if parent else 1
        self.size = 1  # Itself, and the elements inside it.
        self.start = self.end = start
        self.place = 1  # Among the siblings with its tag.

    def attr(self, name: str) -> str | None:
        return self.attributes.get(name)

    def holds(self, other: "ElementInfo") -> bool:
        """True of itself too."""
        return self.index <= other.index < self.index + self.size

    def ancestry(self) -> Iterator["ElementInfo"]:
        """Itself, and then its ancestors."""
        element: ElementInfo | None = self
        while element:
            yield element
            element = element.parent


@dataclass(frozen=True)
class Model:
    elements: list[ElementInfo]
    text: str  # With a space after each piece.

    @cached_property
    def tree(self) -> StructureTree:
        """It has a node for each element, with the same index."""
        return _tree_of(self.elements)

    def text_of(self, element: ElementInfo, limit: int = 600) -> str:
        return self.text[element.start : min(element.end, element.start + limit)].strip()

    def inside(self, element: ElementInfo) -> list[ElementInfo]:
        return self.elements[element.index + 1 : element.index + element.size]


class Document:
    def __init__(
        self, body: bytes, engine: EngineName, content_type: str | None = None, namespaces: Namespaces = ()
    ) -> None:
        self.engine = open_engine(engine, body, content_type, namespaces)

    def matches(self, selector: Selector, within: Any = None) -> list[Match]:
        return find_matches(self.engine, selector, self.engine.root if within is None else within)

    def find(self, selector: Selector, within: Any = None) -> list[Any]:
        """The elements that its results come from."""
        return list(dict.fromkeys(match.native for match in self.matches(selector, within)))

    def value(self, selector: Selector, element: ElementInfo) -> str | None:
        """What the selector's ending reads from the element. None if it gives no result there."""
        if not selector.ending:
            return whole_text(element.native)
        found = self.matches(selector.finding("." if selector.language == "xpath" else ":scope"), element.native)
        return " ".join(match.value for match in found) if found else None

    def elements(self, selector: Selector, scopes: list[ElementInfo] | None = None) -> list[ElementInfo]:
        """What the selector finds in the page, or in each of the scopes."""
        found = (
            self.find(selector)
            if scopes is None
            else [e for scope in scopes for e in self.find(selector, scope.native)]
        )
        return sorted(
            {element for native in found if (element := self._by_native.get(native))}, key=lambda element: element.index
        )

    def info(self, native: Any) -> ElementInfo:
        """The root stands for what lxml left outside it."""
        return self._by_native.get(native, self.model.elements[0])

    @cached_property
    def _by_native(self) -> dict[Any, ElementInfo]:
        return {element.native: element for element in self.model.elements}

    @cached_property
    def model(self) -> Model:
        elements, length = [ElementInfo(self.engine.root, dict(self.engine.root.items()), None, 0, 0)], 0
        pieces: list[str] = []
        pending: list[tuple[Iterator[Any], ElementInfo, list[str]]] = [(contents(self.engine.root), elements[0], [])]
        while pending:
            children, parent, own = pending[-1]
            for child in children:
                if not isinstance(child, str):
                    element = ElementInfo(child, dict(child.items()), parent, len(elements), length)
                    elements.append(element)
                    parent.children.append(element)
                    pending.append((contents(child), element, []))
                    break
                if parent.tag not in _UNREAD_TAGS and (text := " ".join(child.split())):
                    own.append(text)
                    pieces.append(text)
                    length += len(text) + 1
            else:
                pending.pop()
                parent.end, parent.size = length, len(elements) - parent.index
                parent.text = " ".join(own)
                if len(parent.children) > 1:
                    _number(parent.children)
        return Model(elements, " ".join(pieces) + " ")


def absolute_paths(elements: list[ElementInfo]) -> list[str]:
    """With an index on every step."""
    return [
        "".join(f"/{step.tag}[{step.place}]" for step in reversed(list(element.ancestry()))) for element in elements
    ]


def _tree_of(elements: list[ElementInfo]) -> StructureTree:
    table: dict[StartTag, int] = defaultdict(count().__next__)
    numbers = [
        table[StartTag(element.tag, element.id, element.classes, element.names, element.label)] for element in elements
    ]
    parents = [element.parent.index if element.parent else -1 for element in elements]
    depths, sizes = [element.depth for element in elements], [element.size for element in elements]
    texts = [element.text for element in elements]
    return StructureTree(Columns(list(table), numbers, parents, depths, sizes, texts, elements))


def _number(siblings: list[ElementInfo]) -> None:
    seen: dict[str, int] = {}
    for element in siblings:
        element.place = seen[element.tag] = seen.get(element.tag, 0) + 1
