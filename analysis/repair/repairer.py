"""Whether a selector still finds what it found, and if not, where that went and what finds it now."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.selector import Selector
from analysis.repair.list_items import Setting, peers, setting_of, widen
from analysis.repair.locator import SURE, Odds, locate
from analysis.repair.match_features import Pair, chain_of
from analysis.repair.selector_generator import write_selectors

_SURELY_GONE = 0.6
# A selector that goes by names, and finds something, is believed unless that is this unlikely.
_IMPLAUSIBLE = 0.04
_ITEMS_SOUGHT = 4
_CANDIDATES_LISTED = 3
# For a field whose text changes from day to day, other text is no sign of another element.
_ABOUT_TEXT = ("other_wording_on_same_page", "own_text_elsewhere", "text_is_anothers")


class Status(StrEnum):
    OK = "ok"
    REPAIRED = "repaired"
    GONE = "gone"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Repair:
    status: Status
    reason: str
    olds: list[ElementInfo]
    matches: list[ElementInfo] = field(default_factory=list)
    selector: Selector | None = None
    candidates: list[tuple[ElementInfo, float]] = field(default_factory=list)  # Each with its chance.


@dataclass(frozen=True)
class Scopes:
    """The rows that a nested field's selector is relative to."""

    old: list[ElementInfo] | None = None
    new: list[ElementInfo] | None = None


@dataclass(frozen=True)
class Repairer:
    """For one pair of pages. The work on the pair is shared by all its selectors."""

    old: Document
    new: Document

    @cached_property
    def pair(self) -> Pair:
        return Pair(self.old, self.new)

    def repair(
        self,
        selector: Selector,
        scopes: Scopes = Scopes(),
        volatile: bool = False,
        passes: Callable[[Selector], bool] = lambda _: True,
    ) -> Repair:
        """`passes` can run a proposed selector on other pages. A `volatile` field has other text from day to day."""
        olds, current = self.old.elements(selector, scopes.old), self.new.elements(selector, scopes.new)
        if not olds:
            return Repair(Status.UNSURE, "it finds nothing in the old page, so there is nothing to look for", olds)
        if self.old is self.new:
            return Repair(Status.OK, "the pages are the same", olds, current)
        if self._has_values(self.old, selector, olds) and not self._has_values(self.new, selector, current):
            fault, current = "it reads nothing from what it finds" if current else "it finds nothing", []
        else:
            fault = "it finds other elements than before" if current else "it finds nothing"
        selected = set() if selector.is_positional else set(current)
        odds = [locate(self.pair, old, selected, _ABOUT_TEXT if volatile else ()) for old in _spread(olds)]
        if len(olds) == 1 and scopes.old is None:
            right = self._one(selector, odds[0], current)
            right = right if right == current else self._leading(selector, olds[0], right, current, volatile) or right
        else:
            right = self._many(selector, olds, odds, current, scopes)
        if right and right == current:
            return Repair(Status.OK, "it finds the same elements", olds, current)
        right = self._readable(selector, olds, right)
        written = next(filter(passes, write_selectors(self.new, right, selector, scopes.new)), None) if right else None
        if written:
            return Repair(Status.REPAIRED, fault, olds, right, written)
        candidates = [(element, chance) for element, chance in odds[0].chances.items() if chance >= 0.02][
            :_CANDIDATES_LISTED
        ]
        if right:
            return Repair(Status.UNSURE, f"{fault}, and no new selector passed its trial", olds, candidates=candidates)
        if sum(one.gone for one in odds) / len(odds) >= _SURELY_GONE:
            return Repair(Status.GONE, f"{fault}, and nothing on the page is like it", olds, candidates=candidates)
        return Repair(Status.UNSURE, f"{fault}, and no candidate stands out", olds, candidates=candidates)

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
        if self.pair.rules.old_terms.of(old) or (like := peers(self.old.model, [old]))[0] is not old or not like[1:]:
            return []
        if len(current) == 1 and setting_of(current[0]) == setting_of(old) and not selector.is_absolute:
            return current if peers(self.new.model, current)[:1] == current else []
        return peers(self.new.model, found)[:1] if volatile and found else []

    def _in_their_places(self, olds: list[ElementInfo]) -> list[ElementInfo]:
        """Where the tree is much as it was, a list's fields are known by place alone, whatever they now say."""
        pairs = [(old, new) for old in olds[:50] if (new := self.pair.partner(old))]
        found = [new for old, new in pairs if not self.pair.rules.rule_out(old, new) and old.size == new.size]
        alike = len({setting_of(element) for element in found}) <= len({setting_of(element) for element in olds[:50]})
        return _spread(found) if 2 * len(found) > len(olds[:50]) > 1 and alike and self.pair.tree_kept > 0.6 else []

    def _many(
        self, selector: Selector, olds: list[ElementInfo], odds: list[Odds], current: list[ElementInfo], scopes: Scopes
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
        if scopes.new is not None:
            found = [
                element
                for element in found
                if any(scope.holds(element) and scope is not element for scope in scopes.new)
            ]
        right = widen(self.old.model, olds, self.new.model, _agreeing(found, olds)) if found else []
        if len(terms := set(map(self.pair.rules.old_terms.of, olds))) == 1 and found:
            right = (
                [element for element in right if not self.pair.rules.rule_out(olds[0], element)]
                if all(terms)
                else right
            )
        if scopes.new is not None:
            inside = {inner for scope in scopes.new for inner in self.new.model.inside(scope)}
            right = [element for element in right if element in inside]
        return right

    def _readable(self, selector: Selector, olds: list[ElementInfo], elements: list[ElementInfo]) -> list[ElementInfo]:
        """A reading such as `::text` may find its value a level up or down now."""
        if not self._has_values(self.old, selector, olds) or self._has_values(self.new, selector, elements):
            return elements
        near = ([*chain_of(element), *self.new.model.inside(element)[:6]] for element in elements)
        return [found for links in near if (found := next((s for s in links if self.new.value(selector, s)), None))]

    def _has_values(self, document: Document, selector: Selector, elements: list[ElementInfo]) -> bool:
        return bool(selector.ending) and any(document.value(selector, element) for element in elements[:50])


def _spread(elements: list[ElementInfo]) -> list[ElementInfo]:
    """The first, the last and some between."""
    last = len(elements) - 1
    return list(dict.fromkeys(elements[round(step * last / (_ITEMS_SOUGHT - 1))] for step in range(_ITEMS_SOUGHT)))


def _likeliest_item(odds: Odds) -> ElementInfo | None:
    lists: dict[Setting, list[ElementInfo]] = defaultdict(list)
    for element in odds.chances:
        lists[setting_of(chain_of(element)[0])].append(element)
    best = max(lists.values(), key=odds.of, default=[])
    return best[0] if odds.of(best) >= SURE else None


def _agreeing(found: list[ElementInfo], olds: list[ElementInfo]) -> list[ElementInfo]:
    """Items that were set alike should still be: one that strayed is left out."""
    if len({setting_of(element)[:2] for element in _spread(olds)}) > 1:
        return found
    kinds = [setting_of(element)[:2] for element in found]
    usual = max(kinds, key=kinds.count)
    return [element for element, kind in zip(found, kinds, strict=True) if kind == usual]
