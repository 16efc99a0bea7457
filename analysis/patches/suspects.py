"""The queries that found something in the old page, and have lost it in the new one."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from analysis.extraction.selector import Selector
from analysis.items.trace import Place, QueryCall, Trace, TracedQuery
from analysis.patches.python_source import Sources
from analysis.patches.query_literals import literal_of
from analysis.patches.query_repair import QueryRepair, is_on_whole_page, repair_queries, respelled
from analysis.patches.traced_keys import key_places, repair_keys
from analysis.patches.traced_selector import is_soup_find, selector_of

_MOST_QUERIES = 60
_MOST_UNREACHED = 8

# Calls a function with the other arguments, within the limits of the analysis.
Runner = Callable[..., list[Any]]


@dataclass(frozen=True)
class Suspect:
    number: int  # Of the query in the old trace.
    old: TracedQuery
    new: TracedQuery
    place: Place  # Where its text stands.
    repair: QueryRepair

    @property
    def is_lost(self) -> bool:
        return not self.new.results


class SuspectSearch:
    """For one trace of the old page, made with `sources` as they were before any edit."""

    def __init__(self, trace: Trace, sources: Sources, run: Runner) -> None:
        self._trace, self._run = trace, run
        places = ((number, place_of(query, sources)) for number, query in enumerate(trace.queries) if query.results)
        self._places = {number: place for number, place in places if place}

    def in_trace(self, trace: Trace, *, has_failed: bool) -> list[Suspect]:
        """Return the suspects in a new trace, in the order in which the scraper made them."""
        olds, partners = self._trace.queries, self._partners(trace)
        lost_first = sorted(
            partners, key=lambda number: (bool(partners[number].results), olds[number].library == "json")
        )[:_MOST_QUERIES]
        by_trees, by_json = (defaultdict[tuple[int, int], list[int]](list) for _ in range(2))
        for number in sorted(lost_first):
            is_json = olds[number].library == "json"
            if (is_json or selector_of(olds[number])) and partners[number].tree is not None:
                (by_json if is_json else by_trees)[olds[number].tree or 0, partners[number].tree or 0].append(number)
        repairs = {number: QueryRepair() for number in lost_first if not partners[number].results}
        for (old_tree, new_tree), numbers in by_trees.items():
            numbers = sorted([*numbers, *[*self._unreached(old_tree, partners)][:_MOST_UNREACHED]])
            pairs = [(olds[number], partners.get(number)) for number in numbers]
            pairs = [_as_if_finished(old, new, trace) if new and has_failed else (old, new) for old, new in pairs]
            answers = self._run(repair_queries, self._trace.trees[old_tree], trace.trees[new_tree], pairs)
            repairs |= {number: repair for number, repair in zip(numbers, answers, strict=True) if number in partners}
        for (old_tree, new_tree), numbers in by_json.items():
            keys = [(olds[number], partners[number]) for number in numbers]
            answers = self._run(repair_keys, self._trace.trees[old_tree], trace.trees[new_tree], keys)
            repairs |= {
                number: told
                for number, told in zip(numbers, answers, strict=True)
                if told.candidates or number in repairs
            }
        return [
            Suspect(number, olds[number], new, self._places[number], repairs[number])
            for number, new in partners.items()
            if number in repairs and not (repairs[number].is_kept and new.results)
        ]

    def spellings(self, suspect: Suspect, selector: Selector, trace: Trace) -> Iterator[Selector]:
        """Yield the selector, and then others that find the same elements in the page of that trace."""
        yield selector
        if suspect.new.library != "json" and suspect.new.tree is not None:
            yield from self._run(respelled, trace.trees[suspect.new.tree], suspect.new, selector)

    def _partners(self, trace: Trace) -> dict[int, TracedQuery]:
        """Pair old queries with new ones by what was asked and where. An edit can change either of the two."""
        olds, partners = self._trace.queries, dict[int, TracedQuery]()
        free = dict(enumerate(olds))
        order = {id(query): place for place, query in enumerate(trace.queries)}
        unpaired = trace.queries
        for key in (lambda query: (_asked(query), *query.stack), _asked, _made_at):
            waiting: dict[Hashable, list[int]] = defaultdict(list)
            for number, query in free.items():
                waiting[key(query)].append(number)
            left = []
            for query in unpaired:
                if (numbers := waiting.get(key(query))) and (key is not _made_at or not query.results):
                    partners[numbers[0]] = query
                    del free[numbers.pop(0)]
                else:
                    left.append(query)
            unpaired = left
        ordered = sorted(partners.items(), key=lambda pair: order[id(pair[1])])
        return {number: query for number, query in ordered if number in self._places}

    def _unreached(self, tree: int, partners: dict[int, TracedQuery]) -> Iterator[int]:
        for number in self._places.keys() - partners.keys():
            query = self._trace.queries[number]
            if query.tree == tree and (selector := selector_of(query)) and is_on_whole_page(query, selector):
                yield number


def place_of(query: TracedQuery, sources: Sources) -> Place | None:
    """Return where the query is written, or None for a query that a library made up for itself."""
    for place, _, _ in key_places(query, sources):
        return place
    if literal := literal_of(query, sources):
        return literal.place
    return query.stack[0] if query.stack and is_soup_find(query) else None


def _as_if_finished(old: TracedQuery, new: TracedQuery, trace: Trace) -> tuple[TracedQuery, TracedQuery]:
    """Give both queries comparable rows, as a loop that ended in an error has shown only its first ones."""
    if len(new.calls) >= len(old.calls):
        return old, new
    scopes = {call.scope for call in new.calls}
    for earlier in reversed(list(takewhile(lambda query: query is not new, trace.queries))):
        rows = [row for call in earlier.calls for row in call.matches]
        if earlier.tree == new.tree and scopes < set(rows):
            return old, replace(new, calls=[QueryCall(row, [], 0) for row in rows])
    return replace(old, calls=old.calls[: len(new.calls)]), new


def _asked(query: TracedQuery) -> Hashable:
    return query.library, query.method, json.dumps([query.arguments, query.keywords])


def _made_at(query: TracedQuery) -> Hashable:
    return query.library, query.compiled_at, *query.stack
