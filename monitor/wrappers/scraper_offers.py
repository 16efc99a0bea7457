"""Looks for the patch of a broken scraper, once for each source and set of symptoms. Its incident is open already."""

import json
import logging
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256

from analysis.items.findings import Findings, Offer
from monitor.base.clock import StoppingError
from monitor.base.logs import fault_text
from monitor.home import Home
from monitor.patching.diagnosis import Diagnosis, diagnose
from monitor.patching.findings import findings_of
from monitor.scrapers.source_folder import Source
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_incidents import follow_break, present_findings
from monitor.wrappers.scraper_status import ScraperStatus, present_status
from monitor.wrappers.siblings import RegisteredSiblings, broken_alike
from monitor.wrappers.trial_pages import trial_pages
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import scrapers

# The search runs the scraper dozens of times, and a page may be captured every minute.
_GOOD_FOR = timedelta(hours=1)
_OWN_PARTS_TRIED = 5

log = logging.getLogger(__name__)


def settle(home: Home, found: RegisteredScraper, source: Source, *, anew: bool = False) -> None:
    """Bring its offer up to date, and those of the scrapers that broke at the same line.

    With `anew`, a newer run is looked into however recently the last one was.
    """
    if (status := present_status(home, found)) is None:
        return
    known = status.found.row.offer
    if not status.broken or (known and _still_holds(home, known, status, source, anew=anew)):
        save_offer(home, status, replace(known, lost=status.lost) if known and status.broken else None)
        return
    offer_anew(home, status, source, known.chosen if known else {})


def offer_anew(
    home: Home, status: ScraperStatus, source: Source, chosen: dict[int, str], *, only_with_patch: bool = False
) -> bool:
    """Search with the user's own selectors, if any, and save what is found. Return whether a patch passed.

    Those selectors stay even if they make no patch, as the guess that they replace has been rejected.
    """
    diagnosis = _diagnosis_if_possible(home, status, chosen)
    diagnosis = diagnosis if diagnosis and diagnosis.problems else None
    if only_with_patch and not (diagnosis and diagnosis.patch):
        return False
    findings = (
        findings_of(diagnosis, status.found.scraper, status.broken[status.worst].blame) if diagnosis else Findings()
    )
    alike = broken_alike(home, status, diagnosis, findings) if diagnosis else []
    # Another scraper keeps the selectors that a user chose for it alone.
    alike = [(its, items) for its, items in alike if _chosen_for(its) in ({}, _chosen_for(status), chosen)]
    findings = replace(findings, siblings_mended=len(alike) if findings.diff else 0)
    digests = diagnosis.patch.digests if diagnosis and diagnosis.patch else None
    # In one transaction, so that their alerts are ready together.
    with home.store.write() as db:
        for its, items in sorted([(status, findings.items_patched), *alike], key=lambda pair: pair[0].found.name):
            offer = _offer(home, its, source, replace(findings, items_patched=items), digests)
            _save(db, home, its, replace(offer, chosen=chosen))
    return bool(findings.diff)


def _chosen_for(status: ScraperStatus) -> dict[int, str]:
    offer = status.found.row.offer
    return offer.chosen if offer else {}


def save_offer(home: Home, status: ScraperStatus, offer: Offer | None) -> None:
    with home.store.write() as db:
        _save(db, home, status, offer)


def _save(db: Connection, home: Home, status: ScraperStatus, offer: Offer | None) -> None:
    """The changes of its state that came during the search are left to be followed."""
    found = status.found
    if row := scrapers.lock(db, found.name):
        row = replace(row, offer=offer, unsettled=max(row.unsettled - found.row.unsettled, 0))
        follow_break(db, home, replace(found, row=row))


def _offer(
    home: Home, status: ScraperStatus, source: Source, findings: Findings, digests: dict[str, str] | None
) -> Offer:
    """What the real run showed stands, whatever the search has found."""
    state = status.broken[status.worst]
    where = status.worst, state.broken_run_id, state.page_id, state.capture_id
    offer = Offer(_key_of(status, source), home.clock.now(), *where, findings, digests, status.lost)
    searched = replace(status, found=replace(status.found, row=replace(status.found.row, offer=offer)))
    return replace(offer, findings=present_findings(searched))


def diagnosis_of(home: Home, status: ScraperStatus, chosen: dict[int, str] | None = None) -> Diagnosis | None:
    """Look into its worst page. Return None if that recording cannot be read."""
    found, worst = status.found, status.worst
    if not (pages := trial_pages(home, status, worst)):
        return None
    others = [part for part in status.states if part != worst and part not in status.outdated]
    for is_broken in (True, False):
        for part in [part for part in others if (part in status.broken) == is_broken][:_OWN_PARTS_TRIED]:
            pages += trial_pages(home, status, part)
    return diagnose(found.scraper, pages[0], pages[1:], home.limits, chosen, RegisteredSiblings(home, found))


def _still_holds(home: Home, offer: Offer, status: ScraperStatus, source: Source, *, anew: bool) -> bool:
    if offer.key != _key_of(status, source):
        return False
    is_recent = not anew and home.clock.now() - offer.made_at < _GOOD_FOR
    return is_recent or offer.run_id == status.broken[offer.part].broken_run_id


def _diagnosis_if_possible(home: Home, status: ScraperStatus, chosen: dict[int, str]) -> Diagnosis | None:
    """A scraper that hangs would do so on every trial."""
    if status.broken[status.worst].has_hung:
        return None
    try:
        return diagnosis_of(home, status, chosen)
    except Exception as error:
        if isinstance(error, StoppingError) or health.is_out_of_service(error):
            raise
        log.warning("The search for a patch for %s failed: %s", status.found.name, fault_text(error))
        return None


def _key_of(status: ScraperStatus, source: Source) -> str:
    return sha256(f"{source.digest} {symptoms_key(status)}".encode()).hexdigest()[:16]


def symptoms_key(status: ScraperStatus) -> str:
    """Return a text that changes when other fields are broken, or are so in another way."""
    symptoms = sorted(
        (part, sorted((one.callback or "", one.field or "", one.symptom.value) for one in state.problems))
        for part, state in status.broken.items()
    )
    return sha256(json.dumps(symptoms).encode()).hexdigest()[:16]
