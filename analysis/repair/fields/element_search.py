"""Follows a field's own elements into the new page, by what each one was like and where it stood."""

from collections import defaultdict
from dataclasses import dataclass

from analysis.extraction.document import ElementInfo
from analysis.extraction.selector import Selector
from analysis.repair.elements.list_items import Setting, peers, setting_of, widen
from analysis.repair.elements.locator import SURE, Odds, locate
from analysis.repair.elements.match_features import Pair, chain_of
from analysis.repair.fields.field_profile import spread

ITEMS_SOUGHT = 4
# A selector that goes by names, and finds something, is believed unless that is this unlikely.
_IMPLAUSIBLE = 0.04
# For a field whose text changes from day to day, other text is no sign of another element.
_ABOUT_TEXT = ("other_wording_on_same_page", "own_text_elsewhere", "text_is_anothers")


@dataclass(frozen=True)
class Followed:
    elements: list[ElementInfo]  # Empty if no place stands out.
    odds: list[Odds]  # For each of the few old elements that were sought.
    leads: bool = False  # They are the top of a list, as the old ones were.

    @property
    def gone(self) -> float:
        return sum(one.gone for one in self.odds) / len(self.odds)


@dataclass(frozen=True)
class ElementSearch:
    pair: Pair

    def follow(
        self,
        selector: Selector,
        olds: list[ElementInfo],
        current: list[ElementInfo],
        rows: list[ElementInfo] | None,
        volatile: bool,
    ) -> Followed:
        """`current` is what the selector finds now, and `rows` are the new page's rows for a nested field."""
        selected = set() if selector.is_positional else set(current)
        odds = [locate(self.pair, old, selected, _ABOUT_TEXT if volatile else ()) for old in spread(olds, ITEMS_SOUGHT)]
        if len(olds) > 1 or rows is not None:
            return Followed(self._many(olds, odds, current, rows), odds)
        found = self._one(selector, odds[0], current)
        leading = found != current and self._leading(selector, olds[0], found, current, volatile)
        return Followed(leading or found, odds, bool(leading))

    def _one(self, selector: Selector, odds: Odds, current: list[ElementInfo]) -> list[ElementInfo]:
        sure = odds.winner()
        if not current:
            return [sure] if sure else []
        held = odds.of({link for element in current[:20] for link in chain_of(element)})
        if selector.is_positional:
            stays = sure is current[0] or (sure is None and held >= SURE / 2)
        else:
            stays = (sure is None or any(element in current for element in chain_of(sure))) and held >= _IMPLAUSIBLE
            # Something else has taken its name too, and comes first.
            stays = stays and not (
                sure in current
                and sure
                and (setting_of(sure), sure.label) != (setting_of(current[0]), current[0].label)
            )
        return current if stays else [sure] if sure else []

    def _leading(
        self, selector: Selector, old: ElementInfo, found: list[ElementInfo], current: list[ElementInfo], volatile: bool
    ) -> list[ElementInfo]:
        """A selector for the top of a list is after whatever leads it, and not the item that happened to."""
        if (
            self.pair.rules.old_terms.of(old)
            or (like := peers(self.pair.old.model, [old]))[0] is not old
            or not like[1:]
        ):
            return []
        if len(current) == 1 and setting_of(current[0]) == setting_of(old) and not selector.is_absolute:
            return current if peers(self.pair.new.model, current)[:1] == current else []
        return peers(self.pair.new.model, found)[:1] if volatile and found else []

    def _in_their_places(self, olds: list[ElementInfo]) -> list[ElementInfo]:
        """Where the tree is much as it was, a list's fields are known by place alone, whatever they now say."""
        pairs = [(old, new) for old in olds[:50] if (new := self.pair.partner(old))]
        found = [new for old, new in pairs if not self.pair.rules.rule_out(old, new) and old.size == new.size]
        alike = len({setting_of(element) for element in found}) <= len({setting_of(element) for element in olds[:50]})
        return (
            spread(found, ITEMS_SOUGHT)
            if 2 * len(found) > len(olds[:50]) > 1 and alike and self.pair.tree_kept > 0.6
            else []
        )

    def _many(
        self, olds: list[ElementInfo], odds: list[Odds], current: list[ElementInfo], rows: list[ElementInfo] | None
    ) -> list[ElementInfo]:
        """The items of a list are much alike, so it is the list that must be sure, and not each item."""
        found = [element for one in odds if (element := _likeliest_item(one))]
        if current:
            links = set(current)
            links |= {element for one in odds for element in one.chances if not links.isdisjoint(chain_of(element))}
            strays = [element for element in found if element not in links]
            held = sum(one.of(links) for one in odds) / len(odds)
            if 2 * len(strays) <= len(found) and (found or held >= _IMPLAUSIBLE):
                return current
        if 2 * len(found) < len(odds):
            found = self._in_their_places(olds)
        if rows is not None:
            found = [
                element for element in found if any(scope.holds(element) and scope is not element for scope in rows)
            ]
        right = widen(self.pair.old.model, olds, self.pair.new.model, _agreeing(found, olds)) if found else []
        if len(terms := set(map(self.pair.rules.old_terms.of, olds))) == 1 and found:
            right = (
                [element for element in right if not self.pair.rules.rule_out(olds[0], element)]
                if all(terms)
                else right
            )
        if rows is not None:
            inside = {inner for scope in rows for inner in self.pair.new.model.inside(scope)}
            right = [element for element in right if element in inside]
        return right


def _likeliest_item(odds: Odds) -> ElementInfo | None:
    lists: dict[Setting, list[ElementInfo]] = defaultdict(list)
    for element in odds.chances:
        lists[setting_of(chain_of(element)[0])].append(element)
    best = max(lists.values(), key=odds.of, default=[])
    return best[0] if odds.of(best) >= SURE else None


def _agreeing(found: list[ElementInfo], olds: list[ElementInfo]) -> list[ElementInfo]:
    """Items that were set alike should still be: one that strayed is left out."""
    if len({setting_of(element)[:2] for element in spread(olds, ITEMS_SOUGHT)}) > 1:
        return found
    kinds = [setting_of(element)[:2] for element in found]
    usual = max(kinds, key=kinds.count)
    return [element for element, kind in zip(found, kinds, strict=True) if kind == usual]
