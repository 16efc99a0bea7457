"""Where an element of the old page is in the new one: each candidate's chance, and the chance that it is gone."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from math import exp

from analysis.extraction.document import ElementInfo
from analysis.repair.elements.match_features import Evidence, Pair, chain_of
from analysis.repair.elements.match_weights import WEIGHTS

SURE = 0.45
# In log odds, like the weights. The labelled pages have too few tables and terms to fit it.
_SAME_TERM = 3.0
_LEAST_CHANCE = 0.25
_LEAD = 1.5
_AGAINST_GONE = 0.85


@dataclass(frozen=True)
class Odds:
    chances: dict[ElementInfo, float]  # The likeliest first.
    gone: float

    def of(self, elements: Collection[ElementInfo]) -> float:
        return sum(chance for element, chance in self.chances.items() if element in elements)

    def winner(self) -> ElementInfo | None:
        """The likeliest element of the likeliest place, if that stands out. A wrong answer is worse than none."""
        places: dict[ElementInfo, list[ElementInfo]] = defaultdict(list)
        for element in islice(self.chances, 20):
            places[chain_of(element)[0]].append(element)
        ranked: list[list[ElementInfo]] = [*sorted(places.values(), key=self.of, reverse=True), [], []]
        first, second = ranked[:2]
        return first[0] if stands_out(self.of(first), self.of(second), self.gone) else None


def stands_out(chance: float, runner_up: float, gone: float) -> bool:
    return chance >= max(_LEAST_CHANCE, _LEAD * runner_up, _AGAINST_GONE * gone)


def options(pair: Pair, old: ElementInfo, selected: Collection[ElementInfo]) -> dict[ElementInfo | None, Evidence]:
    """`selected` is what a selector that goes by names, and not by position, finds now. None stands for gone."""
    found: dict[ElementInfo | None, Evidence] = {None: pair.absence(old)}
    for new in pair.candidates(old, selected):
        found[new] = pair.presence(old, new) | {"selected": float(new in selected)}
    return found


def log_odds(evidence: Evidence, unreliable: Collection[str] = ()) -> float:
    return sum([WEIGHTS[name] * value for name, value in evidence.items() if value and name not in unreliable])


def locate(
    pair: Pair, old: ElementInfo, selected: Collection[ElementInfo] = (), unreliable: Collection[str] = ()
) -> Odds:
    """The pieces of evidence that are named as `unreliable` do not count against a candidate."""
    scores = {option: log_odds(evidence, unreliable) for option, evidence in options(pair, old, selected).items()}
    for element in filter(None, scores):
        scores[element] += _SAME_TERM * pair.rules.share_a_term(old, element)
    highest = max(scores.values())
    whole = sum(exp(score - highest) for score in scores.values())
    chances = {option: exp(scores[option] - highest) / whole for option in sorted(scores, key=lambda o: -scores[o])}
    return Odds({element: chance for element, chance in chances.items() if element}, chances[None])
