"""The structure tree: a page without its content, style and script nodes."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import count, starmap
from typing import cast

from analysis.dom.class_names import names_of
from analysis.dom.html_parser import Element, Text
from analysis.dom.tree_arrays import Columns, StartTag, depths_and_sizes

_SCRIPT_TAGS = frozenset({"script", "noscript"})
_CONTENT_TAGS = frozenset({"img", "svg"})
_UNWRAPPED_TAGS = frozenset({"basefont", "i", "u", "s", "b", "font", "strong", "em"} | {f"h{n}" for n in range(1, 7)})
_NOT_STRUCTURE = _SCRIPT_TAGS | _CONTENT_TAGS | _UNWRAPPED_TAGS | {"style"}
_MOST_TEXT = 200_000
_ASCII_SPACE = " \t\n\f\r"


class Node:
    """A structure node. It is made when it is first asked for, and `Columns` explains its fields."""

    __slots__ = (
        *("_children", "_columns", "_made", "classes", "depth", "form", "id", "index"),
        *("label", "names", "parent", "size", "tag", "text"),
    )

    def __init__(self, columns: Columns, made: "list[Node | None]", index: int, parent: "Node | None") -> None:
        self._columns, self._made, self.index, self.parent = columns, made, index, parent
        self._children: list[Node] | None = None
        self.tag, self.id, self.classes, self.names, self.label = columns.start_tag(index)
        self.depth, self.size, self.text = columns.depths[index], columns.sizes[index], columns.texts[index]
        self.form = columns.form(index)
        made[index] = self

    @property
    def children(self) -> list["Node"]:
        if self._children is None:
            columns, made = self._columns, self._made
            self._children = [made[at] or Node(columns, made, at, self) for at in columns.children(self.index)]
        return self._children

    @property
    def element(self) -> Element:
        return cast(Element, self._columns.elements[self.index])

    @property
    def shape(self) -> int:
        return self._columns.shape(self.index)

    @property
    def height(self) -> int:
        return self._columns.height(self.index)

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def holds(self, other: "Node") -> bool:
        """True of itself too."""
        return self.index <= other.index < self.index + self.size


class StructureTree:
    """Work on a whole page reads `columns`. A node is the same object each time only while its tree lives."""

    def __init__(self, columns: Columns, content_nodes: int = 0, style_nodes: int = 0, script_nodes: int = 0) -> None:
        self.columns = columns
        self.content_nodes, self.style_nodes, self.script_nodes = content_nodes, style_nodes, script_nodes
        self._made: list[Node | None] = [None] * len(columns)

    def __del__(self) -> None:
        # The collector would be slow to break these cycles, since it cannot see how large a DOM they hold.
        for node in filter(None, self._made):
            node._children = None
        self._made[:] = [None] * len(self._made)

    def __len__(self) -> int:
        return len(self._made)

    def __contains__(self, node: Node) -> bool:
        return node._columns is self.columns

    def node(self, index: int) -> Node:
        made, missing = self._made, []
        while index >= 0 and not made[index]:
            missing.append(index)
            index = self.columns.parents[index]
        node = made[index] if index >= 0 else None
        while missing:
            node = Node(self.columns, made, missing.pop(), node)
        assert node is not None
        return node

    @property
    def root(self) -> Node:
        return self.node(0)

    @property
    def body(self) -> Node:
        return self.root.children[-1] if self.root.tag == "html" and self.root.children else self.root

    @cached_property
    def nodes(self) -> list[Node]:
        """All of them, in document order."""
        columns, made = self.columns, self._made
        for index, parent in enumerate(columns.parents):
            if not made[index]:
                Node(columns, made, index, made[parent] if index else None)
        return cast(list[Node], made[:])

    @property
    def mean_depth(self) -> float:
        return sum(self.columns.depths) / len(self)


def build_tree(html: Element) -> StructureTree:
    table: dict[tuple[str, str, str], int] = defaultdict(count().__next__)
    numbers: list[int] = []
    parents: list[int] = []
    texts: list[str] = []
    elements: list[Element] = []
    content = style = script = 0
    parent, children = -1, cast(Iterator[object], iter([html]))
    suspended: list[tuple[Iterator[object], int]] = []
    while True:
        for child in children:
            if type(child) is Text:
                if text := child.data.strip(_ASCII_SPACE):
                    content += 1
                    if not (earlier := texts[parent]):
                        texts[parent] = text
                    elif len(earlier) < _MOST_TEXT:  # Its start tells nodes apart, and joining on would be quadratic.
                        texts[parent] = f"{earlier} {text}"
            elif type(child) is not Element:  # A template's contents hang under a fragment, so they are passed over.
                continue
            elif (tag := child.tag) not in _NOT_STRUCTURE:
                numbers.append(table[tag, child.attr("id") or "", child.attr("class") or ""])
                parents.append(parent)
                elements.append(child)
                suspended.append((children, parent))
                parent, children = len(texts), iter(child)
                texts.append("")
                break
            elif tag in _SCRIPT_TAGS:
                script += 1
            elif tag in _CONTENT_TAGS:
                content += 1
            else:
                style += 1
                if tag != "style":
                    suspended.append((children, parent))
                    children = iter(child)
                    break
        else:
            if not suspended:
                break
            children, parent = suspended.pop()
    columns = Columns(list(starmap(_start_tag, table)), numbers, parents, *depths_and_sizes(parents), texts, elements)
    return StructureTree(columns, content, style, script)


@lru_cache(maxsize=20_000)
def _start_tag(tag: str, element_id: str, classes: str) -> StartTag:
    names = names_of(element_id, classes)
    return StartTag(tag, element_id, classes, names, tag + "".join(names))
