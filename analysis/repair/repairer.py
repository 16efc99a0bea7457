"""Whether selectors still find what they found, and if not, where that went and what finds it now."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import chain, islice
from math import exp, log

from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.matches import found_by_finder
from analysis.extraction.selector import Selector
from analysis.extraction.value_types import WORDS
from analysis.repair.elements.element_features import name_words
from analysis.repair.elements.match_features import Pair
from analysis.repair.fields import candidate_weights
from analysis.repair.fields.candidate_features import CandidateEvidence
from analysis.repair.fields.candidates import Candidate, CandidateSearch
from analysis.repair.fields.element_search import ElementSearch, Followed
from analysis.repair.fields.field_profile import FieldProfile, Page, agreement
from analysis.repair.fields.joint_features import Footprint
from analysis.repair.fields.ranker import Options, Ranking, Weights, rank
from analysis.repair.fields.reasons import reasons_for
from analysis.repair.fields.scopes import Scopes
from analysis.repair.writing.selector_edits import has_tests, renamed
from analysis.repair.writing.selector_generator import write_selectors
from analysis.repair.writing.selector_steps import DISTINCT_TAGS, steps_for

# A wrong repair is worse than none, and a false alarm costs a morning.
LEAST_CONFIDENCE = 0.7
_LEAST_TO_KEEP = 0.3
# A selector that goes by names, and finds something, gets the benefit of the doubt unless it has a sure rival.
_LEAST_TO_KEEP_NAMED = 0.05
_SURE_RIVAL = 0.85
_REMNANT = 8  # One of mere tags gets no such benefit if it has this many times fewer values than it had.
# Less will do where the old elements, followed one by one, lead to the same place.
_LEAST_SECONDED = 0.15
_SURELY_FOLLOWED = 0.4
_SURELY_GONE = 0.6
_SAME_VALUES = 0.9
_CLOSE_RIVAL = 0.25  # Of the likeliest candidate's chance.
_LEAST_LISTED = 0.02
_CANDIDATES_LISTED = 3
_CANDIDATES_WRITTEN = 10

Trial = Callable[[Selector], bool]


class Status(StrEnum):
    OK = "ok"
    REPAIRED = "repaired"
    GONE = "gone"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Query:
    selector: Selector
    scopes: Scopes = field(default_factory=Scopes)
    volatile: bool = False  # The field has other text from day to day.


@dataclass(frozen=True)
class Proposal:
    selector: Selector
    elements: list[ElementInfo]
    confidence: float  # The chance that its values are the right ones.
    reasons: list[str]


@dataclass(frozen=True)
class Repair:
    status: Status
    reason: str
    olds: list[ElementInfo]
    matches: list[ElementInfo] = field(default_factory=list)
    candidates: list[Proposal] = field(default_factory=list)  # The likeliest first. Where it was repaired, that is it.
    is_tied: bool = False  # Two candidates are about as likely, and no check of their values could tell them apart.

    @property
    def chosen(self) -> Proposal | None:
        return self.candidates[0] if self.status is Status.REPAIRED else None

    @property
    def selector(self) -> Selector | None:
        return self.chosen.selector if self.chosen else None


@dataclass(frozen=True)
class Search:
    """All that was found out about one field on its own."""

    query: Query
    old: FieldProfile
    selected: list[ElementInfo]  # By the selector as it is, in the new page.
    followed: Followed
    candidates: list[Candidate]
    options: Options  # Its first is that none is right, so each candidate's is one place later.

    @property
    def current(self) -> Candidate | None:
        return next((candidate for candidate in self.candidates if "current" in candidate.sources), None)


class Repairer:
    """For one pair of pages. The work on the pair is shared by all its selectors."""

    def __init__(self, old: Document, new: Document, weights: Weights = candidate_weights.WEIGHTS) -> None:
        self.old, self.new, self._weights = old, new, weights
        self._searched: dict[tuple[object, ...], Search | Repair] = {}

    @cached_property
    def pair(self) -> Pair:
        return Pair(self.old, self.new)

    @cached_property
    def _pages(self) -> tuple[Page, Page]:
        return Page(self.old, self.pair.old), Page(self.new, self.pair.new)

    def repair_all(
        self, queries: Sequence[Query], passes: Trial = lambda _: True, most: int = _CANDIDATES_LISTED
    ) -> Iterator[Repair]:
        """Repair fields that constrain one another. `passes` can run a proposed selector on other pages."""
        outcomes = [self.search(query) for query in queries]
        searches = [outcome for outcome in outcomes if isinstance(outcome, Search)]
        rankings = iter(rank([search.options for search in searches], self._weights))
        return (
            self._decide(outcome, next(rankings), passes, most) if isinstance(outcome, Search) else outcome
            for outcome in outcomes
        )

    def search(self, query: Query) -> Search | Repair:
        """Gather and describe a field's candidates. Return a Repair where there is nothing to search for."""
        key = (
            query.selector,
            query.volatile,
            query.scopes.first,
            *(None if rows is None else tuple(rows) for rows in (query.scopes.old, query.scopes.new)),
        )
        if key not in self._searched:
            self._searched[key] = self._search(query)
        return self._searched[key]

    def _search(self, query: Query) -> Search | Repair:
        selector, scopes = query.selector, query.scopes
        olds, current = scopes.in_old(self.old, selector), scopes.in_new(self.new, selector)
        if not olds:
            return Repair(Status.UNSURE, "it finds nothing in the old page, so there is nothing to look for", olds)
        if self.old is self.new:
            return Repair(Status.OK, "the pages are the same", olds, current)
        old_page, new_page = self._pages
        old = FieldProfile(old_page, olds, selector)
        if current and selector.ending and FieldProfile(new_page, current, selector).lacks_values_of(old):
            current = []
        followed = ElementSearch(self.pair).follow(selector, olds, current, scopes.new, query.volatile)
        gatherer = CandidateSearch(self.pair, new_page, old, scopes, is_volatile=query.volatile)
        candidates = gatherer.run(current, followed)
        evidence = CandidateEvidence(self.pair, new_page, old, scopes, followed)
        options = Options(
            Footprint.of(old.filled, selector.attribute),
            [evidence.for_none(), *(evidence.of(candidate, candidates) for candidate in candidates)],
            [
                None,
                *(
                    Footprint.of(candidate.profile.filled, candidate.profile.selector.attribute)
                    for candidate in candidates
                ),
            ],
            [[0], *_alike(candidates)],
        )
        return Search(query, old, current, followed, candidates, options)

    def _decide(self, search: Search, ranking: Ranking, passes: Trial, most: int) -> Repair:
        olds, current, selector = search.old.elements, search.current, search.query.selector
        if selector.is_absolute:  # It names one element, and not a field: the same values elsewhere would not do.
            leaders = [place for place, candidate in enumerate(search.candidates, 1) if "followed" in candidate.sources]
            is_kept = current is not None and "followed" in current.sources
        else:
            leaders, is_kept = _leaders(search, ranking), _is_kept(search, ranking)
        if current and is_kept:
            return Repair(Status.OK, "it finds the same elements", olds, current.elements)
        fault = self._fault(search)
        is_tied = not selector.is_absolute and _is_tied(search, ranking)
        chosen = None if is_tied else next(self._proposals(search, ranking, leaders, passes), None)
        proposals = self._proposals(search, ranking, [*leaders, *_by_chance(ranking)], lambda _: True, chosen)
        listed = [*filter(None, [chosen]), *islice(proposals, most - bool(chosen))]
        if chosen:
            return Repair(Status.REPAIRED, fault, olds, chosen.elements, listed)
        if is_tied:
            return Repair(Status.UNSURE, f"{fault}, and two candidates fit alike", olds, [], listed, is_tied)
        if leaders:
            return Repair(Status.UNSURE, f"{fault}, and no new selector passed its trial", olds, candidates=listed)
        if (search.followed.gone if selector.is_absolute else ranking.chances[0]) >= _SURELY_GONE:
            return Repair(Status.GONE, f"{fault}, and nothing on the page is like it", olds, candidates=listed)
        return Repair(Status.UNSURE, f"{fault}, and no candidate stands out", olds, candidates=listed)

    def _fault(self, search: Search) -> str:
        if search.selected:
            return "it finds other elements than before"
        selector = search.query.selector
        has_elements = selector.ending and any(
            found_by_finder(self.new.engine, selector, row.native)
            for row in search.query.scopes.new or self.new.model.elements[:1]
        )
        return "it reads nothing from what it finds" if has_elements else "it finds nothing"

    def _proposals(
        self,
        search: Search,
        ranking: Ranking,
        places: list[int],
        passes: Trial,
        chosen: Proposal | None = None,
    ) -> Iterator[Proposal]:
        """Yield a proposal for each set of values, from the first of its candidates that can be given a selector."""
        given = {
            other
            for place, candidate in enumerate(search.candidates, 1)
            if "current" in candidate.sources or (chosen and candidate.elements == chosen.elements)
            for other in ([place] if "current" in candidate.sources else search.options.alike[place])
        }
        for place in islice((place for place in dict.fromkeys(places) if place not in given), _CANDIDATES_WRITTEN):
            candidate = search.candidates[place - 1]
            if written := next(filter(passes, self._selectors(search, candidate)), None):
                given.update(search.options.alike[place])
                of_edits = {} if written in candidate.selectors else {"reads_old_page": 0.0}
                reasons = reasons_for(ranking.evidence[place] | of_edits, self._weights)
                yield Proposal(written, candidate.elements, round(calibrated(ranking.pooled[place]), 2), reasons)

    def _selectors(self, search: Search, candidate: Candidate) -> Iterator[Selector]:
        """Yield the candidate's selectors. An edit of the old one comes first, as it keeps what its author knew."""
        old, elements, scopes = search.query.selector, candidate.elements, search.query.scopes
        named = steps_for(elements[:200], old.language, name_words(old.finder))[0]
        needs_name = has_tests(old) and elements[0].tag not in DISTINCT_TAGS
        bare: list[Selector] = []  # Such as `a::text`, which the next link in the row would spoil.
        written = write_selectors(self.new, elements, candidate.profile.selector, scopes.new)
        for selector in chain(candidate.selectors, written if candidate.is_under_labels else ()):
            if selector in candidate.selectors:
                tighter = renamed(old, selector, named.written(old.language)) if named.test and named.cost < 3 else None
                yield from [tighter] if tighter and scopes.in_new(self.new, tighter) == elements else ()
            elif selector.is_brittle:
                yield from bare
            if needs_name and not has_tests(selector):
                bare.append(selector)
            else:
                yield selector
        yield from bare


