"""Brings the pages' series up to date with their captures. Fetched and imported captures both come this way."""

from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from analysis.base.outages import Cause, Outage
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import ANALYSIS_VERSION, Assessment, assess, assess_unparsed, needs_body, outage
from analysis.detection.page_state import PageState
from analysis.detection.run_pages import for_a_scraper
from monitor.alerts.incident_rules import observe
from monitor.base.page_secrets import without_secrets
from monitor.home import Home
from monitor.pages.due_times import adapt_next_check
from monitor.pages.lookup import input_of
from monitor.pipeline.batches import MOST_BYTES
from monitor.workers.process_pool import LimitError, run_each_in_sandbox
from monitor.workers.thread_pool import in_parallel, workers_for
from monitor.wrappers.readers import Readers
from snapshots.db.store import Connection
from snapshots.tables import captures, decisions, packed_trees, pages, scraper_pages, scrapers, series
from snapshots.tables.captures import BY_SCRAPER, Capture, Position
from snapshots.tables.decisions import Kind
from snapshots.tables.pages import Page

# A crash costs at most this many captures' analysis, and a replay does not wait for the disk at each one.
_CAPTURES_PER_COMMIT = 50

Assessed = dict[int, Assessment]  # By the capture's id.
_Arguments = tuple[PageInput | None, PageInput | None, PageInput | None, PageState, AnalysisOptions]


@dataclass(frozen=True)
class _Step:
    capture: Capture
    assessment: Assessment


@dataclass(frozen=True)
class _Start:
    """Where a page's analysis stands, and the captures that it goes on with."""

    page: Page
    analysis_options: AnalysisOptions
    analysis_key: str
    position: Position | None
    page_state: PageState
    waiting: list[Capture]
    earlier: list[Capture]  # Those that the page state names.
    accepted: set[int]
    kept_verdicts: dict[int, Verdict]  # Of those that a prune left.
    readers: list[str]  # The wrappers that are run on its captures.
    has_code: bool  # Among those.


def analyse_pages(home: Home, changed: Collection[Page], added: int, advance: Callable[[int], None]) -> None:
    """On all cores, if the captures that were `added` are enough for that."""
    workers = min(workers_for(home, added), len(changed) if len(changed) > 1 else 0)
    deque(in_parallel(home, lambda page: analyse_page(home, page, advance), changed, workers), 0)


def analyse_page(home: Home, page: Page, advance: Callable[[int], None] = lambda _: None) -> None:
    analyse_batch(home, [page], advance)


def analyse_batch(home: Home, batch: list[Page], advance: Callable[[int], None]) -> list[Assessed]:
    """Analyse the pages with one read, one trip to the worker and one commit, and return what was recorded for each.

    It is safe beside another process doing the same: the one that commits second finds out, and looks again.
    """
    assessed: dict[int, Assessed] = {page.id: {} for page in batch}
    while batch:
        with home.store.read() as db:
            readers = Readers(db)
            starts = [_start(db, page, home.analysis_options(page), readers) for page in batch]
        if not (analyses := [_Analysis(home, start) for start in starts if start]):
            break
        unfinished = deque(analyses)
        while asking := _next_questions(unfinished):
            answers = run_each_in_sandbox(home.limits, "timeout", assess, [arguments for _, arguments in asking])
            for (analysis, _), answer in zip(asking, answers, strict=True):
                analysis.take(answer)
                unfinished.append(analysis)
        with home.store.write() as db:
            pages.lock_all(db, [analysis.start.page.id for analysis in analyses])
            recorded = [analysis for analysis in analyses if _record(db, home, analysis)]
        for analysis in recorded:
            assessed[analysis.start.page.id] = {step.capture.id: step.assessment for step in analysis.steps}
            advance(len(analysis.steps))
        batch = [
            analysis.start.page
            for analysis in analyses
            if analysis not in recorded or len(analysis.steps) == _CAPTURES_PER_COMMIT
        ]
    return list(assessed.values())


def _start(db: Connection, page: Page, analysis_options: AnalysisOptions, readers: Readers) -> _Start | None:
    decided = decisions.of_page(db, page.id)
    accepted = {decision.capture_id for decision in decided if decision.kind is Kind.ACCEPT}
    analysis_key = f"{ANALYSIS_VERSION}:{analysis_options.key}:{len(accepted)}"
    progress = series.progress(db, page.id, analysis_key)
    if not (waiting := captures.following(db, page.id, progress.position, _CAPTURES_PER_COMMIT)):
        return None
    page_state = progress.page_state
    named_ids = dict.fromkeys(filter(None, (page_state.previous_id, page_state.first_id)))
    named = [captures.with_id(db, capture_id) for capture_id in named_ids]
    if named and named[0] and any(capture.body_id not in (None, named[0].body_id) for capture in waiting):
        page_state = replace(page_state, packed_trees=packed_trees.of_page(db, page.id))
    pruned_at = max((decision.at for decision in decided if decision.kind is Kind.PRUNE), default=None)
    thinned = (series.row_of(db, capture.id) for capture in waiting if pruned_at and capture.captured_at <= pruned_at)
    names = readers.of(page)
    return _Start(
        page=page,
        analysis_options=analysis_options,
        analysis_key=analysis_key,
        position=progress.position,
        page_state=page_state,
        waiting=waiting,
        earlier=list(filter(None, named)),
        accepted=accepted,
        kept_verdicts={row["capture_id"]: Verdict(row["verdict"]) for row in thinned if row and row["verdict"]},
        readers=names,
        has_code=readers.can_read_anything(names),
    )


