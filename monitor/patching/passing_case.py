"""A passing case: a few pages that a scraper reads well, and its items, small enough to commit beside its source."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from analysis.base.errors import InputError
from analysis.items.output import ScraperOutput
from analysis.items.recording import Recording
from monitor.patching.case_folder import CaseWriter, read_description, read_replay
from monitor.patching.failing_case import landmark_of
from monitor.patching.unsteady_fields import unsteady_fields
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.run_log import Result
from monitor.scrapers.scraper import Scraper

ITEMS_FILE = "items.json"


def write_passing_case(
    folder: Path, scraper: Scraper, recording: Recording, run: Callable[[Scraper, Replay], Result]
) -> None:
    replay = Replay(_shortened(recording) if scraper.has_callbacks else recording)
    first = run(scraper, replay)
    if first.output.failure or not first.output.items:
        raise InputError(f"{scraper.target} gives no items from its last good recording. Run `domdrift check` first.")
    writer = CaseWriter(folder, first.hidden, compressed=True)
    stored = writer.stored_replay("page", replay)
    # From the pages as they were written, in which credentials are hidden.
    replay = read_replay(folder, stored)[0]
    one, other = (run(scraper, replay).output for _ in range(2))
    unsteady = sorted(unsteady_fields(one.items, other.items, recording.at))
    writer.write_description(
        scraper, landmark_of(scraper), {"new": stored, "unsteady": unsteady, "requests": len(one.requests)}
    )
    writer.write_json(ITEMS_FILE, one.items)


def update_passing_case(folder: Path, output: ScraperOutput, writer: CaseWriter) -> None:
    writer.write_json("case.json", read_description(folder) | {"requests": len(output.requests)})
    writer.write_json(ITEMS_FILE, output.items)


def _shortened(recording: Recording) -> Recording:
    """Return the crawl up to where each callback has first given items, or else requests."""
    firsts: dict[tuple[str | None, bool], int] = {}
    for number, visit in enumerate(recording.visits):
        if visit.items or visit.requests:
            firsts.setdefault((visit.request.callback, bool(visit.items)), number)
    last = max(firsts.values(), default=len(recording.visits))
    later = (visit.answers[0] for visit in recording.visits[last + 1 :] if visit.request.callback)
    end = next(later, len(recording.answers))
    visits = tuple(visit for visit in recording.visits if visit.answers[-1] < end)
    return replace(recording, answers=recording.answers[:end], visits=visits)
