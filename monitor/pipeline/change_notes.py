"""Adds to the incident of a major change whether the scrapers that read its page have come through it."""

from dataclasses import replace

from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.wrappers.scraper_readers import WHOLE_RUN, readers_of
from reports.messages.wrapper_text import STILL_WORKS
from snapshots.tables import incidents, pages, scraper_pages, scraper_states, wrappers
from snapshots.tables.incidents import CHANGE, Incident, State

# Below that of any broken scraper.
_HARMLESS_SEVERITY = 35
_HEADING = "Scrapers: "
_STILL_WORK = "; its scrapers still work"


def note_scrapers_on_change(home: Home, page_id: int) -> None:
    """Do nothing until they have all been run on the changed page."""
    with home.store.read() as db:
        unresolved = incidents.listed(db, (State.PENDING, State.OPEN), page_id)
        changes = [one for one in unresolved if one.kind == CHANGE and not _is_noted(one)]
        page = pages.with_id(db, page_id) if changes else None
    if page is None:
        return
    given = readers_of(home, page)
    with home.store.write() as db:
        pages.lock(db, page_id)
        names = sorted({*given, *(link.scraper for link in scraper_pages.of_page(db, page_id) if link.is_used)})
        states = {name: _state_on(scraper_states.of_scraper(db, name), page_id) for name in names}
        has_broken_fields = any(state.problem for state in wrappers.states_of(db, page_id).values())
        for change in filter(None, (incidents.with_id(db, one.id, lock=True) for one in changes)):
            if (
                states
                and not _is_noted(change)
                and all(state and state.checked_at >= change.noticed_at for state in states.values())
            ):
                outcomes = {name: _outcome_of(state) for name, state in states.items() if state}
                incidents.save(db, _noted(change, outcomes, has_broken_fields))


def _is_noted(change: Incident) -> bool:
    return any(line.startswith(_HEADING) for line in change.evidence.details)


def _state_on(states: dict[str, ScraperState], page_id: int) -> ScraperState | None:
    return (
        states.get(str(page_id))
        or states.get(WHOLE_RUN)
        or max(states.values(), key=lambda state: state.checked_at, default=None)
    )


def _outcome_of(state: ScraperState) -> str:
    if state.fault or state.outage:
        return "could not be judged"
    return "is broken" if state.is_broken else STILL_WORKS if state.summary.item_count else "gives no items"


def _noted(change: Incident, outcomes: dict[str, str], has_broken_fields: bool) -> Incident:
    """A change that the page's real scrapers have come through is no emergency."""
    line = _HEADING + "; ".join(f"{name} {outcome}" for name, outcome in outcomes.items()) + "."
    evidence = replace(change.evidence, details=(*change.evidence.details, line))
    if set(outcomes.values()) == {STILL_WORKS} and not has_broken_fields:
        evidence = replace(
            evidence, reason=evidence.reason + _STILL_WORK, severity=min(evidence.severity, _HARMLESS_SEVERITY)
        )
    return replace(change, evidence=evidence)
