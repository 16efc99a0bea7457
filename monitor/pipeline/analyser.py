"""Brings a page's series up to date with its captures. Fetched and imported captures both come this way."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from analysis.base.page_input import Lens, Sample
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import ANALYSIS_VERSION, Assessment, assess, assess_unparsed, needs_body, outage
from analysis.detection.outages import Cause, Outage
from analysis.detection.page_state import Memory
from analysis.wrappers.definition import Wrapper
from analysis.wrappers.field_checks import States
from monitor.alerts.incident_rules import observe
from monitor.home import Home
from monitor.pages.due_times import adapt_next_check
from monitor.pages.lookup import sample_of
from monitor.workers.process_pool import LimitError, within_limits
from monitor.workers.stages import Staged, in_step
from monitor.workers.thread_pool import in_parallel, workers_for
from monitor.wrappers.checker import check_wrappers
from monitor.wrappers.field_incidents import record_states
from monitor.wrappers.registry import wrappers_on
from reports.messages.wrapper_text import standing_line
from snapshots.db.store import Connection, Store
from snapshots.tables import captures, decisions, outlines, pages, series, wrappers
from snapshots.tables.captures import Capture, Position
from snapshots.tables.pages import Page

# A crash costs at most this many captures' analysis, and a replay does not wait for the disk at each one.
_CAPTURES_PER_COMMIT = 50


@dataclass(frozen=True)
class _Step:
    capture: Capture
    assessment: Assessment
    states: States | None = None  # Of the fields of the page's wrappers, if they were checked.


@dataclass(frozen=True)
class _Start:
    """Where a page's analysis stands, and the captures that it goes on with."""

    recipe: str
    position: Position | None
    memory: Memory
    waiting: list[Capture]
    earlier: list[Capture]  # Those that the memory names.
    accepted: set[int]
    fetched: set[int]


def bring_up_to_date(home: Home, page: Page, advance: Callable[[int], None] = lambda _: None) -> None:
    in_step([updating(home, page, advance)])


def bring_all_up_to_date(home: Home, changed: Collection[Page], added: int, advance: Callable[[int], None]) -> None:
    """On all cores, if the captures that were `added` are enough for that."""
    workers = min(workers_for(home, added), len(changed) if len(changed) > 1 else 0)
    deque(in_parallel(home, lambda page: bring_up_to_date(home, page, advance), changed, workers), 0)


def updating(home: Home, page: Page, advance: Callable[[int], None]) -> Staged[None]:
    """Safe beside another process doing the same: the one that commits second finds out, and looks again."""
    lens = home.lens(page)
    while start := _start(home.store, page, lens):
        yield
        steps, memory = _assess_all(home, start, lens)
        yield
        # In one stage with the commit, so that a repair is tried on the pages that were committed just before.
        attached = wrappers_on(home, page)
        steps = list(_with_wrappers(home, page, attached, start.fetched, steps))
        if _commit(home, page, attached, start, steps, memory):
            advance(len(steps))
            if len(steps) < _CAPTURES_PER_COMMIT:
                return


def _start(store: Store, page: Page, lens: Lens) -> _Start | None:
    with store.read() as db:
        accepted = decisions.accepted(db, page.id)
        recipe = f"{ANALYSIS_VERSION}:{lens.key}:{len(accepted)}"
        progress = series.progress(db, page.id, recipe)
        if not (waiting := captures.following(db, page.id, progress.position, _CAPTURES_PER_COMMIT)):
            return None
        memory = progress.memory
        named = [captures.with_id(db, found) for found in (memory.previous_id, memory.first_id) if found]
        if named and named[0] and any(capture.body_id not in (None, named[0].body_id) for capture in waiting):
            memory = replace(memory, outlines=outlines.of_page(db, page.id))
        fetched = captures.in_backlog(db, page.id)
    return _Start(recipe, progress.position, memory, waiting, list(filter(None, named)), accepted, fetched)


