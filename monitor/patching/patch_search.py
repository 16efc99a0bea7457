"""Looks for the likeliest edits of a scraper's queries with which its output on one page passes."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import count
from math import log

from analysis.extraction.selector import Selector
from analysis.items.item_checks import judge_items
from analysis.items.item_comparison import doubt_about, silent_problems, values_by_field
from analysis.items.output import Item, ScraperOutput
from analysis.items.problems import ItemProblem
from analysis.items.trace import Trace
from analysis.patches.edit_check import only_queries_differ
from analysis.patches.patch import apply_edits
from analysis.patches.query_edits import edits_for
from analysis.patches.query_repair import Candidate
from analysis.patches.suspects import Suspect, SuspectSearch
from analysis.patches.traced_selector import selector_of
from analysis.selector_files.offers import union_of
from monitor.patching.trial_page import TrialPage
from monitor.patching.trials import Edited, Trials, held_against_an_edit

_MOST_TRIALS = 30
_MOST_STEPS = 400
# The output is checked too, so less will do than for a selector on its own.
LEAST_CONFIDENCE = 0.3
# To edit a query although the output passes.
SURE = 0.8
_LEAST_TO_LEAVE = 0.1


@dataclass(frozen=True)
class Attempt:
    edited: Edited
    output: ScraperOutput
    changes: tuple[tuple[Suspect, Candidate], ...] = ()
    decided: frozenset[int] = field(default_factory=frozenset)


class PatchSearch:
    def __init__(
        self,
        trials: Trials,
        page: TrialPage,
        old: ScraperOutput,
        suspects: SuspectSearch,
        may_edit: Callable[[Suspect], bool],
        page_text: str,
        chosen: Mapping[int, str],
    ) -> None:
        self._trials, self._page, self._old, self._search, self._may_edit = trials, page, old, suspects, may_edit
        self._text, self._chosen = page_text, chosen
        self._suspects: dict[int, tuple[ScraperOutput, list[Suspect]]] = {}
        self.seen: dict[int, Suspect] = {}  # Some are reached only once others are mended.

    def suspects(self, output: ScraperOutput) -> list[Suspect]:
        if id(output) not in self._suspects:
            suspects = self._search.in_trace(output.trace or Trace(), has_failed=bool(output.failure))
            self._suspects[id(output)] = output, suspects
            self.seen = {suspect.number: suspect for suspect in suspects} | self.seen
        return self._suspects[id(output)][1]

    def problems(self, edited: Edited) -> list[ItemProblem]:
        """Return what is wrong with the output under those edits."""
        output = self._trials.output(edited, self._page, trace=True)
        return self._page_problems(output) or self._trials.sample_problems(edited, self._page)

    def attempts(self, base: Edited, *, as_unions: bool = False) -> Iterator[Attempt]:
        """Yield the attempts that pass, the likeliest first. With `as_unions`, each query keeps what it finds now."""
        first = Attempt(base, self._trials.output(base, self._page, trace=True))
        order, last_trial = count(), self._trials.count + _MOST_TRIALS
        waiting: list[tuple[float, int, Attempt, Suspect | None, Candidate | None]] = [(0, 0, first, None, None)]
        while waiting and self._trials.count < last_trial and next(order) < _MOST_STEPS:
            regret, _, before, suspect, candidate = heapq.heappop(waiting)
            if not (attempt := self._after(before, suspect, candidate, as_unions)):
                continue
            passes = self._passes(attempt.output, first.output) and self._passes_samples(attempt.edited, base)
            if not (choice := self._next_choice(attempt, SURE if passes else LEAST_CONFIDENCE)):
                if passes and attempt.changes:
                    yield attempt
                continue
            suspect, chances = choice
            for candidate, chance in chances:
                cost = log(max(chance for _, chance in chances) / chance)
                heapq.heappush(waiting, (regret + cost, -next(order), attempt, suspect, candidate))

    def smallest(self, base: Edited, attempt: Attempt) -> Edited:
        """Return the attempt's edits without the changed lines that make no difference to the output."""
        edited = dict(attempt.edited)
        for file in list(edited) if len(attempt.changes) > 1 else ():
            old = base.get(file, self._trials.sources[file]).splitlines(keepends=True)
            new = edited[file].splitlines(keepends=True)
            for before, after in reversed(list(_changed_lines(old, new))):
                lines = [*new[: after.start], *old[before], *new[after.stop :]]
                fewer = edited | {file: b"".join(lines)}
                is_safe = only_queries_differ(self._trials.sources[file], fewer[file])
                if is_safe and self._trials.is_same(self._trials.output(fewer, self._page), attempt.output, self._page):
                    edited, new = fewer, lines
        return edited

    def with_chosen(self) -> Attempt:
        """Return the attempt with the user's selectors and no others, whether or not it passes."""
        attempt = Attempt({}, self._trials.output({}, self._page, trace=True))
        while choice := self._next_chosen(attempt):
            attempt = self._after(attempt, *choice, False) or replace(
                attempt, decided=attempt.decided | {choice[0].number}
            )
        return attempt

    def _next_chosen(self, attempt: Attempt) -> tuple[Suspect, Candidate] | None:
        for suspect in self.suspects(attempt.output) if self._chosen else ():
            if suspect.number in self._chosen.keys() - attempt.decided and self._may_edit(suspect):
                return suspect, Candidate(Selector.read(self._chosen[suspect.number]), 1.0, [], [])
        return None

    def _page_problems(self, output: ScraperOutput) -> list[ItemProblem]:
        return judge_items(self._page.expectation, output) or silent_problems(self._old, output, self._text)

    def _passes_samples(self, edited: Edited, base: Edited) -> bool:
        problems = self._trials.sample_problems(edited, self._page)
        return not problems or not held_against_an_edit(problems, self.problems(base))

    def _passes(self, output: ScraperOutput, broken: ScraperOutput) -> bool:
        problems = held_against_an_edit(judge_items(self._page.expectation, output), self._page_problems(broken))
        if problems or silent_problems(self._old, output, self._text):
            return False
        if _usual_fields(self._old.items) - _filled_fields(output.items).keys():
            return False
        return not doubt_about(self._old.items, broken.items, output.items, self._text)

    def _next_choice(
        self, attempt: Attempt, least: float
    ) -> tuple[Suspect, list[tuple[Candidate | None, float]]] | None:
        """Return the first open suspect, with the chance of each candidate, and that it is best left alone."""
        if choice := self._next_chosen(attempt):
            return choice[0], [(choice[1], 1.0)]
        for suspect in self.suspects(attempt.output):
            likely = [candidate for candidate in suspect.repair.candidates if candidate.confidence >= least]
            is_open = suspect.number not in attempt.decided and not suspect.repair.is_tied
            if likely and is_open and self._may_edit(suspect):
                leave = max(1 - likely[0].confidence, _LEAST_TO_LEAVE)
                return suspect, [(None, leave), *((candidate, candidate.confidence) for candidate in reversed(likely))]
        return None

    def _after(
        self, before: Attempt, suspect: Suspect | None, candidate: Candidate | None, as_unions: bool
    ) -> Attempt | None:
        if suspect is None:
            return before
        decided = before.decided | {suspect.number}
        if candidate is None:
            return replace(before, decided=decided)
        sources, selector = {**self._trials.sources, **before.edited}, candidate.selector
        if as_unions and (present := selector_of(suspect.new)) and (both := union_of(str(present), str(selector))):
            selector = Selector.read(both)
        spellings: Iterable[Selector] = [selector]
        if suspect.number not in self._chosen and not as_unions:
            spellings = self._search.spellings(suspect, selector, before.output.trace or Trace())
        if not (edits := next(filter(None, (edits_for(suspect.new, text, sources) for text in spellings)), None)):
            return None
        edited = {**before.edited, **apply_edits(sources, edits)}
        output = self._trials.output(edited, self._page, trace=True)
        leads_nowhere = output.items and not output.failure and _queries(output) == _queries(before.output)
        if leads_nowhere and self._trials.is_same(output, before.output, self._page):
            return None
        return Attempt(edited, output, (*before.changes, (suspect, candidate)), decided)


def _filled_fields(items: list[Item]) -> Counter[str]:
    """Count for each field the items in which it has a value."""
    return Counter(name for item in items for name, value in item.items() if values_by_field([{name: value}]))


def _usual_fields(items: list[Item]) -> set[str]:
    """Return the fields that have a value in most items. No patch may leave one of them empty."""
    return {name for name, filled in _filled_fields(items).items() if 2 * filled > len(items)}


def _queries(output: ScraperOutput) -> int:
    return len(output.trace.queries) if output.trace else 0


def _changed_lines(old: list[bytes], new: list[bytes]) -> Iterator[tuple[slice, slice]]:
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal" and end - start == new_end - new_start:
            yield from ((slice(a, a + 1), slice(b, b + 1)) for a, b in enumerate(range(new_start, new_end), start))
        elif kind != "equal":
            yield slice(start, end), slice(new_start, new_end)
