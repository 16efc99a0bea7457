"""Our own scheme. A page is of the class if it differs from the samples no more than they do from each other."""

from dataclasses import dataclass
from math import sqrt
from statistics import fmean

from analysis.classes.class_weights import LIMIT, WEIGHTS
from analysis.classes.page_features import Features

_NONE: frozenset[str] = frozenset()
# One sample cannot show which of its words are the template's, nor how much its like vary.
_WORDY = ("labels", "title", "links")
_LONE_MISSING, _LONE_NOVEL = 0.15, 0.1


@dataclass(frozen=True)
class Family:
    """One family of features, over the samples."""

    core: frozenset[str]  # In every positive sample, and in no negative one.
    seen: frozenset[str]  # In any positive sample.
    shared: frozenset[str]  # In a negative one.
    usually_missing: float = 0.0
    usually_novel: float = 0.0

    def missing(self, features: frozenset[str]) -> float:
        return len(self.core - features) / (len(self.core) + 1)

    def novel(self, features: frozenset[str]) -> float:
        own = features - self.shared
        return len(own - self.seen) / (len(own) + 3)

    def signs(self, features: frozenset[str]) -> tuple[float, float, float]:
        """That the page lacks what the class has, has what the class never had, and has what only the negatives had."""
        foreign = self.shared - self.seen
        return (
            sqrt(self.missing(features)) / (1 + 4 * self.usually_missing),
            max(0.0, self.novel(features) - self.usually_novel),
            sqrt(len(features & foreign) / (len(foreign) + 3)),
        )


def learn_families(positives: list[Features], negatives: list[Features]) -> dict[str, Family]:
    families = {}
    for name in WEIGHTS:
        own, shared = (
            [page.get(name, _NONE) for page in positives],
            _NONE.union(*(page.get(name, _NONE) for page in negatives)),
        )
        if len(own) > 1:
            # Each sample in turn is held against the others.
            trials = [(_family(own[:place] + own[place + 1 :], shared), own[place]) for place in range(len(own))]
            usual = fmean(rest.missing(one) for rest, one in trials), fmean(rest.novel(one) for rest, one in trials)
            families[name] = _family(own, shared, *usual)
        elif name not in _WORDY:
            families[name] = _family(own, shared, _LONE_MISSING, _LONE_NOVEL)
    return families


def difference(families: dict[str, Family], page: Features) -> float:
    """0 for a page like the samples, and 1 at the edge of the class."""
    signs = (
        (WEIGHTS[name], family.signs(page.get(name, _NONE))) for name, family in families.items() if name in WEIGHTS
    )
    return sum(weight * sign for weights, found in signs for weight, sign in zip(weights, found, strict=True)) / LIMIT


def _family(own: list[frozenset[str]], shared: frozenset[str], missing: float = 0.0, novel: float = 0.0) -> Family:
    return Family(frozenset.intersection(*own) - shared, _NONE.union(*own), shared, missing, novel)