class _Analysis:
    """Goes through one page's waiting captures, and stops at each that needs the worker."""

    def __init__(self, home: Home, start: _Start) -> None:
        self._home, self.start, self.page_state = home, start, start.page_state
        self._known: dict[int | None, Capture] = {capture.id: capture for capture in (*start.earlier, *start.waiting)}
        self.steps: list[_Step] = []

    def next_question(self) -> _Arguments | None:
        """Return the arguments of `assess` for the next capture that has to be parsed, or None at the end."""
        start = self.start
        for capture in start.waiting[len(self.steps) :]:
            self._home.clock.raise_if_stopping()
            if (page_input := input_of(self._home, capture)) is None:
                self._add_outage(Cause.DAMAGED_BODY, "the stored body is damaged; see `domdrift verify`")
                continue
            accepted, kept_verdict = capture.id in start.accepted, start.kept_verdicts.get(capture.id)
            page_input = replace(page_input, accepted=accepted, kept_verdict=kept_verdict, asked_url=start.page.url)
            state = self.page_state
            previous = self._earlier(state.previous_id, state.fingerprint, page_input)
            if plain := assess_unparsed(page_input, previous, state, start.analysis_options):
                self.take(plain)
                continue
            first = self._earlier(state.first_id, state.first_fingerprint, page_input)
            if first is None and previous is not None:
                first, state = previous, replace(state, first_id=state.previous_id, first_fingerprint=state.fingerprint)
            new, previous, first = (
                given and without_secrets(given, start.page) for given in (page_input, previous, first)
            )
            return new, previous, first, state, start.analysis_options
        return None

    def take(self, answer: tuple[Assessment, PageState] | LimitError) -> None:
        """Add the next capture's assessment."""
        if isinstance(answer, LimitError):
            self._add_outage(Cause.OVER_LIMIT, str(answer))
            return
        (assessment, page_state), capture = answer, self.start.waiting[len(self.steps)]
        if assessment.verdict is not Verdict.OUTAGE:  # The rate outlasts a new baseline.
            changed = None if assessment.verdict is Verdict.FIRST else assessment.renewed
            change_rate = self.page_state.change_rate.after(capture.captured_at.timestamp(), changed)
            page_state = replace(page_state, change_rate=change_rate)
        self.page_state = page_state
        self.steps.append(_for_its_scrapers(_Step(capture, assessment), self.start.page, self.start.has_code))

    def _add_outage(self, cause: Cause, reason: str) -> None:
        self.take((outage(Outage(cause, reason)), self.page_state))

    def _earlier(self, capture_id: int | None, fingerprint: str, page_input: PageInput) -> PageInput | None:
        if (capture := self._known.get(capture_id)) is None:
            return None
        if capture.body_id == self._known[page_input.capture_id].body_id:
            return captures.with_body(capture, page_input.body)
        is_read = page_input.body is not None and needs_body(fingerprint, self.page_state, self.start.analysis_options)
        return input_of(self._home, capture) if is_read else captures.with_body(capture, None)


def _next_questions(unfinished: deque[_Analysis]) -> list[tuple[_Analysis, _Arguments]]:
    """Take analyses from the queue, each with its next question, until their bodies fill one trip to the worker."""
    asking = []
    held_bytes = 0
    while unfinished and held_bytes < MOST_BYTES:
        analysis = unfinished.popleft()
        if arguments := analysis.next_question():
            asking.append((analysis, arguments))
            held_bytes += sum(len(given.body or b"") for given in arguments[:3] if given)
    return asking


def _for_its_scrapers(step: _Step, page: Page, has_readers: bool) -> _Step:
    """Whether a page that a scraper reads is all right is for its run to say."""
    is_answer = step.capture.transport == BY_SCRAPER or bool(has_readers and page.options.pushed_from)
    if step.assessment.cause and not step.capture.error and (is_answer or has_readers):
        return replace(step, assessment=for_a_scraper(step.assessment, step.capture.status, is_answer=is_answer))
    return step


def _record(db: Connection, home: Home, analysis: _Analysis) -> bool:
    """Write the assessments and their incidents. Return False, and write nothing, if the page has moved on."""
    start, steps, page_state, page = analysis.start, analysis.steps, analysis.page_state, analysis.start.page
    if series.progress(db, page.id, start.analysis_key).position != start.position:
        return False
    if captures.following(db, page.id, start.position, len(steps)) != [step.capture for step in steps]:
        return False
    series.save_progress(db, page.id, start.analysis_key, steps[-1].capture.position, page_state)
    if page_state.packed_trees.keys() != start.page_state.packed_trees.keys():
        packed_trees.replace(db, page.id, start.page_state.packed_trees, page_state.packed_trees)
    for step in steps:
        series.record(db, step.capture.id, step.assessment)
        if captures.clear_backlog(db, step.capture.id):
            is_outage = step.assessment.verdict is Verdict.OUTAGE
            if not is_outage or step.capture.transport != BY_SCRAPER:  # Its run tells of that.
                observe(db, home.settings.alerts, home.clock, page, step.capture, step.assessment)
            for name in () if is_outage else start.readers:
                if scrapers.takes_of(db, name) is not None:
                    scraper_pages.add_to_backlog(db, name, step.capture.id)
            adapt_next_check(db, home.settings.schedule, page, step.capture.captured_at)
    return True
