"""From a few items of a list to all of them."""

from itertools import islice

from analysis.extraction.document import Model, Spot
from analysis.repair.element_features import kind_of

Setting = tuple[str, ...]
_LEVELS_COUNTED = 4


def setting_of(spot: Spot) -> Setting:
    """Equal for the items of a list, and for one field across those items."""
    return tuple(kind_of(step) for step in spot.lineage())


def peers(model: Model, spots: list[Spot]) -> list[Spot]:
    """Every element that is set like one of these."""
    settings, levels = {setting_of(spot) for spot in spots}, {(spot.tag, spot.depth) for spot in spots}
    return [spot for spot in model.spots if (spot.tag, spot.depth) in levels and setting_of(spot) in settings]


def common_ancestor(spots: list[Spot]) -> Spot:
    first, last = min(spots, key=lambda spot: spot.index), max(spots, key=lambda spot: spot.index)
    return next(spot for spot in first.lineage() if spot.holds(last))


def widen(old_model: Model, olds: list[Spot], new_model: Model, found: list[Spot]) -> list[Spot]:
    """The new page's elements that stand to `found` as `olds` stand to the few of them that were sought."""
    old_peers, new_peers = peers(old_model, olds), peers(new_model, found)
    home = common_ancestor(olds)
    beside = [spot for spot in old_peers if home.holds(spot)]
    if len(beside) < len(old_peers) or not any("." in kind for kind in setting_of(found[0])[:3]):
        homes = common_ancestor(found).lineage()
        new_home = next((spot for spot in homes if sum(map(spot.holds, new_peers)) > 1), common_ancestor(found))
        new_peers = [spot for spot in new_peers if new_home.holds(spot)]
    if len(beside) > len(olds):  # It took only some: a column of a table, or the items with one more class.
        names = set.intersection(*(set(spot.names) for spot in found))
        new_peers = [spot for spot in new_peers if names <= set(spot.names)]
        if len(set(found)) > 1:
            new_peers = _at_same_places(new_peers, found, common_ancestor(found))
    return new_peers


def _at_same_places(candidates: list[Spot], found: list[Spot], home: Spot) -> list[Spot]:
    for level in range(min(_LEVELS_COUNTED, min(spot.depth for spot in found) - home.depth)):
        places = {_above(spot, level).place for spot in found}
        if len(places) == 1:
            candidates = [spot for spot in candidates if _above(spot, level).place in places]
    return candidates


def _above(spot: Spot, level: int) -> Spot:
    return next(islice(spot.lineage(), level, None))
