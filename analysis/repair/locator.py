"""Where an element of the old page is in the new one: each candidate's chance, and the chance that it is gone."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from math import exp

from analysis.extraction.document import Spot
from analysis.repair.match_features import Evidence, Pair, chain_of
from analysis.repair.repair_weights import WEIGHTS

SURE = 0.45
# In log odds, like the weights. The labelled pages have too few tables and terms to fit it.
_SAME_TERM = 3.0
_LEAST_CHANCE = 0.25
_LEAD = 1.5
_AGAINST_GONE = 0.85


@dataclass(frozen=True)
class Odds:
    chances: dict[Spot, float]  # The likeliest first.
    gone: float

    def of(self, spots: Collection[Spot]) -> float:
        return sum(chance for spot, chance in self.chances.items() if spot in spots)

    def winner(self) -> Spot | None:
        """The likeliest element of the likeliest place, if that stands out. A wrong answer is worse than none."""
        places: dict[Spot, list[Spot]] = defaultdict(list)
        for spot in islice(self.chances, 20):
            places[chain_of(spot)[0]].append(spot)
        ranked: list[list[Spot]] = [*sorted(places.values(), key=self.of, reverse=True), [], []]
        first, second = ranked[:2]
        return first[0] if stands_out(self.of(first), self.of(second), self.gone) else None


def stands_out(chance: float, runner_up: float, gone: float) -> bool:
    return chance >= max(_LEAST_CHANCE, _LEAD * runner_up, _AGAINST_GONE * gone)


def options(pair: Pair, old: Spot, selected: Collection[Spot]) -> dict[Spot | None, Evidence]:
    """`selected` is what a selector that goes by names, and not by position, finds now. None stands for gone."""
    found: dict[Spot | None, Evidence] = {None: pair.absence(old)}
    for new in pair.candidates(old, selected):
        found[new] = pair.presence(old, new) | {"selected": float(new in selected)}
    return found


def locate(pair: Pair, old: Spot, selected: Collection[Spot] = (), unreliable: Collection[str] = ()) -> Odds:
    """The pieces of evidence that are named as `unreliable` do not count against a candidate."""
    scores = {
        option: sum([WEIGHTS[name] * value for name, value in evidence.items() if value and name not in unreliable])
        for option, evidence in options(pair, old, selected).items()
    }
    for spot in filter(None, scores):
        scores[spot] += _SAME_TERM * pair.certainties.share_a_term(old, spot)
    highest = max(scores.values())
    whole = sum(exp(score - highest) for score in scores.values())
    chances = {option: exp(scores[option] - highest) / whole for option in sorted(scores, key=lambda o: -scores[o])}
    return Odds({spot: chance for spot, chance in chances.items() if spot}, chances[None])
