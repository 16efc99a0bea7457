"""The structure tree: a page without its content, style and script nodes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from analysis.names import names_of
from analysis.parsing import Element, Text

_SCRIPT_TAGS = frozenset({"script", "noscript"})
_CONTENT_TAGS = frozenset({"img", "svg"})
_UNWRAPPED_TAGS = frozenset({"basefont", "i", "u", "s", "b", "font", "strong", "em"} | {f"h{n}" for n in range(1, 7)})
_NOT_STRUCTURE = _SCRIPT_TAGS | _CONTENT_TAGS | _UNWRAPPED_TAGS | {"style"}
_MOST_TEXT = 200_000
_ASCII_SPACE = " \t\n\f\r"


class Node:
    """A structure node. It keeps the text directly under it, which helps to tell it from its like."""

    __slots__ = (
        *("children", "classes", "depth", "element", "form", "height", "id", "index"),
        *("label", "names", "parent", "shape", "size", "tag", "text"),
    )

    # Making nodes is most of what a capture costs, so they have no `__init__`: `build_tree` fills them in.
    tag: str
    id: str
    classes: str
    names: tuple[str, ...]
    label: str
    element: Element
    text: str
    parent: "Node | None"
    children: list["Node"]
    index: int
    depth: int
    height: int
    size: int
    shape: int  # Equal for subtrees with the same tags in the same places. It holds within one process: never store it.
    form: int  # The same, for labels: it tells apart subtrees whose meaningful ids or classes differ.

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def holds(self, other: "Node") -> bool:
        """True of itself too."""
        return self.index <= other.index < self.index + self.size


@dataclass(frozen=True, eq=False)
class StructureTree:
    """Its nodes know their parents only for as long as it lives."""

    nodes: list[Node]  # In document order, so a subtree is a slice.
    content_nodes: int
    style_nodes: int
    script_nodes: int

    def __del__(self) -> None:
        # The collector would be slow to break these cycles, since it cannot see how large a DOM they hold.
        for node in self.nodes:
            node.parent = None

    @property
    def root(self) -> Node:
        return self.nodes[0]

    def subtree(self, node: Node) -> list[Node]:
        return self.nodes[node.index : node.index + node.size]

    @property
    def mean_depth(self) -> float:
        return sum(node.depth for node in self.nodes) / len(self.nodes)


def build_tree(html: Element) -> StructureTree:
    nodes: list[Node] = []
    content = style = script = 0
    above = Node()  # It stands in as the root's parent.
    above.depth, above.children, above.text = 0, [], ""
    parent, children = above, cast(Iterator[object], iter([html]))
    suspended: list[tuple[Iterator[object], Node]] = []
    while True:
        for child in children:
            if type(child) is Text:
                if text := child.data.strip(_ASCII_SPACE):
                    content += 1
                    # Only the start of it tells nodes apart, and joining on for ever would be quadratic.
                    if len(parent.text) < _MOST_TEXT:
                        parent.text = f"{parent.text} {text}" if parent.text else text
            elif type(child) is not Element:  # A template's contents hang under a fragment, so they are passed over.
                continue
            elif (tag := child.tag) not in _NOT_STRUCTURE:
                node = Node()
                node.id = own = child.attr("id") or ""
                node.classes = classes = child.attr("class") or ""
                node.names, node.label = _naming(tag, own, classes) if own or classes else ((), tag)
                node.tag, node.element, node.text = tag, child, ""
                node.parent, node.children, node.index = parent, [], len(nodes)
                node.depth = parent.depth + 1
                nodes.append(node)
                parent.children.append(node)
                suspended.append((children, parent))
                parent, children = node, iter(child)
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
    nodes[0].parent = None
    measure_nodes(nodes)
    return StructureTree(nodes, content, style, script)


def measure_nodes(nodes: Sequence[Node]) -> None:
    """Fill in what each node takes from those below it."""
    for node in reversed(nodes):
        if not (children := node.children):
            node.size, node.height = 1, 0
            node.shape, node.form = hash(node.tag), hash(node.label)
            continue
        height, shapes, forms = 0, [hash(node.tag)], [hash(node.label)]
        for child in children:
            height = child.height if child.height > height else height
            shapes.append(child.shape)
            forms.append(child.form)
        node.size, node.height = child.index + child.size - node.index, height + 1
        node.shape, node.form = hash(tuple(shapes)), hash(tuple(forms))


@lru_cache(maxsize=20_000)
def _naming(tag: str, element_id: str, classes: str) -> tuple[tuple[str, ...], str]:
    names = names_of(element_id, classes)
    return names, tag + "".join(names)
