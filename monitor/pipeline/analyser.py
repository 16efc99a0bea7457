"""Brings a page's series up to date with its captures. Fetched and imported captures both come this way."""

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
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.workers.thread_pool import in_parallel, workers_for
from monitor.wrappers.readers import Readers
from snapshots.db.store import Store
from snapshots.tables import captures, decisions, packed_trees, pages, scraper_pages, scrapers, series
from snapshots.tables.captures import BY_SCRAPER, Capture, Position
from snapshots.tables.decisions import Kind
from snapshots.tables.pages import Page

# A crash costs at most this many captures' analysis, and a replay does not wait for the disk at each one.
_CAPTURES_PER_COMMIT = 50


@dataclass(frozen=True)
class _Step:
    capture: Capture
    assessment: Assessment


@dataclass(frozen=True)
class _Start:
    """Where a page's analysis stands, and the captures that it goes on with."""

    analysis_key: str
    position: Position | None
    page_state: PageState
    waiting: list[Capture]
    earlier: list[Capture]  # Those that the page state names.
    accepted: set[int]
    fetched: set[int]
    kept_verdicts: dict[int, Verdict]  # Of those that a prune left.
    readers: list[str]  # The wrappers that are run on its captures.
    has_code: bool  # Among those.


def analyse_pages(home: Home, changed: Collection[Page], added: int, advance: Callable[[int], None]) -> None:
    """On all cores, if the captures that were `added` are enough for that."""
    workers = min(workers_for(home, added), len(changed) if len(changed) > 1 else 0)
    deque(in_parallel(home, lambda page: analyse_page(home, page, advance), changed, workers), 0)


def analyse_page(home: Home, page: Page, advance: Callable[[int], None] = lambda _: None) -> None:
    """Safe beside another process doing the same: the one that commits second finds out, and looks again."""
    analysis_options = home.analysis_options(page)
    while start := _start(home.store, page, analysis_options):
        steps, page_state = _assess_all(home, page, start, analysis_options)
        steps = [_for_its_scrapers(step, page, start.has_code) for step in steps]
        if _commit(home, page, start, steps, page_state):
            advance(len(steps))
            if len(steps) < _CAPTURES_PER_COMMIT:
                return


def _start(store: Store, page: Page, analysis_options: AnalysisOptions) -> _Start | None:
    with store.read() as db:
        decided = decisions.of_page(db, page.id)
        accepted = {decision.capture_id for decision in decided if decision.kind is Kind.ACCEPT}
        analysis_key = f"{ANALYSIS_VERSION}:{analysis_options.key}:{len(accepted)}"
        progress = series.progress(db, page.id, analysis_key)
        if not (waiting := captures.following(db, page.id, progress.position, _CAPTURES_PER_COMMIT)):
            return None
        page_state = progress.page_state
        named = [captures.with_id(db, found) for found in (page_state.previous_id, page_state.first_id) if found]
        if named and named[0] and any(capture.body_id not in (None, named[0].body_id) for capture in waiting):
            page_state = replace(page_state, packed_trees=packed_trees.of_page(db, page.id))
        fetched = captures.in_backlog(db, page.id)
        pruned_at = max((decision.at for decision in decided if decision.kind is Kind.PRUNE), default=None)
        thinned = (series.row_of(db, one.id) for one in waiting if pruned_at and one.captured_at <= pruned_at)
        kept = {row["capture_id"]: Verdict(row["verdict"]) for row in thinned if row and row["verdict"]}
        readers = Readers(db)
        names = readers.of(page)
    earlier = list(filter(None, named))
    return _Start(
        analysis_key,
        progress.position,
        page_state,
        waiting,
        earlier,
        accepted,
        fetched,
        kept,
        names,
        readers.can_read_anything(names),
    )


def _assess_all(
    home: Home, page: Page, start: _Start, analysis_options: AnalysisOptions
) -> tuple[list[_Step], PageState]:
    steps, page_state = [], start.page_state
    known: dict[int | None, Capture] = {capture.id: capture for capture in (*start.earlier, *start.waiting)}
    for capture in start.waiting:
        home.clock.raise_if_stopping()
        if page_input := input_of(home, capture):
            change_rate = page_state.change_rate  # It outlasts a new baseline.
            accepted, kept_verdict = capture.id in start.accepted, start.kept_verdicts.get(capture.id)
            page_input = replace(page_input, accepted=accepted, kept_verdict=kept_verdict, asked_url=page.url)
            assessment, page_state = _assess(home, page, page_input, known, page_state, analysis_options)
            if assessment.verdict is not Verdict.OUTAGE:
                changed = None if assessment.verdict is Verdict.FIRST else assessment.renewed
                page_state = replace(
                    page_state, change_rate=change_rate.after(capture.captured_at.timestamp(), changed)
                )
        else:
            assessment = outage(Outage(Cause.DAMAGED_BODY, "the stored body is damaged; see `domdrift verify`"))
        steps.append(_Step(capture, assessment))
    return steps, page_state


def _assess(
    home: Home,
    page: Page,
    page_input: PageInput,
    known: dict[int | None, Capture],
    page_state: PageState,
    analysis_options: AnalysisOptions,
) -> tuple[Assessment, PageState]:
    def earlier(capture_id: int | None, fingerprint: str) -> PageInput | None:
        if (capture := known.get(capture_id)) is None:
            return None
        if capture.body_id == known[page_input.capture_id].body_id:
            return captures.with_body(capture, page_input.body)
        is_read = page_input.body is not None and needs_body(fingerprint, page_state, analysis_options)
        return input_of(home, capture) if is_read else captures.with_body(capture, None)

    previous = earlier(page_state.previous_id, page_state.fingerprint)
    if plain := assess_unparsed(page_input, previous, page_state, analysis_options):
        return plain
    first = earlier(page_state.first_id, page_state.first_fingerprint)
    if first is None and previous is not None:
        first, page_state = (
            previous,
            replace(page_state, first_id=page_state.previous_id, first_fingerprint=page_state.fingerprint),
        )
    inputs = (one and without_secrets(one, page) for one in (page_input, previous, first))
    try:
        return run_in_sandbox(home.limits, "timeout", assess, *inputs, page_state, analysis_options)
    except LimitError as error:
        return outage(Outage(Cause.OVER_LIMIT, str(error))), page_state


def _for_its_scrapers(step: _Step, page: Page, has_readers: bool) -> _Step:
    """Whether a page that a scraper reads is all right is for its run to say."""
    is_answer = step.capture.transport == BY_SCRAPER or bool(has_readers and page.options.pushed_from)
    if step.assessment.cause and not step.capture.error and (is_answer or has_readers):
        return replace(step, assessment=for_a_scraper(step.assessment, step.capture.status, is_answer=is_answer))
    return step


def _commit(home: Home, page: Page, start: _Start, steps: list[_Step], page_state: PageState) -> bool:
    with home.store.write() as db:
        pages.lock(db, page.id)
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
