"""Runs a scraper on one good capture and judges its items. Nothing runs inside a transaction."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.items.findings import sample_of
from analysis.items.item_checks import ItemExpectation, ItemProblem, judge_items, learned_from
from analysis.items.output import FailureKind, ScraperOutput
from analysis.items.run_summary import RunSummary, summary_of
from analysis.items.scraper_state import Blame, Run, ScraperState, Trail
from monitor.home import Home
from monitor.pages.lookup import capture_with_id
from monitor.scrapers.runner_pool import run_scraper
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.secret_values import concealed
from monitor.scrapers.source_folder import look_at
from monitor.wrappers.page_samples import MOST_REQUESTED, Leads, follow_leads, leads_of
from monitor.wrappers.project_faults import set_fault
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_inputs import scraper_input, trail_to
from reports.messages.wrapper_text import STILL_WORKS
from snapshots.db.store import Connection
from snapshots.tables import scraper_pages, scraper_runs, scraper_states, scrapers, series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

CAPTURES_LEARNED_FROM = 30
SIBLINGS_LEARNED_FROM = 8
_LONGEST_PROBLEM = 400
_TOO_MANY_PAGES = f"It fetches more than {MOST_REQUESTED} pages. Register a function that reads one, from (html, url)."


@dataclass(frozen=True)
class ScraperCheck:
    found: RegisteredScraper
    before: ScraperState | None
    state: ScraperState | None  # The one before, if the capture could not be judged.
    output: ScraperOutput | None = None  # None if there was no run.
    fault: str | None = None  # Why it cannot be started on this machine.
    runs: list[Run] = field(default_factory=list)
    leads: Leads | None = None

    @property
    def outcome(self) -> str:
        if self.state is None or not self.runs:
            return "could not be run"
        if self.state.problems:
            return "is broken"
        return STILL_WORKS if self.state.summary.item_count or self.state.summary.request_count else "reads nothing"


def check_scraper(
    home: Home, found: RegisteredScraper, page: Page, capture: Capture, before: ScraperState | None
) -> ScraperCheck:
    """Nothing is written until the result is given to `record_check`."""
    try:
        digest = _present_digest(found.scraper)
    except InputError as error:
        return ScraperCheck(found, before, before, fault=str(error))
    return _Check(home, found, page, capture, digest).run(before)


def record_check(db: Connection, home: Home, page: Page, check: ScraperCheck) -> None:
    """With the page locked, and before its incidents are. `settle_scrapers` then sees to the scraper's incident."""
    if (row := scrapers.lock(db, check.found.name)) is None:
        return
    before, state = check.before, check.state
    is_news = state is not None and (before is None or bool(before.problems or state.problems))
    if is_news:
        scrapers.save_scraper(db, replace(row, unsettled=row.unsettled + 1))
    if state and state != before:
        scraper_states.save(db, row.name, page.id, state)
    for run in check.runs:
        scraper_runs.save(db, row.name, run)
    if check.leads:
        follow_leads(db, home, check.found, page, check.leads)
    set_fault(db, home, check.found.project, row.name, check.fault)


def missing_part(scraper: Scraper) -> str | None:
    try:
        _present_digest(scraper)
    except InputError as error:
        return str(error)
    return None


def _present_digest(scraper: Scraper) -> str:
    """Raises InputError if the scraper cannot be run on this machine."""
    cure = "Put it there, or run `domdrift wrapper add` again."
    if not scraper.source.is_dir():
        raise InputError(f"The source folder {scraper.source} is not on this machine. {cure}")
    if scraper.python and not scraper.python.exists():
        raise InputError(f"The interpreter {scraper.python} is not on this machine. {cure}")
    return look_at(scraper).digest


