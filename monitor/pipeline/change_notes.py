"""Adds to the incident of a major change whether the wrappers that read its page have come through it."""

from collections.abc import Collection
from dataclasses import replace

from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.wrappers.readers import WHOLE_RUN, Readers
from snapshots.db.store import Connection
from snapshots.tables import incidents, pages, scraper_pages, scraper_states
from snapshots.tables.incidents import Incident

# Below that of any broken scraper.
_HARMLESS_SEVERITY = 35
_HEADING = "Scrapers: "
_STILL_WORK = "; its scrapers still work"


def note_wrappers_on_changes(home: Home, page_ids: Collection[int]) -> None:
    """Note it for each of those pages that has changed, once all its wrappers have been run on the change."""
    with home.store.read() as db:
        changes = [change for change in incidents.unanswered_changes(db, page_ids) if not _is_noted(change)]
    for change in changes:
        with home.store.write() as db:
            pages.lock(db, change.page_id or 0)
            states = _states_on(db, change.page_id or 0)
            now = incidents.with_id(db, change.id, lock=True)
            checked = {name: state for name, state in states.items() if state and state.checked_at >= change.noticed_at}
            if now and not _is_noted(now) and states and checked == states:
                incidents.save(db, _noted(now, checked))


def _is_noted(change: Incident) -> bool:
    return any(line.startswith(_HEADING) for line in change.evidence.details)


def _states_on(db: Connection, page_id: int) -> dict[str, ScraperState | None]:
    """Return how each wrapper that reads the page stands on it, or None for one that has not been run."""
    page = pages.with_id(db, page_id)
    names = {link.scraper for link in scraper_pages.of_page(db, page_id) if link.is_used}
    fetchers = {name: _latest_state(db, name) for name in names}
    given = {name: scraper_states.of_part(db, name, str(page_id)) for name in (Readers(db).of(page) if page else ())}
    return {
        name: given.get(name) or fetchers.get(name) or scraper_states.of_part(db, name, WHOLE_RUN)
        for name in sorted(given | fetchers)
    }


def _latest_state(db: Connection, name: str) -> ScraperState | None:
    return max(scraper_states.of_scraper(db, name).values(), key=lambda state: state.checked_at, default=None)


def _outcome_of(state: ScraperState) -> str | None:
    """Return what is amiss, or None if the wrapper still works."""
    if state.fault or state.outage:
        return "could not be judged"
    if state.is_broken:
        return "is broken" + (f" ({', '.join(state.broken_fields)})" if state.broken_fields else "")
    return None if state.summary.item_count else "gives no items"


def _noted(change: Incident, states: dict[str, ScraperState]) -> Incident:
    """Return it with the note. A change that the page's wrappers have come through is no emergency."""
    outcomes = {name: _outcome_of(state) for name, state in states.items()}
    line = _HEADING + "; ".join(f"{name} {outcome or 'still works'}" for name, outcome in outcomes.items()) + "."
    evidence = replace(change.evidence, details=(*change.evidence.details, line))
    if not any(outcomes.values()):
        severity = min(evidence.severity, _HARMLESS_SEVERITY)
        evidence = replace(evidence, reason=evidence.reason + _STILL_WORK, severity=severity)
    return replace(change, evidence=evidence)
