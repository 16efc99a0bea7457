"""Spends a crawl's budget on reaching items from every callback."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from analysis.items.output import Step
from analysis.items.url_shapes import url_shape
from monitor.scrapers.answers import Offer

_FROM_EACH_GROUP = 3
# Pages that gave nothing, or lacked a field, may be odd ones. Others are taken too, up to this many.
_MOST_FROM_A_GROUP = 8
_MOST_FOR_A_CALLBACK = 12
_ALL_STARTS_UP_TO = 25
_STARTS_OF_MORE = 10

_Group = tuple[str | None, str]  # A callback, and a shape of URL. Start requests have the shape "".


@dataclass(frozen=True)
class RequestSample:
    budget: int
    earlier: Collection[str] = ()  # The URLs of the run before. They are preferred, so that they gain a history.
    # The callbacks that usually give items, each with the fields that those have always had.
    usual_fields: Mapping[str, Collection[str]] = field(default_factory=dict)
    paused: Collection[str] = ()  # The URLs of pages that the user has paused.

    def choose(self, offers: list[Offer], steps: list[Step]) -> Offer | None:
        groups: dict[_Group, list[Offer]] = defaultdict(list)
        for offer in offers:
            if offer.request.url not in self.paused:
                groups[offer.request.callback, url_shape(offer.request.url) if offer.depth else ""].append(offer)
        taken: Counter[_Group] = Counter(map(_group_of, steps))
        wanted = [group for group, alike in groups.items() if self._wants_more(group, len(alike), steps)]
        if wanted:
            group = min(wanted, key=lambda group: (taken[group], -groups[group][-1].depth))
            return self._next_of(groups[group], taken[group])
        fruitful = {step.request.callback for step in steps if step.output.items}
        # A spider may gather its items until the last page is in, or find them only far down.
        awaited = set(self.usual_fields) - fruitful
        further = [group for group in groups if group[0] in awaited or not fruitful]
        if not further:
            return None
        group = min(further, key=lambda group: (-groups[group][-1].depth, taken[group]))
        return self._next_of(groups[group], taken[group])

    def _wants_more(self, group: _Group, offered: int, steps: list[Step]) -> bool:
        alike = [step for step in steps if _group_of(step) == group]
        if not group[1]:
            is_few = len(alike) + offered <= min(_ALL_STARTS_UP_TO, self.budget // 2)
            return is_few or len(alike) < max(min(_STARTS_OF_MORE, self.budget // 4), 2)
        if sum(step.request.callback == group[0] and not step.is_start for step in steps) >= _MOST_FOR_A_CALLBACK:
            return False
        fruitful = sum(map(self._is_as_usual, alike))
        return fruitful < _FROM_EACH_GROUP and len(alike) < _MOST_FROM_A_GROUP

    def _is_as_usual(self, step: Step) -> bool:
        items, usual = step.output.items, self.usual_fields.get(step.request.callback or "", ())
        if not items:
            return bool(step.output.requests)
        return all(any(item.get(name) not in (None, "", [], {}) for item in items) for name in usual)

    def _next_of(self, offers: list[Offer], taken: int) -> Offer:
        if not offers[0].depth:  # The newest of a long list is often the last.
            return offers[-(taken % 2)]
        deepest = [offer for offer in offers if offer.depth == offers[-1].depth]
        # The last of the three is the first that is listed, as a new layout often begins with new pages.
        known = (offer for offer in deepest if offer.request.url in self.earlier and taken != _FROM_EACH_GROUP - 1)
        return next(known, deepest[0])


def _group_of(step: Step) -> _Group:
    return step.request.callback, "" if step.is_start else url_shape(step.request.url)
