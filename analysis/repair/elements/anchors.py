"""Anchors: elements with an id, class, link or text that each page has just once. They fix where the rest should be."""

from bisect import bisect_left
from collections import Counter
from math import exp

from analysis.extraction.document import ElementInfo
from analysis.repair.elements.element_features import Index

_NEIGHBOURS = 3


class Anchors:
    def __init__(self, old: Index, new: Index) -> None:
        votes: Counter[tuple[int, int]] = Counter()
        for token, olds in old.by_token.items():
            if len(olds) == 1 and token[0] in "#.^@=" and len(news := new.by_token.get(token, [])) == 1:
                votes[olds[0].index, news[0].index] += 2 if token[0] == "#" else 1
        for text, olds in old.by_text.items():
            if (news := new.by_text.get(text, [])) and olds[0].holds(olds[-1]) and news[0].holds(news[-1]):
                votes[olds[-1].index, news[-1].index] += 1
        self._forward: dict[int, int] = {}
        self._backward: dict[int, int] = {}
        for (one, other), _ in votes.most_common():
            if one not in self._forward and other not in self._backward:
                self._forward[one], self._backward[other] = other, one
        self._olds, self._news = sorted(self._forward), sorted(self._backward)

    def claimed_by_another(self, old: ElementInfo, new: ElementInfo) -> bool:
        source = self._backward.get(new.index)
        return source is not None and not old.index - 2 <= source < old.index + old.size

    def within(self, old: ElementInfo) -> list[int]:
        """Where the anchors in it are now."""
        start, end = bisect_left(self._olds, old.index), bisect_left(self._olds, old.index + old.size)
        return [self._forward[index] for index in self._olds[start : min(end, start + 100)]]

    def shared(self, old: ElementInfo, new: ElementInfo) -> float:
        """How far the two hold the same anchors."""
        images = self.within(old)
        held = min(bisect_left(self._news, new.index + new.size) - bisect_left(self._news, new.index), 100)
        return 2 * sum(0 <= image - new.index < new.size for image in images) / (len(images) + held + 1)

    def expected(self, old: ElementInfo) -> list[int]:
        """Where it would be, were it as far from the nearest anchors as it was."""
        before, after = bisect_left(self._olds, old.index), bisect_left(self._olds, old.index + old.size)
        return [
            self._forward[index] + old.index - index
            for index in self._olds[max(before - 1, 0) : before] + self._olds[after : after + 1]
        ]

    def agreement_before(self, old: ElementInfo, new: ElementInfo) -> float:
        place = bisect_left(self._olds, old.index)
        nearest = self._olds[max(place - _NEIGHBOURS, 0) : place]
        return max((_agreement(old.index - index, new.index - self._forward[index]) for index in nearest), default=0.0)

    def agreement_after(self, old: ElementInfo, new: ElementInfo) -> float:
        old_end, new_end = old.index + old.size, new.index + new.size
        place = bisect_left(self._olds, old_end)
        nearest = self._olds[place : place + _NEIGHBOURS]
        return max(
            (_agreement(index + 1 - old_end, self._forward[index] + 1 - new_end) for index in nearest), default=0.0
        )


def _agreement(was: int, now: int) -> float:
    return exp(-abs(was - now) / (1 + was / 3)) if now > 0 else 0.0
