"""Finds a page's main content: what is left without its header, footer, navigation, asides and overlays."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from analysis.tree import Node, StructureTree

_FURNITURE_TAGS = frozenset({"nav", "footer", "aside", "dialog", "select", "template"})
_SUSPECT_TAGS = _FURNITURE_TAGS | {"header"}
_FURNITURE_ROLES = frozenset({"banner", "navigation", "contentinfo", "complementary", "dialog", "alertdialog", "menu"})
_OVERLAY = re.compile(r"cookie|consent|gdpr|onetrust|cybot|modal|popup|overlay|lightbox")
_FURNITURE = re.compile(
    r"header|footer|masthead|navbar|navigation|sidebar|breadcrumb|banner|newsletter|advert|sponsor|promo|topbar|topnav"
    r"|announce|(?<![a-z])(?:alert|notice|sale|flash)(?![a-z])"
    r"|(?<![a-z])(?:nav|menu|mainmenu|megamenu|ads?|foot|toc|social|share|related|recommend\w*)(?![a-z])"
)
# One long text should not outweigh a whole list of short ones.
_MOST_FOR_A_TEXT = 400
# An element that holds only a picture, or nothing, is still something.
_LEAST_FOR_A_NODE = 2
# A `main` with less of the page than this is a placeholder, and the content is elsewhere.
_LEAST_SHARE_OF_MAIN = 0.1
_MOST_PROSE_IN_FURNITURE = 0.45
_OVERLAY_SHARE = 0.85
_BANNER_NODES = 4
_ROLE_SOUGHT_ABOVE = 0.02


@dataclass(frozen=True)
class Content:
    """The mass of a node is the amount of main content in it: about a unit for each character."""

    nodes: list[Node]  # The main content and the elements that lead to it, in document order, without `body`.
    masses: dict[Node, int]
    total: int
    characters: int  # Of main text.
    page_characters: int

    def share(self, node: Node) -> float:
        return self.masses.get(node, 0) / self.total


def main_content(tree: StructureTree) -> Content:
    body = tree.root.children[-1] if tree.root.children else tree.root
    weigher = _Weigher(tree)
    scope = weigher.main_element(body) or body
    kept = weigher.without_furniture(scope)
    characters = sum([len(node.text) for node in kept])
    if len(kept) == 1 and not characters:  # A page that is all furniture has nothing else to be judged by.
        scope, kept = body, tree.subtree(body)
    masses = {node: weigher.own[node.index] for node in kept}
    for node in reversed(kept[1:]):
        masses[node.parent] += masses[node]  # type: ignore[index]
    leading = [node for node in scope.ancestors() if node.depth > body.depth][::-1]
    masses |= dict.fromkeys(leading, masses[scope])
    nodes = leading + (kept[1:] if scope is body else kept)
    return Content(nodes, masses, masses[scope], characters, sum([len(node.text) for node in tree.subtree(body)]))


class _Weigher:
    def __init__(self, tree: StructureTree) -> None:
        self._tree = tree
        self.own = [
            _LEAST_FOR_A_NODE + (n if (n := len(node.text)) < _MOST_FOR_A_TEXT else _MOST_FOR_A_TEXT)
            for node in tree.nodes
        ]
        self._before = [0, *accumulate(self.own)]

    def mass(self, node: Node) -> int:
        return self._before[node.index + node.size] - self._before[node.index]

    def main_element(self, body: Node) -> Node | None:
        least = _LEAST_SHARE_OF_MAIN * self.mass(body)
        pending = [body]
        while pending:
            node = pending.pop()
            if node.tag == "main" or node.element.attr("role") == "main":
                return node
            pending += sorted((child for child in node.children if self.mass(child) >= least), key=self.mass)
        return None

    def without_furniture(self, scope: Node) -> list[Node]:
        nodes, whole = self._tree.nodes, self.mass(scope)
        kept, index, end = [scope], scope.index + 1, scope.index + scope.size
        roomy = min(scope.size // 100, 10)  # Only a node with some others in it is asked for its role.
        while index < end:
            node = nodes[index]
            suspect = node.size > roomy or node.tag in _SUSPECT_TAGS or (node.names and _most_share_by_name(node.label))
            if suspect and self._is_furniture(node, whole):
                index += node.size
            else:
                kept.append(node)
                index += 1
        return kept

    def _is_furniture(self, node: Node, whole: int) -> bool:
        share = (self._before[node.index + node.size] - self._before[node.index]) / whole
        return self._looks_it(node, share) and not (
            share > _MOST_PROSE_IN_FURNITURE and node.tag != "footer" and self._is_prose(node)
        )

    def _looks_it(self, node: Node, share: float) -> bool:
        if node.tag in _FURNITURE_TAGS or (node.tag == "header" and not _in_article(node)):
            return share < 0.9  # More, and it is a tag that was never closed.
        if share > _ROLE_SOUGHT_ABOVE and node.element.attr("role") in _FURNITURE_ROLES:
            return share < 0.9
        # A wrapper of the whole page may be named `with-sidebar`, and a dish may be a `menu-item`.
        most = _most_share_by_name(node.label)
        return share < (_OVERLAY_SHARE if most and node.size <= _BANNER_NODES else most) and not _is_repeated(node)

    def _is_prose(self, node: Node) -> bool:
        """Whatever it is called, it is mostly paragraphs, and no overlay."""
        role = node.element.attr("role") or node.tag
        if "dialog" in role or node.size <= _BANNER_NODES or _most_share_by_name(node.label) > 0.5:
            return False
        paragraphs = sum([self.own[inner.index] for inner in self._tree.subtree(node) if len(inner.text) > 80])
        return paragraphs > self.mass(node) / 2


@lru_cache(maxsize=10_000)
def _most_share_by_name(label: str) -> float:
    if "." not in label and "#" not in label:
        return 0
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", label).lower()
    return _OVERLAY_SHARE if _OVERLAY.search(words) else 0.5 if _FURNITURE.search(words) else 0


def _in_article(node: Node) -> bool:
    return any(above.tag in ("article", "main", "li") for above in node.ancestors())


def _is_repeated(node: Node) -> bool:
    siblings = node.parent.children if node.parent else []
    return len(siblings) > 2 and sum(sibling.label == node.label for sibling in siblings[:12]) > 2
