"""Applies the patch that is on offer for a wrapper of any kind. It writes what was shown, or nothing."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from analysis.base.errors import InputError
from analysis.items.findings import Findings, Offer
from monitor.home import Home
from monitor.pipeline.wrapper_work import bring_up_to_date
from monitor.wrappers.kinds.sources import kind_of
from monitor.wrappers.registry import Wrapper, all_wrappers
from monitor.wrappers.status import WrapperStatus, present_status
from reports.messages.scraper_text import shown_patch
from snapshots.db.store import Connection
from snapshots.tables import incidents, scraper_states, scrapers
from snapshots.tables.incidents import Incident, Step

# The action of the step in an incident's history whose note is the patch that was written.
PATCHED = "patched"


def offered_patch(chosen: list[Wrapper], patch_id: str | None) -> tuple[Wrapper, Offer]:
    """Return the offer of one wrapper, or of the only one in a project that has a patch."""
    offers = [(wrapper, offer) for wrapper in chosen if (offer := wrapper.row.offer) and offer.findings.diff]
    name = chosen[0].name if len(chosen) == 1 else chosen[0].project.name
    if not offers:
        raise InputError(f"No patch is on offer. `domdrift wrapper check {name}` shows how it stands.")
    if not (offers := [(wrapper, offer) for wrapper, offer in offers if patch_id in (None, offer.findings.patch_id)]):
        raise InputError(f"Another patch is on offer now, so nothing was changed. See `domdrift wrapper check {name}`.")
    if len({offer.findings.diff for _, offer in offers}) > 1:
        raise InputError(f"Several spiders have a patch. Name one: {', '.join(wrapper.name for wrapper, _ in offers)}.")
    return offers[0]


def patched_files(home: Home, wrapper: Wrapper, offer: Offer) -> list[Path]:
    """Return the files in the patch. Raise InputError if one has changed since the patch was made."""
    return kind_of(wrapper, home.limits).edits(home, _status(home, wrapper), offer)


def is_outdated(home: Home, wrapper: Wrapper, offer: Offer) -> bool:
    """Tell whether one of the patch's files has changed since the patch was made."""
    try:
        patched_files(home, wrapper, offer)
    except InputError:
        return True
    return False


def apply_patch(home: Home, wrapper: Wrapper, offer: Offer) -> list[Wrapper]:
    """Write the patch. Then run and return the wrappers that were broken in that source."""
    write = partial(kind_of(wrapper, home.limits).apply, home, _status(home, wrapper), offer)
    return write_and_rerun(home, wrapper, offer.findings, write)


def write_and_rerun(home: Home, wrapper: Wrapper, written: Findings, write: Callable[[], None]) -> list[Wrapper]:
    """Call `write`, which changes the source as `written` says, and note that in the incidents that it concerns."""
    source = wrapper.project.row.code.source
    alike = (other for other in all_wrappers(home) if other.project.row.code.source == source)
    broken = [other for other in alike if other.row.offer or other.name == wrapper.name]
    write()
    with home.store.write() as db:
        for other in broken:
            if (row := scrapers.lock(db, other.name)) and row.offer and not row.offer.findings.works_on_old_page:
                began = min(_breaks_began(db, other), default=row.patched_at)
                scrapers.save_scraper(db, replace(row, patched_at=began))
        before = [incidents.with_id(db, other.row.incident_id or 0) for other in broken]
    written_at = home.clock.now()
    bring_up_to_date(home, broken)
    for other, incident in zip(broken, before, strict=True):
        if incident and incident.ongoing:
            _note_patch(home, other, incident, written, written_at, is_its_own=other.name == wrapper.name)
    return broken


def _status(home: Home, wrapper: Wrapper) -> WrapperStatus:
    if status := present_status(home, wrapper):
        return status
    raise InputError(f"{wrapper.name} was removed just now, so nothing was changed.")


def _note_patch(
    home: Home, wrapper: Wrapper, before: Incident, written: Findings, at: datetime, *, is_its_own: bool
) -> None:
    """Put the patch in the incident's history, if it was this wrapper's patch or has mended it."""
    offered = wrapper.row.offer.findings if wrapper.row.offer else before.evidence.findings
    with home.store.write() as db:
        incident = incidents.with_id(db, before.id, lock=True)
        is_offered = offered is not None and offered.diff == written.diff
        if incident is None or (incident.ongoing and not (is_offered or is_its_own)):
            return
        history = list(incident.history)
        history.insert(len(before.history), Step(at, PATCHED, shown_patch(written.diff or "")))
        evidence = incident.evidence
        if offered and not incident.ongoing:
            if not is_offered:
                offered = replace(offered, diff=written.diff, items_patched=[], confidence=None, works_on_old_page=None)
            evidence = replace(evidence, findings=offered)
        incidents.save(db, replace(incident, evidence=evidence, history=tuple(history)))


def _breaks_began(db: Connection, wrapper: Wrapper) -> list[datetime]:
    return [
        state.broken_since for state in scraper_states.troubled_parts(db, wrapper.name).values() if state.broken_since
    ]
