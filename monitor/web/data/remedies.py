"""What the dashboard can offer to do about a wrapper's break."""

from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.items.findings import Findings
from monitor.fixes.relearning import status_to_relearn
from monitor.home import Home
from monitor.wrappers.incidents import present_findings
from monitor.wrappers.offers import symptoms_key
from monitor.wrappers.registry import Wrapper, all_wrappers
from monitor.wrappers.status import present_status
from snapshots.tables.incidents import UNRESOLVED, WRAPPER, Incident


@dataclass(frozen=True)
class Remedies:
    findings: Findings
    capture_id: int | None  # In which to point at a value.
    chosen: list[str]  # The selectors that a user has given it.
    has_recording: bool
    field: str | None  # The first that is broken, as `shop.price`, if its file lists it.
    symptoms: str | None  # Stands for what is wrong with its items. None if that could not be called right.


def remedies_for(home: Home, wrapper: Wrapper) -> Remedies | None:
    """Return None unless the scraper is broken."""
    status = present_status(home, wrapper)
    if status is None or not status.broken:
        return None
    try:
        symptoms = symptoms_key(status_to_relearn(home, wrapper))
    except InputError:
        symptoms = None
    offer, state = status.wrapper.row.offer, status.broken[status.worst]
    return Remedies(
        offer.findings if offer else present_findings(status),
        state.capture_id,
        list(offer.chosen.values()) if offer else [],
        wrapper.scraper.is_recorded,
        next((f"{wrapper.name}.{path}" for path in state.broken_fields if path in state.readings), None),
        symptoms,
    )


def remedies_of_incident(home: Home, incident: Incident) -> Remedies | None:
    """Return None unless it is the unresolved incident of a broken scraper."""
    if incident.kind == WRAPPER and incident.state in UNRESOLVED:
        for wrapper in all_wrappers(home):
            if wrapper.row.incident_id == incident.id:
                return remedies_for(home, wrapper)
    return None