def calibrated(chance: float) -> float:
    """Return how often a repair with this chance was right, on sites that were left out of the fit."""
    slope, shift = candidate_weights.CALIBRATION
    bounded = min(max(chance, 0.001), 0.999)
    return 1 / (1 + exp(-slope * log(bounded / (1 - bounded)) - shift))


def _leaders(search: Search, ranking: Ranking) -> list[int]:
    """Return the places of the candidates that are likely enough to be offered."""
    places = _by_chance(ranking)
    leaders = [place for place in places if calibrated(ranking.pooled[place]) >= LEAST_CONFIDENCE]
    return leaders or [
        place
        for place in places[:1]
        if "followed" in search.candidates[place - 1].sources
        and ranking.pooled[place] >= _LEAST_SECONDED
        and (search.followed.leads or ranking.evidence[place]["located"] >= _SURELY_FOLLOWED)
    ]


def _is_tied(search: Search, ranking: Ranking) -> bool:
    """Tell whether the likeliest candidate has a close rival with other numbers, prices or dates."""
    places = _by_chance(ranking)
    if not places or WORDS in search.old.shapes:
        return False
    best = search.candidates[places[0] - 1].profile
    return any(
        ranking.pooled[place] >= _CLOSE_RIVAL * ranking.pooled[places[0]]
        and (rival := search.candidates[place - 1].profile).shapes == best.shapes == search.old.shapes
        and set(rival.filled).isdisjoint(best.filled)
        for place in places
        if place not in search.options.alike[places[0]]
    )