@dataclass(frozen=True)
class _Check:
    home: Home
    found: RegisteredScraper
    page: Page
    capture: Capture
    digest: str  # Of the source.

    def run(self, before: ScraperState | None) -> ScraperCheck:
        found, capture = self.found, self.capture
        if before and self._is_as_before(before):
            state = replace(before, checked=self._trail, checked_at=capture.captured_at)
            state = replace(state, worked=self._trail) if before.worked == before.checked else state
            return ScraperCheck(found, before, state, runs=[Run(self._trail, before.summary)])
        output = self._output(self._trail)
        if output and output.failure and output.failure.kind is FailureKind.SETUP:
            return ScraperCheck(found, before, before, output, one_line(output.failure.text, _LONGEST_PROBLEM))
        if output is None:
            return ScraperCheck(found, before, before)
        leads = partial(leads_of, self.home, found, self.page, capture, output.requests)
        if output.is_uncaptured and len(output.requests) > MOST_REQUESTED:
            return ScraperCheck(found, before, before, output, _TOO_MANY_PAGES)
        if output.is_uncaptured:
            return ScraperCheck(found, before, before, output, leads=leads(False))
        runs: list[Run] = []
        known = before if before and before.callback == self._trail[-1].request.callback else None
        state = self._judged(known or self._first_state(output, runs), output)
        runs.append(Run(self._trail, state.summary))
        return ScraperCheck(found, before, state, output, runs=runs, leads=leads(not state.problems))

    def _is_as_before(self, before: ScraperState) -> bool:
        """The same bytes under the same source give the same items, unless the scraper reads something else too."""
        scraper = self.found.scraper
        reads_more = scraper.network or (scraper.kind is ScraperKind.CALL and self._has_requested())
        if reads_more or before.summary.problem or self.home.machine in self.found.row.faults:
            return False
        is_same_request = (before.checked[:-1], before.checked[-1].request) == (
            self._trail[:-1],
            self._trail[-1].request,
        )
        if before.summary.source_digest != self.digest or not is_same_request:
            return False
        return self.capture.has_body_of(capture_with_id(self.home.store, before.checked_id))

    def _has_requested(self) -> bool:
        with self.home.store.read() as db:
            return any(link.scraper == self.found.name for link in scraper_pages.children(db, self.page.id))

    def _judged(self, before: ScraperState, output: ScraperOutput) -> ScraperState:
        problems = self._problems(before.expectation, output)
        summary = self._summary(output, problems)
        state = replace(
            before,
            checked=self._trail,
            checked_at=self.capture.captured_at,
            summary=summary,
            items=sample_of(output.items),
        )
        is_borrowed = bool(before.worked) and before.worked[-1].request.url != self._trail[-1].request.url
        if not problems:
            own = ItemExpectation() if is_borrowed else before.expectation
            is_learned = before.worked == self._trail and before.worked_digest == self.digest
            return replace(
                state.without_problems(),
                expectation=own if is_learned else own.after(output),
                worked=self._trail,
                worked_digest=self.digest,
                worked_items=state.items,
                excused=None,
            )
        if before.excused == summary.outcome_key:
            return state.without_problems()
        # One odd page among those that a spider samples is no break. `settle_scrapers` looks at them all.
        since = before.broken_since or (None if is_borrowed and self._trail[:-1] else self.capture.captured_at)
        return replace(state, problems=problems, blame=self._blame(before), broken_since=since, excused=None)

    def _blame(self, before: ScraperState) -> Blame:
        """A fix that is under way, and does not work yet, leaves the blame with the site."""
        if not before.worked:
            return Blame.UNKNOWN
        if before.worked_digest == self.digest or before.blame is Blame.SITE:
            return Blame.SITE
        if (then := self._output(before.worked)) is None or then.is_uncaptured:
            return Blame.UNKNOWN
        return Blame.SOURCE if judge_items(before.expectation, then) else Blame.SITE

    def _first_state(self, latest: ScraperOutput, runs: list[Run]) -> ScraperState:
        """From the page's stored history. A newly sampled page has none, and goes by the pages sampled before it."""
        trails = self._own_history()
        history = self._outputs(trails or self._sibling_history())
        own = [latest] if trails or not history else []
        expectation = learned_from([*(output for _, output in history), *own])
        state = ScraperState(self._trail, self.capture.captured_at, self._summary(latest, []), expectation=expectation)
        for trail, output in history:
            problems = self._problems(expectation, output)
            if trails:
                runs.append(Run(trail, self._summary(output, problems)))
            if not problems:
                state = replace(state, worked=trail, worked_digest=self.digest, worked_items=sample_of(output.items))
        if own and not judge_items(expectation, latest):
            state = replace(state, worked=self._trail, worked_digest=self.digest)
        return state

    def _own_history(self) -> list[Trail]:
        with self.home.store.read() as db:
            earlier = series.good_ids(db, self.page.id, CAPTURES_LEARNED_FROM, before=self.capture.position)
        *parents, own = self._trail
        return [(*parents, own._replace(capture_id=capture_id)) for capture_id in reversed(earlier)]

    def _sibling_history(self) -> list[Trail]:
        *parents, own = self._trail
        with self.home.store.read() as db:
            stored, links = (
                scraper_states.of_scraper(db, self.found.name),
                scraper_pages.of_scraper(db, self.found.name),
            )
        states = list(stored.values())
        if not parents:  # A start URL that changes while the source does not, as with a date in it, is one page.
            linked = {link.page_id for link in links}
            left = [one for page_id, one in stored.items() if page_id not in linked and self.page.id in linked]
            states = [one for one in left if len(one.worked) == 1 and one.worked_digest == self.digest]
        trails = {
            one.worked_id or 0: one.worked for one in states if one.worked and one.callback == own.request.callback
        }
        # The pages of the first sample are not held against each other.
        if parents and min(trails, default=parents[-1].capture_id) >= parents[-1].capture_id:
            return []
        return [trails[capture_id] for capture_id in sorted(trails)[-SIBLINGS_LEARNED_FROM:]]

    def _outputs(self, trails: list[Trail]) -> list[tuple[Trail, ScraperOutput]]:
        """The newest are run first, so that a scraper which hangs on old pages does so only once."""
        history, by_body = [], {}
        for trail in reversed(trails):
            capture = capture_with_id(self.home.store, trail[-1].capture_id)
            if (key := (trail[-1].request.url, capture and capture.body_id)) not in by_body:
                by_body[key] = self._output(trail)
            if output := by_body[key]:
                if output.failure and output.failure.kind in (FailureKind.LIMIT, FailureKind.SETUP):
                    break
                history.append((trail, output))
        return history[::-1]

    def _output(self, trail: Trail) -> ScraperOutput | None:
        self.home.clock.raise_if_stopping()
        given, scraper = scraper_input(self.home, self.found.scraper, trail), self.found.scraper
        if given is None:
            return None
        return concealed(run_scraper(scraper, given, clock=self.home.clock, digest=self.digest), scraper)

    def _problems(self, expectation: ItemExpectation, output: ScraperOutput) -> list[ItemProblem]:
        return [replace(one, text=one_line(one.text, _LONGEST_PROBLEM)) for one in judge_items(expectation, output)]

    def _summary(self, output: ScraperOutput, problems: list[ItemProblem]) -> RunSummary:
        return summary_of(output, self.digest, problems[0].text if problems else None)

    @cached_property
    def _trail(self) -> Trail:
        return trail_to(self.home.store, self.found.name, self.page, self.capture.id)
