"""Tells a short list that is rightly empty, such as one of current outages, from content that is missing."""

from collections import Counter, defaultdict

from analysis.dom.main_content import Content
from analysis.dom.tree import Node

# A longer list does not run out between two checks.
_MOST_ITEMS = 8
_MOST_ALIKE_IN_AN_ITEM = 5
_LONGEST_NOTICE = 300
_MOST_TEXTS_IN_NOTICE = 4
_SHARE_OF_LOST_TEXT = 0.7
_ITEM_TAGS = frozenset({"li", "tr", "article"})
_LIST_TAGS = frozenset({"ul", "ol", "tbody"})


def emptied_list(full: Content, empty: Content) -> Node | None:
    """The list whose items are all that `empty` lacks, but for a short notice in their place."""
    had, has = set(full.texts), set(empty.texts)
    if len(notice := has - had) > _MOST_TEXTS_IN_NOTICE or sum(map(len, notice)) > _LONGEST_NOTICE:
        return None
    lost: dict[Node, int] = defaultdict(int)
    for node in (node for node in full.nodes if node.text and node.text not in has):
        for holder in (node, *node.ancestors()):
            lost[holder] += len(node.text)
    if not (items := _items(lost, lost[full.tree.root])) or len(items) > _MOST_ITEMS:
        return None
    alike = Counter((node.label, node.depth) for node in lost if node.text and node.tag not in ("td", "th"))
    if max(alike.values(), default=0) > _MOST_ALIKE_IN_AN_ITEM * len(items):
        return None  # They are columns or sections, with longer lists in them.
    listing = items[0].parent
    assert listing is not None
    like = [node for node in empty.nodes if node.label == items[0].label and node.depth == items[0].depth]
    if len(like) > sum(node.label == items[0].label and node not in lost for node in listing.children) + 1:
        return None  # The items are there, without their text.
    is_there = any(node.label == listing.label and node.depth == listing.depth for node in empty.nodes)
    is_the_page = sum(map(full.share, items)) > 0.5
    has_frame = any(text[:12] == other[:12] for text in has for other in had if not any(map(str.isdigit, text[:12])))
    is_list = listing.tag in _LIST_TAGS or listing.names
    return (
        listing
        if (is_there and is_list and (has_frame or not like)) or (notice and has_frame and is_the_page)
        else None
    )


def _items(lost: dict[Node, int], total: int) -> list[Node]:
    """The outermost like siblings that held most of the lost text."""
    kinds: dict[tuple[Node | None, str], list[Node]] = defaultdict(list)
    for node in sorted(lost, key=lambda node: node.depth):
        kinds[node.parent, node.tag + node.classes.partition(" ")[0]].append(node)
    heavy = [alike for alike in kinds.values() if sum(map(lost.__getitem__, alike)) >= _SHARE_OF_LOST_TEXT * total > 0]
    heavy = [alike for alike in heavy if alike[0].depth > 2]
    listed = (alike for alike in heavy if len(alike) > 1 and (alike[0].tag != "p" or alike[0].classes))
    single = (alike for alike in reversed(heavy) if alike[0].tag in _ITEM_TAGS and not _is_long_text(lost[alike[0]]))
    return next(listed, None) or next(single, [])


def _is_long_text(characters: int) -> bool:
    return characters > 2 * _LONGEST_NOTICE
