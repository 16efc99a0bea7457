"""Brings a page's series up to date with its captures. Fetched and imported captures both come this way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from analysis.assessment import ANALYSIS_VERSION, Assessment, assess, assess_unparsed, outage
from analysis.memory import Memory
from analysis.sample import Lens, Sample
from analysis.verdicts import Verdict
from analysis.wrappers.definition import Wrapper
from analysis.wrappers.judging import States
from monitor.alerting.incidents import observe
from monitor.due import adapt_next_check
from monitor.home import Home
from monitor.limits import LimitError, within_limits
from monitor.lookup import sample_of, stored_sample
from monitor.wrappers.checking import check_wrappers
from monitor.wrappers.registry import wrappers_on
from monitor.wrappers.telling import record_states
from reports.wrapper_text import standing_line
from snapshots import captures, decisions, pages, series, wrappers
from snapshots.captures import Capture
from snapshots.pages import Page
from snapshots.series import Progress
from snapshots.store import Connection

# A crash costs at most this many captures' analysis, and a replay does not wait for the disk at each one.
_CAPTURES_PER_COMMIT = 50


@dataclass(frozen=True)
class _Step:
    capture: Capture
    assessment: Assessment
    states: States | None = None  # Of the fields of the page's wrappers, if they were checked.


def bring_up_to_date(home: Home, page: Page, advance: Callable[[int], None] = lambda _: None) -> None:
    """Safe beside another process doing the same: the one that commits second finds out, and looks again."""
    lens = home.lens(page)
    while True:
        with home.store.read() as db:
            accepted = decisions.accepted(db, page.id)
            recipe = f"{ANALYSIS_VERSION}:{lens.key}:{len(accepted)}"
            progress = series.progress(db, page.id, recipe)
            waiting = captures.following(db, page.id, progress.position, _CAPTURES_PER_COMMIT)
        if not waiting:
            return
        steps, memory = _assess_all(home, waiting, progress.memory, lens, accepted)
        attached = wrappers_on(home, page)
        steps = list(_with_wrappers(home, page, attached, steps))
        if _commit(home, page, attached, recipe, progress, steps, memory):
            advance(len(steps))
            if len(waiting) < _CAPTURES_PER_COMMIT:
                return


def _assess_all(
    home: Home, waiting: list[Capture], memory: Memory, lens: Lens, accepted: set[int]
) -> tuple[list[_Step], Memory]:
    steps = []
    for capture in waiting:
        home.clock.raise_if_stopping()
        if sample := sample_of(home, capture):
            freshness = memory.freshness  # It outlasts a new baseline.
            assessment, memory = _assess(home, replace(sample, accepted=capture.id in accepted), memory, lens)
            if assessment.verdict is not Verdict.OUTAGE:
                changed = None if assessment.verdict is Verdict.FIRST else assessment.renewed
                memory = replace(memory, freshness=freshness.after(capture.captured_at.timestamp(), changed))
        else:
            assessment = outage("the stored body is damaged; see `domdrift verify`")
        steps.append(_Step(capture, assessment))
    return steps, memory


def _assess(home: Home, sample: Sample, memory: Memory, lens: Lens) -> tuple[Assessment, Memory]:
    previous = stored_sample(home, memory.previous_id)
    if plain := assess_unparsed(sample, previous, memory, lens):
        return plain
    first = stored_sample(home, memory.first_id)
    if first is None and previous is not None:
        first, memory = previous, replace(memory, first_id=memory.previous_id)
    try:
        return within_limits(home, "timeout", assess, sample, previous, first, memory, lens)
    except LimitError as error:
        return outage(str(error)), memory


def _with_wrappers(home: Home, page: Page, attached: list[Wrapper], steps: list[_Step]) -> Iterator[_Step]:
    """Only a fetched capture is checked as it comes. A field learns from imported ones when it is first checked."""
    with home.store.read() as db:
        states, fetched = wrappers.states_of(db, page.id), captures.in_backlog(db, page.id)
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
    observe(db, home, page, step.capture, told)


def _commit(
    home: Home, page: Page, attached: list[Wrapper], recipe: str, began: Progress, steps: list[_Step], memory: Memory
) -> bool:
    with home.store.write() as db:
        pages.lock(db, page.id)
        if series.progress(db, page.id, recipe).position != began.position:
            return False
        if captures.following(db, page.id, began.position, len(steps)) != [step.capture for step in steps]:
            return False
        series.save_progress(db, page.id, recipe, steps[-1].capture.position, memory)
        for step in steps:
            series.record(db, step.capture.id, step.assessment)
            if captures.clear_backlog(db, step.capture.id):
                _alert(db, home, page, attached, step)
                adapt_next_check(db, home, page, step.capture.captured_at)
    return True
