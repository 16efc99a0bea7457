"""Finds a page's main content: what is left without its header, footer, navigation, asides and overlays."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, compress
from operator import mul

from analysis.dom.tree import Node, StructureTree

_BOILERPLATE_TAGS = frozenset({"nav", "footer", "aside", "dialog", "select", "template"})
_SUSPECT_TAGS = _BOILERPLATE_TAGS | {"header"}
_BOILERPLATE_ROLES = frozenset(
    {"banner", "navigation", "contentinfo", "complementary", "dialog", "alertdialog", "menu"}
)
_OVERLAY = re.compile(r"cookie|consent|gdpr|onetrust|cybot|modal|popup|overlay|lightbox")
_BOILERPLATE = re.compile(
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
_MOST_PROSE_IN_BOILERPLATE = 0.45
_OVERLAY_SHARE = 0.85
_BANNER_NODES = 4
_ROLE_SOUGHT_ABOVE = 0.02


@dataclass(frozen=True, eq=False)
class Content:
    """The mass of a node is the amount of main content in it: about a unit for each character."""

    tree: StructureTree
    scope: int  # The node that holds it all.
    boilerplate: Sequence[int]  # The nodes within that which are left out, with all that they hold.
    is_hollow: bool = False  # It was all boilerplate, and the whole body stands in for it.

    @cached_property
    def indexes(self) -> list[int]:
        """Of the main content and the elements that lead to it, in document order, without `body`."""
        found = list(compress(range(len(self.tree)), self.is_main))
        return found[1:] if self.scope and self.scope == self.tree.body.index else found

    @cached_property
    def nodes(self) -> list[Node]:
        return [self.tree.node(index) for index in self.indexes]

    @cached_property
    def masses(self) -> list[int]:
        """For each of `indexes`."""
        before, sizes = self._mass_before, self.tree.columns.sizes
        return [before[index + sizes[index]] - before[index] for index in self.indexes]

    @cached_property
    def texts(self) -> list[str]:
        texts = self.tree.columns.texts
        return [text for index in self.indexes if (text := texts[index])]

    @cached_property
    def is_main(self) -> bytearray:
        """For each node of the tree."""
        flags, body = self._is_kept[:], self.tree.body
        for above in self.tree.node(self.scope).ancestors():
            flags[above.index] = above.depth > body.depth
        return flags

    @property
    def total(self) -> int:
        return self._mass_before[-1]

    @property
    def characters(self) -> int:
        """Of main text."""
        return 0 if self.is_hollow else sum(map(len, compress(self.tree.columns.texts, self._is_kept)))

    @property
    def page_characters(self) -> int:
        body = self.tree.body
        return sum(map(len, self.tree.columns.texts[body.index : body.index + body.size]))

    def share(self, node: Node) -> float:
        """0 for boilerplate, and for a node of another tree."""
        if node not in self.tree or not self.is_main[node.index]:
            return 0.0
        return (self._mass_before[node.index + node.size] - self._mass_before[node.index]) / self.total

    @cached_property
    def _is_kept(self) -> bytearray:
        flags, sizes = bytearray(len(self.tree)), self.tree.columns.sizes
        flags[self.scope : self.scope + sizes[self.scope]] = b"\1" * sizes[self.scope]
        for index in self.boilerplate:
            flags[index : index + sizes[index]] = bytes(sizes[index])
        return flags

    @cached_property
    def _mass_before(self) -> list[int]:
        return [0, *accumulate(map(mul, _own_masses(self.tree), self._is_kept))]


def main_content(tree: StructureTree) -> Content:
    weigher = _Weigher(tree)
    scope = weigher.main_element(tree.body.index)
    boilerplate, sizes = weigher.boilerplate(scope), tree.columns.sizes
    if sum([sizes[index] for index in boilerplate]) == sizes[scope] - 1 and not tree.columns.texts[scope]:
        return Content(tree, tree.body.index, (), is_hollow=True)
    return Content(tree, scope, boilerplate)


# The main content is found by them, and then weighed by them.
@lru_cache(maxsize=1)
def _own_masses(tree: StructureTree) -> list[int]:
    least, most = _LEAST_FOR_A_NODE, _MOST_FOR_A_TEXT
    return [least + (length if length < most else most) for length in map(len, tree.columns.texts)]


class _Weigher:
    def __init__(self, tree: StructureTree) -> None:
        self._tree, self._columns = tree, tree.columns
        self._own = _own_masses(tree)
        self._before = [0, *accumulate(self._own)]

    def mass(self, index: int) -> int:
        return self._before[index + self._columns.sizes[index]] - self._before[index]

    def main_element(self, body: int) -> int:
        """Or the body, if there is none."""
        least, columns = _LEAST_SHARE_OF_MAIN * self.mass(body), self._columns
        pending = [body]
        while pending:
            index = pending.pop()
            if columns.start_tag(index).tag == "main" or self._role(index) == "main":
                return index
            pending += sorted([child for child in columns.children(index) if self.mass(child) >= least], key=self.mass)
        return body

    def boilerplate(self, scope: int) -> list[int]:
        columns, whole = self._columns, self.mass(scope)
        numbers, sizes = columns.numbers, columns.sizes
        suspect = [
            start.tag in _SUSPECT_TAGS or (start.names and _most_share_by_name(start.label))
            for start in columns.start_tags
        ]
        roomy = min(sizes[scope] // 100, 10)  # Only a node with some others in it is asked for its role.
        found, index, end = [], scope + 1, scope + sizes[scope]
        while index < end:
            may_be = suspect[numbers[index]] or (sizes[index] > roomy and self._has_boilerplate_role(index, whole))
            if may_be and self._is_boilerplate(self._tree.node(index), whole):
                found.append(index)
                index += sizes[index]
            else:
                index += 1
        return found

    def _role(self, index: int) -> str | None:
        role: str | None = self._columns.elements[index].attr("role")
        return role

    def _has_boilerplate_role(self, index: int, whole: int) -> bool:
        return self.mass(index) / whole > _ROLE_SOUGHT_ABOVE and self._role(index) in _BOILERPLATE_ROLES

    def _is_boilerplate(self, node: Node, whole: int) -> bool:
        return self._looks_it(node, whole) and not (
            self.mass(node.index) / whole > _MOST_PROSE_IN_BOILERPLATE and node.tag != "footer" and self._is_prose(node)
        )

    def _looks_it(self, node: Node, whole: int) -> bool:
        share = self.mass(node.index) / whole
        if node.tag in _BOILERPLATE_TAGS or (node.tag == "header" and not _in_article(node)):
            return share < 0.9  # More, and it is a tag that was never closed.
        if self._has_boilerplate_role(node.index, whole):
            return share < 0.9
        # A wrapper of the whole page may be named `with-sidebar`, and a dish may be a `menu-item`.
        most = _most_share_by_name(node.label)
        return share < (_OVERLAY_SHARE if most and node.size <= _BANNER_NODES else most) and not self._is_repeated(node)

    def _is_repeated(self, node: Node) -> bool:
        columns = self._columns
        siblings = columns.children(columns.parents[node.index], 12)
        return [columns.start_tag(index).label for index in siblings].count(node.label) > 2

    def _is_prose(self, node: Node) -> bool:
        """Whatever it is called, it is mostly paragraphs, and no overlay."""
        role = self._role(node.index) or node.tag
        if "dialog" in role or node.size <= _BANNER_NODES or _most_share_by_name(node.label) > 0.5:
            return False
        texts, inside = self._columns.texts, range(node.index, node.index + node.size)
        return sum([self._own[index] for index in inside if len(texts[index]) > 80]) > self.mass(node.index) / 2


@lru_cache(maxsize=10_000)
def _most_share_by_name(label: str) -> float:
    if "." not in label and "#" not in label:
        return 0
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", label).lower()
    return _OVERLAY_SHARE if _OVERLAY.search(words) else 0.5 if _BOILERPLATE.search(words) else 0


def _in_article(node: Node) -> bool:
    return any(above.tag in ("article", "main", "li") for above in node.ancestors())
