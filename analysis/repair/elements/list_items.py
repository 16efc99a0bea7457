"""From a few items of a list to all of them."""

from itertools import islice

from analysis.extraction.document import ElementInfo, Model
from analysis.repair.elements.element_features import kind_of

Setting = tuple[str, ...]
_LEVELS_COUNTED = 4


def setting_of(element: ElementInfo) -> Setting:
    """Equal for the items of a list, and for one field across those items."""
    return tuple(kind_of(step) for step in element.ancestry())


def peers(model: Model, elements: list[ElementInfo]) -> list[ElementInfo]:
    """Every element that is set like one of these."""
    settings, levels = (
        {setting_of(element) for element in elements},
        {(element.tag, element.depth) for element in elements},
    )
    return [
        element
        for element in model.elements
        if (element.tag, element.depth) in levels and setting_of(element) in settings
    ]


def common_ancestor(elements: list[ElementInfo]) -> ElementInfo:
    first, last = min(elements, key=lambda element: element.index), max(elements, key=lambda element: element.index)
    return next(element for element in first.ancestry() if element.holds(last))


def widen(old_model: Model, olds: list[ElementInfo], new_model: Model, found: list[ElementInfo]) -> list[ElementInfo]:
    """The new page's elements that stand to `found` as `olds` stand to the few of them that were sought."""
    old_peers, new_peers = peers(old_model, olds), peers(new_model, found)
    home = common_ancestor(olds)
    beside = [element for element in old_peers if home.holds(element)]
    if len(beside) < len(old_peers) or not any("." in kind for kind in setting_of(found[0])[:3]):
        homes = common_ancestor(found).ancestry()
        new_home = next(
            (element for element in homes if sum(map(element.holds, new_peers)) > 1), common_ancestor(found)
        )
        new_peers = [element for element in new_peers if new_home.holds(element)]
    if len(beside) > len(olds):  # It took only some: a column of a table, or the items with one more class.
        names = set.intersection(*(set(element.names) for element in found))
        new_peers = [element for element in new_peers if names <= set(element.names)]
        if len(set(found)) > 1:
            new_peers = _at_same_places(new_peers, found, common_ancestor(found))
    return new_peers


def _at_same_places(candidates: list[ElementInfo], found: list[ElementInfo], home: ElementInfo) -> list[ElementInfo]:
    for level in range(min(_LEVELS_COUNTED, min(element.depth for element in found) - home.depth)):
        places = {_above(element, level).place for element in found}
        if len(places) == 1:
            candidates = [element for element in candidates if _above(element, level).place in places]
    return candidates


def _above(element: ElementInfo, level: int) -> ElementInfo:
    return next(islice(element.ancestry(), level, None))
