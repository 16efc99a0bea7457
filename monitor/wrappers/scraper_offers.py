"""Looks into a scraper's break, once for each source and set of symptoms."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from hashlib import sha256

from analysis.items.findings import Findings, Offer
from analysis.items.item_checks import Symptom
from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.scrapers.diagnosis import Diagnosis, diagnose
from monitor.scrapers.findings import findings_of
from monitor.scrapers.source_folder import look_at
from monitor.scrapers.trials import TrialPage
from monitor.wrappers.projects import all_scrapers
from monitor.wrappers.scraper_inputs import scraper_input, with_latest_parents
from monitor.wrappers.scraper_status import ScraperStatus, status_of
from reports.messages.scraper_text import problem_text

# The search for a patch runs the scraper dozens of times, and a page may be captured every minute.
_GOOD_FOR = timedelta(hours=1)
_OWN_PAGES_TRIED = 5


def offer_for(home: Home, status: ScraperStatus, *, anew: bool) -> Offer:
    """The stored one, if it still holds."""
    known, chosen = status.found.row.offer, {}
    if known and known.key == _key_of(status):
        is_same = known.capture_id == status.broken[known.page_id].checked_id
        if is_same or (not anew and home.clock.now() - known.made_at < _GOOD_FOR and status.found.row.incident_id):
            return replace(known, lost=status.lost)
        chosen = known.chosen if known.page_id == status.worst else {}
    return new_offer(home, status, chosen)


def new_offer(home: Home, status: ScraperStatus, chosen: dict[int, str]) -> Offer:
    state = status.broken[status.worst]
    offer = Offer(_key_of(status), home.clock.now(), status.worst, state.checked_id, _judged(state))
    if (diagnosis := diagnosis_of(home, status, chosen)) is None or not diagnosis.problems:
        return replace(offer, lost=status.lost)
    findings = findings_of(diagnosis, status.found.scraper, state.blame)
    # What was read before is what was stored, since the source may have changed since.
    findings = replace(findings, items_before=state.worked_items)
    digests = diagnosis.patch.digests if diagnosis.patch else None
    return replace(offer, findings=findings, digests=digests, lost=status.lost, chosen=chosen)


def _key_of(status: ScraperStatus) -> str:
    symptoms = sorted(
        (page_id, sorted((one.field or "", one.symptom.value) for one in state.problems))
        for page_id, state in status.broken.items()
    )
    return sha256(json.dumps([look_at(status.found.scraper).digest, symptoms]).encode()).hexdigest()[:16]


def diagnosis_of(home: Home, status: ScraperStatus, chosen: dict[int, str] | None = None) -> Diagnosis | None:
    """Of its worst page. None if that capture cannot be read."""
    found, worst = status.found, status.worst
    if (page := trial_page(home, status, worst)) is None:
        return None
    own = [page_id for page_id in status.states if page_id != worst and page_id not in status.outdated]
    own.sort(key=lambda page_id: page_id not in status.broken)
    others = [trial_page(home, status, page_id) for page_id in _a_few(status, own, _OWN_PAGES_TRIED)]
    for sibling in all_scrapers(home):
        is_sibling = sibling.name != found.name and sibling.scraper.source == found.scraper.source and sibling.may_run
        if is_sibling and (its := status_of(home.store, sibling)):
            pages = (trial_page(home, its, page_id) for page_id in _a_few(its, list(its.states), 1))
            others += [replace(one, sibling=sibling.scraper) for one in pages if one]
    return diagnose(found.scraper, page, list(filter(None, others)), home.limits, chosen)


def _a_few(status: ScraperStatus, page_ids: list[int], most: int) -> Iterator[int]:
    """Of each callback, among the broken pages and among the others."""
    taken: Counter[object] = Counter()
    for page_id in page_ids:
        taken[kind := (status.states[page_id].callback, page_id in status.broken)] += 1
        if taken[kind] <= most:
            yield page_id


def trial_page(home: Home, status: ScraperStatus, page_id: int) -> TrialPage | None:
    state, scraper = status.states[page_id], status.found.scraper
    trails = [state.checked, with_latest_parents(home.store, state.checked)]
    inputs = tuple(
        filter(None, (scraper_input(home, scraper, trail) for trail in trails[: 1 + (trails[0] != trails[1])]))
    )
    last_good = scraper_input(home, scraper, state.worked) if state.is_broken else None
    return TrialPage(status.pages[page_id].name, inputs, state.expectation, last_good) if inputs else None


def _judged(state: ScraperState) -> Findings:
    return Findings(
        blame=state.blame,
        fields=[one.field for one in state.problems if one.field is not None],
        problems=list(map(problem_text, state.problems)),
        error=next((one.text for one in state.problems if one.symptom is Symptom.FAILURE), None),
        items_before=state.worked_items,
        items_after=state.items,
    )
