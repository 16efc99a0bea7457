"""What the dashboard can offer to do about a scraper's break."""

from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.items.findings import Findings
from monitor.fixes.relearning import status_to_relearn
from monitor.home import Home
from monitor.scrapers.scraper import ScraperKind
from monitor.wrappers.projects import RegisteredScraper, all_scrapers
from monitor.wrappers.scraper_incidents import present_findings
from monitor.wrappers.scraper_offers import symptoms_key
from monitor.wrappers.scraper_status import present_status
from snapshots.tables.incidents import UNRESOLVED, Incident


@dataclass(frozen=True)
class Remedies:
    findings: Findings
    capture_id: int | None  # In which to point at a value.
    chosen: list[str]  # The selectors that a user has given it.
    has_recording: bool
    symptoms: str | None  # Stands for what is wrong with its items. None if that could not be called right.


def remedies_for(home: Home, found: RegisteredScraper) -> Remedies | None:
    """Return None unless the scraper is broken."""
    status = present_status(home, found)
    if status is None or not status.broken:
        return None
    try:
        symptoms = symptoms_key(status_to_relearn(home, found))
    except InputError:
        symptoms = None
    offer = status.found.row.offer
    return Remedies(
        offer.findings if offer else present_findings(status),
        status.broken[status.worst].capture_id,
        list(offer.chosen.values()) if offer else [],
        not found.scraper.network or found.scraper.kind is ScraperKind.SCRAPY,
        symptoms,
    )


def remedies_of_incident(home: Home, incident: Incident) -> Remedies | None:
    """Return None unless it is the unresolved incident of a broken scraper."""
    if incident.evidence.findings and incident.state in UNRESOLVED:
        for found in all_scrapers(home):
            if found.row.incident_id == incident.id:
                return remedies_for(home, found)
    return None