def _assess_all(home: Home, start: _Start, lens: Lens) -> tuple[list[_Step], Memory]:
    steps, memory = [], start.memory
    known: dict[int | None, Capture] = {capture.id: capture for capture in (*start.earlier, *start.waiting)}
    for capture in start.waiting:
        home.clock.raise_if_stopping()
        if sample := sample_of(home, capture):
            freshness = memory.freshness  # It outlasts a new baseline.
            sample = replace(sample, accepted=capture.id in start.accepted)
            assessment, memory = _assess(home, sample, known, memory, lens)
            if assessment.verdict is not Verdict.OUTAGE:
                changed = None if assessment.verdict is Verdict.FIRST else assessment.renewed
                memory = replace(memory, freshness=freshness.after(capture.captured_at.timestamp(), changed))
        else:
            assessment = outage(Outage(Cause.DAMAGED_BODY, "the stored body is damaged; see `domdrift verify`"))
        steps.append(_Step(capture, assessment))
    return steps, memory


def _assess(
    home: Home, sample: Sample, known: dict[int | None, Capture], memory: Memory, lens: Lens
) -> tuple[Assessment, Memory]:
    def earlier(capture_id: int | None, fingerprint: str) -> Sample | None:
        if (capture := known.get(capture_id)) is None:
            return None
        if capture.body_id == known[sample.capture_id].body_id:
            return captures.with_body(capture, sample.body)
        is_read = sample.body is not None and needs_body(fingerprint, memory, lens)
        return sample_of(home, capture) if is_read else captures.with_body(capture, None)

    previous = earlier(memory.previous_id, memory.fingerprint)
    if plain := assess_unparsed(sample, previous, memory, lens):
        return plain
    first = earlier(memory.first_id, memory.first_fingerprint)
    if first is None and previous is not None:
        first, memory = previous, replace(memory, first_id=memory.previous_id, first_fingerprint=memory.fingerprint)
    try:
        return within_limits(home.limits, "timeout", assess, sample, previous, first, memory, lens)
    except LimitError as error:
        return outage(Outage(Cause.OVER_LIMIT, str(error))), memory


def _with_wrappers(
    home: Home, page: Page, attached: list[Wrapper], fetched: set[int], steps: list[_Step]
) -> Iterator[_Step]:
    """Only a fetched capture is checked as it comes. A field learns from imported ones when it is first checked."""
    with home.store.read() as db:
        states = wrappers.states_of(db, page.id)
    for step in steps:
        verdict = step.assessment.verdict
        if (attached or states) and step.capture.id in fetched and verdict is not Verdict.OUTAGE:
            states = check_wrappers(home, page, attached, step.capture, states, redesigned=verdict is Verdict.MAJOR)
            step = replace(step, states=states)
        yield step


def _alert(db: Connection, home: Home, page: Page, attached: list[Wrapper], step: _Step) -> None:
    told = step.assessment
    if step.states is not None:
        record_states(db, home, page, attached, step.capture, step.states)
    if step.states and told.verdict is Verdict.MAJOR:
        told = replace(told, details=(*told.details, standing_line(attached, step.states)))
    observe(db, home.settings.alerts, home.clock, page, step.capture, told)


def _commit(home: Home, page: Page, attached: list[Wrapper], start: _Start, steps: list[_Step], memory: Memory) -> bool:
    with home.store.write() as db:
        pages.lock(db, page.id)
        if series.progress(db, page.id, start.recipe).position != start.position:
            return False
        if captures.following(db, page.id, start.position, len(steps)) != [step.capture for step in steps]:
            return False
        series.save_progress(db, page.id, start.recipe, steps[-1].capture.position, memory)
        if memory.outlines.keys() != start.memory.outlines.keys():
            outlines.replace(db, page.id, start.memory.outlines, memory.outlines)
        for step in steps:
            series.record(db, step.capture.id, step.assessment)
            if captures.clear_backlog(db, step.capture.id):
                _alert(db, home, page, attached, step)
                adapt_next_check(db, home.settings.schedule, page, step.capture.captured_at)
    return True
