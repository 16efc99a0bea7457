"""Takes a user's word that what a wrapper gives is right."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from analysis.base.errors import InputError
from analysis.items.lessons import without_fields
from analysis.items.problems import ItemProblem, Symptom
from analysis.items.scraper_state import NO_VERSION, ScraperState
from monitor.alerts.lifecycle import resolve
from monitor.home import Home
from monitor.pipeline.wrapper_work import bring_up_to_date
from monitor.wrappers.incidents import follow_break
from monitor.wrappers.registry import Wrapper, all_wrappers
from monitor.wrappers.status import WrapperStatus, present_status, status_of
from reports.messages.scraper_text import problem_text
from snapshots.db.store import Connection
from snapshots.tables import incidents, scraper_runs, scraper_states, scrapers
from snapshots.tables.incidents import UNRESOLVED, Ending, Incident


def status_to_relearn(home: Home, wrapper: Wrapper) -> WrapperStatus:
    """Return the wrapper's status. Raises InputError unless what it gives now could be right."""
    status = present_status(home, wrapper)
    if status is None or not status.broken:
        raise InputError(f"{wrapper.name} is not broken, so there is nothing to accept.")
    _refuse_what_cannot_be_right(
        wrapper.name, (problem for state in status.broken.values() for problem in state.problems)
    )
    return status


def relearn(home: Home, status: WrapperStatus) -> None:
    """Take the runs that showed the break for good ones, and end the incident."""
    with home.store.write() as db:
        if row := scrapers.lock(db, status.wrapper.name):
            for part, state in scraper_states.troubled_parts(db, row.name).items():
                if part in status.broken and state.is_broken:
                    _take_as_right(db, row.name, part, state)
            follow_break(db, home, replace(status.wrapper, row=row))


def relearn_fields(home: Home, wrapper: Wrapper, paths: Mapping[str, Collection[str]]) -> None:
    """Take the present values of some fields as right, in each of those parts. The other fields stay as they stand."""
    with home.store.write() as db:
        if (row := scrapers.lock(db, wrapper.name)) is None:
            return
        for part, state in scraper_states.troubled_parts(db, row.name).items():
            own = [problem for problem in state.problems if problem.field in paths.get(part, ())]
            _refuse_what_cannot_be_right(row.name, own)
            if own and own == state.problems:
                _take_as_right(db, row.name, part, state)
            elif own:
                unjudged = replace(state, summary=replace(state.summary, source_digest=NO_VERSION))
                scraper_states.save(
                    db, row.name, part, replace(unjudged, expectation=without_fields(state.expectation, own))
                )
        follow_break(db, home, replace(wrapper, row=row))
    bring_up_to_date(home, [wrapper])


def excuse(home: Home, incident: Incident, note: str, page_id: int | None) -> dict[int, int]:
    """Learn from the runs that raised a false alarm, and close its incident. Return their captures, by their pages.

    With a `page_id`, a wrapper that is given pages learns only on that one, and its incident lasts for the others.
    """
    wrapper = next((wrapper for wrapper in all_wrappers(home) if wrapper.name == incident.subject), None)
    with home.store.write() as db:
        row = scrapers.lock(db, incident.subject)
        now = incidents.with_id(db, incident.id, lock=True)
        if now is None or now.state not in UNRESOLVED:
            return {}
        broken = status_of(db, wrapper).broken if wrapper and row else {}
        excused = {str(page_id): broken[str(page_id)]} if str(page_id) in broken else broken
        for part, state in excused.items():
            _take_as_right(db, incident.subject, part, state)
        if wrapper and row and excused != broken:
            follow_break(db, home, replace(wrapper, row=row))
        else:
            resolve(db, home.clock, replace(now, ongoing=False), Ending.FALSE_ALARM, note)
            if row:
                scrapers.save_scraper(db, replace(row, offer=None, unsettled=0))
    return {state.page_id: state.capture_id for state in excused.values() if state.page_id and state.capture_id}


def _take_as_right(db: Connection, name: str, part: str, state: ScraperState) -> None:
    _refuse_what_cannot_be_right(name, state.problems)
    scraper_runs.mark_good(db, state.broken_run_id or 0)
    good = replace(
        state.without_problems(),
        summary=replace(state.summary, problem=None),
        expectation=state.lesson or without_fields(state.expectation, state.problems),
        excused=state.summary.outcome_key,
        worked_run_id=state.broken_run_id,
        worked_digest=state.summary.source_digest,
        worked_items=state.items,
    )
    scraper_states.save(db, name, part, good)


def _refuse_what_cannot_be_right(name: str, problems: Iterable[ItemProblem]) -> None:
    for problem in problems:
        if problem.symptom is Symptom.RULE:
            raise InputError(f"{name} breaks a rule of yours: {problem_text(problem)}. Change `expect` in its file.")
        if not problem.symptom.can_be_normal:
            raise InputError(f"{name} fails, and that cannot be normal: {problem.text}")
