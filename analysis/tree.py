"""The structure tree: a page without its content, style and script nodes."""

from collections.abc import Iterator
from dataclasses import dataclass

from analysis.names import names_of
from analysis.parsing import Element, Text

_SCRIPT_TAGS = frozenset({"script", "noscript"})
_CONTENT_TAGS = frozenset({"img", "svg"})
_UNWRAPPED_TAGS = frozenset({"basefont", "i", "u", "s", "b", "font", "strong", "em"} | {f"h{n}" for n in range(1, 7)})
_NOT_STRUCTURE = _SCRIPT_TAGS | _CONTENT_TAGS | _UNWRAPPED_TAGS | {"style"}
_ASCII_SPACE = " \t\n\f\r"


class Node:
    """A structure node. It keeps the text directly under it, which helps to tell it from its like."""

    __slots__ = (
        *("children", "classes", "depth", "element", "form", "height", "id", "index"),
        *("label", "names", "parent", "shape", "size", "tag", "text"),
    )

    def __init__(self, element: Element, tag: str, parent: "Node | None", index: int) -> None:
        self.tag = tag
        self.id = element.attr("id") or ""
        self.classes = element.attr("class") or ""
        self.names = names_of(self.id, self.classes) if self.id or self.classes else ()
        self.label = tag + "".join(self.names) if self.names else tag
        self.element = element
        self.text = ""
        self.parent = parent
        self.children: list[Node] = []
        self.index = index
        self.depth: int = parent.depth + 1 if parent else 1
        self.height = 0
        self.size = 1
        # Equal for subtrees with the same tags in the same places. It holds within one process: never store it.
        self.shape = 0
        self.form = 0  # The same, for labels: it tells apart subtrees whose meaningful ids or classes differ.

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
    nodes = [Node(html, html.tag, None, 0)]
    content = style = script = 0
    open_elements: list[tuple[Iterator[object], Node, list[str]]] = [(iter(html), nodes[0], [])]
    while open_elements:
        children, parent, texts = open_elements[-1]
        for child in children:
            if type(child) is Text:
                if text := child.data.strip(_ASCII_SPACE):
                    content += 1
                    texts.append(text)
            elif type(child) is Element:  # A template's contents hang under a fragment, so they are passed over.
                tag = child.tag
                if tag not in _NOT_STRUCTURE:
                    node = Node(child, tag, parent, len(nodes))
                    nodes.append(node)
                    parent.children.append(node)
                    open_elements.append((iter(child), node, []))
                    break
                if tag in _SCRIPT_TAGS:
                    script += 1
                elif tag in _CONTENT_TAGS:
                    content += 1
                else:
                    style += 1
                    if tag != "style":
                        open_elements.append((iter(child), parent, texts))
                        break
        else:
            open_elements.pop()
            if not open_elements or open_elements[-1][1] is not parent:
                close_node(parent, texts, len(nodes))
    return StructureTree(nodes, content, style, script)


def close_node(node: Node, texts: list[str], next_index: int) -> None:
    if texts:
        node.text = " ".join(texts)
    if node.children:
        node.size = next_index - node.index
        node.height = 1 + max([child.height for child in node.children])
        node.shape = hash((node.tag, *[child.shape for child in node.children]))
        node.form = hash((node.label, *[child.form for child in node.children]))
    else:
        node.shape = hash(node.tag)
        node.form = hash(node.label)