def _is_kept(search: Search, ranking: Ranking) -> bool:
    """Tell whether what the selector finds now is still the field."""
    if not (current := search.current):
        return False
    place = search.candidates.index(current) + 1
    if ranking.pooled[place] >= _LEAST_TO_KEEP or (search.followed.leads and "followed" in current.sources):
        return True
    if not has_tests(search.query.selector) and _REMNANT * len(current.profile.filled) <= len(search.old.filled):
        return False
    has_rival = any(chance >= _SURE_RIVAL for chance in ranking.pooled[1:])
    return not search.query.selector.is_positional and not has_rival and ranking.pooled[place] >= _LEAST_TO_KEEP_NAMED


def _by_chance(ranking: Ranking) -> list[int]:
    """Order the candidates: the likeliest values first, and of those that give the same, the likeliest elements."""
    places = [place for place in range(1, len(ranking.chances)) if ranking.pooled[place] >= _LEAST_LISTED]
    return sorted(places, key=lambda place: -ranking.pooled[place] - 0.2 * ranking.chances[place])


def _alike(candidates: list[Candidate]) -> list[list[int]]:
    alike = [[place] for place in range(1, len(candidates) + 1)]
    for place, candidate in enumerate(candidates):
        for other in range(place):
            if agreement(candidate.profile, candidates[other].profile) >= _SAME_VALUES:
                alike[place].append(other + 1)
                alike[other].append(place + 1)
    return alike
