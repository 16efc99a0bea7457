"""Brings a page's series up to date with its captures. Fetched and imported captures both come this way."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from analysis.assessment import ANALYSIS_VERSION, Assessment, assess, outage
from analysis.memory import Memory
from analysis.sample import Lens, Sample
from monitor.alerting.incidents import observe
from monitor.home import Home
from snapshots import captures, decisions, pages, series
from snapshots.bodies import DamagedBodyError
from snapshots.captures import Capture
from snapshots.pages import Page
from snapshots.series import Progress

# A crash costs at most this many captures' analysis, and a replay does not wait for the disk at each one.
_CAPTURES_PER_COMMIT = 50


@dataclass(frozen=True)
class _Step:
    capture: Capture
    assessment: Assessment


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
        if _commit(home, page, recipe, progress, steps, memory):
            advance(len(steps))
            if len(waiting) < _CAPTURES_PER_COMMIT:
                return


def _assess_all(
    home: Home, waiting: list[Capture], memory: Memory, lens: Lens, accepted: set[int]
) -> tuple[list[_Step], Memory]:
    steps = []
    held: dict[int | None, Sample | None] = {None: None}
    for capture in waiting:
        home.clock.raise_if_stopping()
        wanted = {capture.id, memory.previous_id, memory.first_id}
        held = {key: held[key] if key in held else _load(home, key) for key in wanted}
        sample, previous, first = held[capture.id], held[memory.previous_id], held[memory.first_id]
        if sample is None:
            assessment = outage("the stored body is damaged; see `domdrift verify`")
        else:
            if first is None and previous is not None:
                first, memory = previous, replace(memory, first_id=memory.previous_id)
            assessment, memory = assess(replace(sample, accepted=capture.id in accepted), previous, first, memory, lens)
        steps.append(_Step(capture, assessment))
    return steps, memory


def _load(home: Home, capture_id: int | None) -> Sample | None:
    if capture_id is None:
        return None
    with home.store.read() as db:
        capture = captures.with_id(db, capture_id)
        try:
            return captures.sample(db, capture) if capture else None
        except DamagedBodyError:
            return None


def _commit(home: Home, page: Page, recipe: str, began: Progress, steps: list[_Step], memory: Memory) -> bool:
    with home.store.write() as db:
        pages.lock(db, page.id)
        if series.progress(db, page.id, recipe).position != began.position:
            return False
        if captures.following(db, page.id, began.position, len(steps)) != [step.capture for step in steps]:
            return False
        for step in steps:
            series.record(db, step.capture.id, step.assessment)
            if captures.clear_backlog(db, step.capture.id):
                observe(db, home, page, step.capture, step.assessment)
        series.save_progress(db, page.id, recipe, steps[-1].capture.position, memory)
    return True
