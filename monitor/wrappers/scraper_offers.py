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
from monitor.scrapers.diagnosis import Diagnosis, diagnose
from monitor.scrapers.findings import findings_of
from monitor.scrapers.source_folder import Source
from monitor.wrappers.projects import RegisteredScraper, all_projects, scrapers_of
from monitor.wrappers.scraper_incidents import follow_break, present_findings
from monitor.wrappers.scraper_status import ScraperStatus, present_status
from monitor.wrappers.trial_pages import trial_pages
from snapshots.queries import health
from snapshots.tables import scrapers

# The search runs the scraper dozens of times, and a page may be captured every minute.
_GOOD_FOR = timedelta(hours=1)
_OWN_PARTS_TRIED = 5
_SIBLINGS_TRIED = 12

log = logging.getLogger(__name__)


def settle(home: Home, found: RegisteredScraper, source: Source, *, anew: bool = False) -> None:
    """Bring its offer up to date. With `anew`, a newer run is looked into however recently the last one was."""
    if (status := present_status(home, found)) is None:
        return
    offer = _offer_for(home, status, source, anew=anew) if status.broken else None
    save_offer(home, status, offer)


def save_offer(home: Home, status: ScraperStatus, offer: Offer | None) -> None:
    """The changes of its state that came during the search are left to be followed."""
    found = status.found
    with home.store.write() as db:
        if row := scrapers.lock(db, found.name):
            row = replace(row, offer=offer, unsettled=max(row.unsettled - found.row.unsettled, 0))
            follow_break(db, home, replace(found, row=row))


def new_offer(home: Home, status: ScraperStatus, source: Source, chosen: dict[int, str]) -> Offer:
    part = status.worst
    state = status.broken[part]
    where = part, state.broken_run_id, state.page_id, state.capture_id
    offer = Offer(_key_of(status, source), home.clock.now(), *where, Findings(), lost=status.lost, chosen=chosen)
    if (diagnosis := _diagnosis_if_possible(home, status, chosen)) and diagnosis.problems:
        findings = findings_of(diagnosis, status.found.scraper, state.blame)
        offer = replace(offer, findings=findings, digests=diagnosis.patch.digests if diagnosis.patch else None)
    # What the real run showed stands, whatever the search has found.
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
    for sibling in _siblings(home, found)[:_SIBLINGS_TRIED]:
        if (its := present_status(home, sibling)) and its.states:
            by_callback = {page.callback: page for page in reversed(trial_pages(home, its, next(iter(its.states))))}
            pages += [replace(page, sibling=sibling.scraper) for page in by_callback.values()]
    return diagnose(found.scraper, pages[0], pages[1:], home.limits, chosen)


def _offer_for(home: Home, status: ScraperStatus, source: Source, *, anew: bool) -> Offer:
    """Return the stored one, if it still holds."""
    known, chosen = status.found.row.offer, {}
    if known and known.key == _key_of(status, source):
        is_same = known.run_id == status.broken[known.part].broken_run_id
        if is_same or (not anew and home.clock.now() - known.made_at < _GOOD_FOR):
            return replace(known, lost=status.lost)
        chosen = known.chosen if known.part == status.worst else {}
    return new_offer(home, status, source, chosen)


def _diagnosis_if_possible(home: Home, status: ScraperStatus, chosen: dict[int, str]) -> Diagnosis | None:
    try:
        return diagnosis_of(home, status, chosen)
    except Exception as error:
        if isinstance(error, StoppingError) or health.is_out_of_service(error):
            raise
        log.warning("The search for a patch for %s failed: %s", status.found.name, fault_text(error))
        return None


def _siblings(home: Home, found: RegisteredScraper) -> list[RegisteredScraper]:
    projects = [project for project in all_projects(home) if project.row.code.source == found.project.row.code.source]
    alike = (one for project in projects for one in scrapers_of(home.store, project))
    return [one for one in alike if one.name != found.name and one.may_run]


def _key_of(status: ScraperStatus, source: Source) -> str:
    symptoms = sorted(
        (part, sorted((one.callback or "", one.field or "", one.symptom.value) for one in state.problems))
        for part, state in status.broken.items()
    )
    return sha256(json.dumps([source.digest, symptoms]).encode()).hexdigest()[:16]
