"""Finds out why a scraper is broken on a page, and looks for a patch that mends it and breaks nothing else."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Protocol

from analysis.items.item_checks import judge_items
from analysis.items.item_comparison import expected_after, has_gained, has_regained
from analysis.items.output import ScraperOutput
from analysis.items.problems import ItemProblem
from analysis.items.trace import Place, Trace
from analysis.patches.edit_check import only_queries_differ
from analysis.patches.patch import Patch, make_patch
from analysis.patches.python_source import Sources
from analysis.patches.query_ids import query_ids
from analysis.patches.shared_code import other_users
from analysis.patches.suspects import Suspect, SuspectSearch
from monitor.config.limits import Limits
from monitor.patching.patch_search import PatchSearch
from monitor.patching.trial_page import TrialPage
from monitor.patching.trials import Edited, Trials, text_of, trials_of
from monitor.scrapers.hidden_values import HiddenValues
from monitor.scrapers.scraper import Scraper
from monitor.workers.process_pool import LimitError, run_in_sandbox

_ATTEMPTS_HELD_AGAINST_OTHERS = 4


@dataclass(frozen=True)
class Diagnosis:
    page: TrialPage
    old: ScraperOutput  # Empty if there is no last good capture.
    new: ScraperOutput
    problems: list[ItemProblem]
    sources: Sources
    hidden: HiddenValues
    suspects: list[Suspect] = field(default_factory=list)
    patch: Patch | None = None
    edited: Edited = field(default_factory=dict)  # The files that the patch changes, as it leaves them.
    patched: ScraperOutput | None = None
    siblings_tried: int = 0  # Other scrapers that use the patched code, work, and read just the same with it.
    mended: frozenset[int] = frozenset()  # The numbers of the suspects that it edits.
    confidence: float | None = None  # Of the least sure of the patch's new selectors.
    works_on_old_page: bool | None = None
    left_broken: list[str] = field(default_factory=list)  # The names of pages that the patch does not mend.
    shared: dict[int, list[str]] = field(default_factory=dict)  # By suspect, the files for whose sake it was left.

    @property
    def status(self) -> str:
        return "patched" if self.patch else "broken" if self.problems else "ok"


@dataclass(frozen=True)
class OpenQueries:
    """What is still wrong once the selectors that a user has chosen are written in."""

    old: ScraperOutput
    output: ScraperOutput
    problems: list[ItemProblem]
    suspects: dict[int, Suspect]  # By the query's id. Those that a chosen selector has replaced are among them.
    hidden: HiddenValues
    written: set[int]  # Of the chosen, those that could be written in, and changed something.


class Siblings(Protocol):
    """The other registered scrapers that have the same source folder."""

    @property
    def files(self) -> Collection[str]:
        """All in which they are defined."""

    def pages_using(self, files: Collection[str]) -> list[TrialPage]:
        """Return pages of a bounded sample of those that work, and are made of one of these files."""


def open_queries(
    scraper: Scraper, page: TrialPage, limits: Limits, chosen: Mapping[int, str], siblings: Siblings
) -> OpenQueries:
    with trials_of(scraper, limits) as trials:
        return _Diagnoser(trials, page, [], limits, chosen, siblings).open_queries()


def diagnose(
    scraper: Scraper,
    page: TrialPage,
    others: Sequence[TrialPage],
    limits: Limits,
    chosen: Mapping[int, str] | None = None,
    siblings: Siblings | None = None,
) -> Diagnosis:
    """Look into the break on that page. `others` are its other pages. No file is changed.

    Where nothing is expected of the page yet, the output on its last good capture sets the standard.
    `chosen` are the user's own selectors, by the query's id. They must pass the same checks as any other.
    """
    with trials_of(scraper, limits) as trials:
        if not page.expectation.seen and page.last_good:
            old, pages = trials.run({}, page.last_good, trace=True), (page.last_good.page, page.latest.page)
            page = replace(page, expectation=expected_after(old, *(text_of(given, limits) for given in pages)))
        return _Diagnoser(trials, page, others, limits, chosen or {}, siblings).run()


class _Diagnoser:
    def __init__(
        self,
        trials: Trials,
        page: TrialPage,
        others: Sequence[TrialPage],
        limits: Limits,
        chosen: Mapping[int, str],
        siblings: Siblings | None,
    ) -> None:
        self._trials, self._page, self._others, self._limits = trials, page, others, limits
        self._searches: dict[TrialPage, PatchSearch] = {}
        self._shared: dict[int, list[str]] = {}
        self._confidences: list[float] = []
        self._chosen, self._siblings = chosen, siblings
        self._sibling_pages: dict[Place, list[TrialPage]] = {}

    def open_queries(self) -> OpenQueries:
        old, search = self._old_output(self._page), self._search(self._page)
        attempt = search.with_chosen()
        suspects = search.suspects(attempt.output) if self._can_search(self._page) else []
        ids = query_ids(old.trace, self._page.callback)
        written = {ids[suspect.number]: suspect for suspect, _ in attempt.changes}
        by_id = {ids[suspect.number]: suspect for suspect in suspects} | written
        problems = search.problems(attempt.edited)
        return OpenQueries(old, attempt.output, problems, by_id, self._trials.hidden, set(written))

    def run(self) -> Diagnosis:
        trials, page = self._trials, self._page
        old, new = self._old_output(page), trials.output({}, page, trace=True)
        problems = self._search(page).problems({}) if page.last_good else trials.problems({}, page)
        diagnosis = Diagnosis(page, old, new, problems, trials.sources, trials.hidden)
        if not self._can_search(page):
            return diagnosis
        edited: Edited = {}
        with suppress(LimitError):  # The page is too much for the repair engine, or the search has had its time.
            self._search(page).suspects(new)
            edited = self._mend_all() if diagnosis.problems else self._mend_silent_loss()
        diagnosis = replace(diagnosis, suspects=list(self._search(page).seen.values()), shared=self._shared)
        with suppress(LimitError):
            return self._verified(diagnosis, edited) if edited else diagnosis
        return diagnosis

    def _mend_silent_loss(self) -> Edited:
        """Mend a query that has surely lost its elements with no alarm, if it then gives more, or its old data."""
        before = self._trials.output({}, self._page, trace=True).items
        edited = self._mend({}, self._page, [])
        if not edited:
            return {}
        patched = self._trials.output(edited, self._page).items
        is_better = has_gained(before, patched) or has_regained(self._old_output(self._page).items, before, patched)
        return edited if is_better else {}

    def _mend_all(self) -> Edited:
        """The pages are in the order of the crawl, as a later one may be reached only once an earlier is mended."""
        own = [self._page, *(page for page in self._others if page not in self._working)]
        edited: Edited = {}
        passing = list(self._working)
        for page in filter(self._can_search, own):
            output = self._trials.output(edited, page, trace=True)
            if not output.is_uncaptured and self._search(page).problems(edited):
                alike = [other for other in own if other is not page and other.callback == page.callback]
                edited = (
                    (alike and self._mend(edited, page, passing + alike)) or self._mend(edited, page, passing) or edited
                )
            passing += [page] * (not self._trials.problems(edited, page))
        return edited

    def _mend(self, base: Edited, page: TrialPage, others: list[TrialPage]) -> Edited | None:
        search = self._search(page)
        for as_unions in (False, True):
            attempts = islice(search.attempts(base, as_unions=as_unions), _ATTEMPTS_HELD_AGAINST_OTHERS)
            if not (first := next(attempts, None)):
                break
            # A union of the likeliest selectors is better than a less likely one that happens to fit.
            for attempt in (first, *attempts) if as_unions else (first,):
                if self._serves(edited := search.smallest(base, attempt), others):
                    self._confidences += [candidate.confidence for _, candidate in attempt.changes]
                    return edited
        return None

    def _serves(self, edited: Edited, pages: list[TrialPage]) -> bool:
        """What worked must give just what it gave."""
        for page in (*pages, *self._working_siblings(edited)):
            output = self._trials.output(edited, page)
            if page.sibling or page in self._working:
                if not self._trials.is_same(output, self._trials.output({}, page), page):
                    return False
            elif self._trials.problems(edited, page) and not output.is_uncaptured:
                return False
        return True

    def _verified(self, found: Diagnosis, edited: Edited) -> Diagnosis:
        trials, page = self._trials, self._page
        if not all(only_queries_differ(trials.sources[file], text) for file, text in edited.items()):
            return found
        left = [other for other in self._others if other not in self._working]
        left = [one for one in left if trials.problems(edited, one) and not trials.output(edited, one).is_uncaptured]
        trials.start_afresh()
        if trials.problems(edited, page) or any(one.callback == page.callback for one in left):
            return found
        assert page.last_good
        on_old_page = trials.run(edited, page.last_good)
        return replace(
            found,
            patch=make_patch(trials.sources, edited),
            patched=trials.output(edited, page),
            confidence=round(min(self._confidences), 2),
            works_on_old_page=trials.is_same(on_old_page, found.old, page),
            mended=frozenset(
                other.number for other in found.suspects if _is_edited(other.place, trials.sources, edited)
            ),
            edited=edited,
            siblings_tried=len({other.sibling for other in self._working_siblings(edited)}),
            left_broken=[other.name for other in left],
        )

    @cached_property
    def _working(self) -> list[TrialPage]:
        """The other pages that work. A page can pass by itself with a wrong value that its fellows share."""
        are_wrong = bool(self._trials.sample_problems({}, self._page))
        others = (page for page in self._others if not (are_wrong and page.callback == self._page.callback))
        return [page for page in others if not self._trials.problems({}, page)]

    def _old_output(self, page: TrialPage) -> ScraperOutput:
        return self._trials.run({}, page.last_good, trace=True) if page.last_good else ScraperOutput()

    def _can_search(self, page: TrialPage) -> bool:
        old = self._old_output(page)
        return bool(old.trace) and not judge_items(page.expectation, old)

    def _search(self, page: TrialPage) -> PatchSearch:
        if page not in self._searches:
            old, sandboxed = self._old_output(page), partial(run_in_sandbox, self._limits, "timeout")
            suspects = SuspectSearch(old.trace or Trace(), self._trials.sources, sandboxed)
            text, may_edit = (
                text_of(self._trials.page_read(page.latest), self._limits),
                partial(self._may_edit, _files_of(old)),
            )
            ids = query_ids(old.trace, page.callback) if page is self._page else []
            chosen = {number: self._chosen[key] for number, key in enumerate(ids) if key in self._chosen}
            self._searches[page] = PatchSearch(self._trials, page, old, suspects, may_edit, text, chosen)
        return self._searches[page]

    def _may_edit(self, own_files: set[str], suspect: Suspect) -> bool:
        """Shared code is left alone unless those that use it are registered, and so can be tried with the patch."""
        users = other_users(suspect.place, self._trials.sources, own_files)
        unknown = users.unknown(self._siblings.files if self._siblings else ())
        if unknown:
            self._shared[suspect.number] = unknown
        elif self._siblings and suspect.place not in self._sibling_pages:
            self._sibling_pages[suspect.place] = self._siblings.pages_using({suspect.place.file, *users.files})
        return not unknown

    def _working_siblings(self, edited: Edited) -> list[TrialPage]:
        sources = self._trials.sources
        touched = (pages for place, pages in self._sibling_pages.items() if _is_edited(place, sources, edited))
        return [
            page
            for page in dict.fromkeys(page for pages in touched for page in pages)
            if not self._trials.problems({}, page)
        ]


def _files_of(output: ScraperOutput) -> set[str]:
    return {place.file for query in (output.trace or Trace()).queries for place in query.stack}


def _is_edited(place: Place, sources: Sources, edited: Edited) -> bool:
    lines = (
        sources[place.file].splitlines()[place.line - 1 : place.end_line or place.line] if place.file in edited else []
    )
    return any(edited[place.file].count(line) < sources[place.file].count(line) for line in lines)
