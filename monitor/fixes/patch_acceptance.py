"""Applies the patch that is on offer for a scraper. It writes what was shown, or nothing."""

from dataclasses import replace
from datetime import datetime

from analysis.base.errors import InputError
from analysis.items.findings import Findings, Offer
from analysis.patches.edit_check import only_traced_queries_differ
from analysis.patches.patch import Patch, patched
from analysis.patches.python_source import Span
from analysis.patches.query_spans import query_spans, spans_on_lines
from monitor.base.whole_files import write_whole
from monitor.home import Home
from monitor.patching.trials import read_sources, trials_of
from monitor.pipeline.scraper_work import bring_up_to_date
from monitor.scrapers.source_folder import look_at
from monitor.wrappers.projects import RegisteredScraper, all_scrapers
from monitor.wrappers.scraper_status import present_status
from monitor.wrappers.trial_pages import trial_pages
from reports.messages.scraper_text import shown_patch
from snapshots.db.store import Connection
from snapshots.tables import incidents, scraper_states, scrapers
from snapshots.tables.incidents import Incident, Step

# The action of the step in an incident's history whose note is the patch that was written.
PATCHED = "patched"


def offered_patch(chosen: list[RegisteredScraper], patch_id: str | None) -> tuple[RegisteredScraper, Offer]:
    """Of one scraper, or of the only one in a project that has a patch."""
    offers = [(found, offer) for found in chosen if (offer := found.row.offer) and offer.findings.diff]
    name = chosen[0].name if len(chosen) == 1 else chosen[0].project.name
    if not offers:
        raise InputError(f"No patch is on offer. `domdrift wrapper check {name}` shows how it stands.")
    if not (offers := [(found, offer) for found, offer in offers if patch_id in (None, offer.findings.patch_id)]):
        raise InputError(f"Another patch is on offer now, so nothing was changed. See `domdrift wrapper check {name}`.")
    if len({offer.findings.diff for _, offer in offers}) > 1:
        raise InputError(f"Several spiders have a patch. Name one: {', '.join(found.name for found, _ in offers)}.")
    return offers[0]


def patched_files(found: RegisteredScraper, offer: Offer) -> dict[str, bytes]:
    """Return the new text of each file in the patch. Raise InputError if one has changed since the patch was made."""
    sources = read_sources(look_at(found.scraper), ".py")
    files = patched(Patch(offer.findings.diff or "", offer.digests or {}), sources)
    return {file: text or b"" for file, text in files.items()}


def is_outdated(found: RegisteredScraper, offer: Offer) -> bool:
    """Tell whether one of the patch's files has changed since the patch was made."""
    try:
        patched_files(found, offer)
    except InputError:
        return True
    return False


def apply_patch(home: Home, found: RegisteredScraper, files: dict[str, bytes]) -> list[RegisteredScraper]:
    """Write the files if they pass the guard. Then run and return the scrapers that were broken in that source."""
    if not _passes_guard(home, found, files):
        raise InputError("The stored patch changes more than queries, so it was not applied. Check the wrapper again.")
    try:
        write_whole({found.scraper.source / file: text for file, text in files.items()})
    except OSError as error:
        raise InputError(f"The source cannot be written: {error.strerror}. Apply the patch with `git apply`.") from None
    broken = [one for one in all_scrapers(home) if one.scraper.source == found.scraper.source and one.row.offer]
    with home.store.write() as db:
        for one in broken:
            if (row := scrapers.lock(db, one.name)) and row.offer and not row.offer.findings.works_on_old_page:
                scrapers.save_scraper(db, replace(row, patched_at=min(_breaks_began(db, one), default=row.patched_at)))
        before = [incidents.with_id(db, one.row.incident_id or 0) for one in broken]
    written_at = home.clock.now()
    bring_up_to_date(home, broken)
    for one, incident in zip(broken, before, strict=True):
        if incident and found.row.offer:
            _note_patch(home, one, incident, found.row.offer.findings, written_at)
    return broken


def _note_patch(home: Home, found: RegisteredScraper, before: Incident, written: Findings, at: datetime) -> None:
    """Put the patch in the incident's history, if it was this scraper's patch or has mended it."""
    offered = found.row.offer.findings if found.row.offer else Findings()
    with home.store.write() as db:
        incident = incidents.with_id(db, before.id, lock=True)
        if incident is None or (incident.ongoing and offered.diff != written.diff):
            return
        history = list(incident.history)
        history.insert(len(before.history), Step(at, PATCHED, shown_patch(written.diff or "")))
        evidence = incident.evidence
        if not incident.ongoing:
            if offered.diff != written.diff:
                offered = replace(offered, diff=written.diff, items_patched=[], confidence=None, works_on_old_page=None)
            evidence = replace(evidence, findings=offered)
        incidents.save(db, replace(incident, evidence=evidence, history=tuple(history)))


def _breaks_began(db: Connection, found: RegisteredScraper) -> list[datetime]:
    return [state.broken_since for state in scraper_states.of_scraper(db, found.name).values() if state.broken_since]


def _passes_guard(home: Home, found: RegisteredScraper, files: dict[str, bytes]) -> bool:
    """Tell whether only queries change that the scraper makes on the last good captures of its broken pages.

    If none of those can be traced any more, the lines that the offer names stand in for the trace.
    """
    status = present_status(home, found)
    spans: set[Span] = set()
    with trials_of(found.scraper, home.limits) as trials:
        pages = (page for part in status.broken for page in trial_pages(home, status, part)) if status else ()
        for page in pages:
            trace = trials.run({}, page.last_good, trace=True).trace if page.last_good else None
            if trace:
                spans |= query_spans(trace.queries, trials.sources)
            if only_traced_queries_differ(trials.sources, files, spans):
                return True
    if not spans and found.row.offer:
        spans = spans_on_lines([line.place for line in found.row.offer.findings.lines], trials.sources)
    return only_traced_queries_differ(trials.sources, files, spans)
