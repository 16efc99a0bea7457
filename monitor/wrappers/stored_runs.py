"""Reads recordings back from the store, and makes them from captures."""

from dataclasses import replace

from analysis.items.output import ScraperRequest
from analysis.items.recording import Answer, Recording, page_answer
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, input_of
from monitor.scrapers.live_answers import new_recording
from monitor.scrapers.scraper import Scraper
from snapshots.tables import captures, scraper_runs
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page


def stored_recording(home: Home, run_id: int | None) -> Recording | None:
    """Return None if the run or one of its captures is gone, or a body is damaged."""
    with home.store.read() as db:
        recording = scraper_runs.recording_of(db, run_id, lambda _: b"") if run_id else None

    def whole(answer: Answer) -> Answer:
        if answer.capture_id is None:
            return answer
        capture = capture_with_id(home.store, answer.capture_id)
        if not capture or not (page_input := input_of(home, capture)):
            raise FileNotFoundError
        return replace(answer, body=page_input.body or b"")

    try:
        return recording.with_answers(whole) if recording else None
    except FileNotFoundError:
        return None


def answer_of(home: Home, page: Page, capture: Capture) -> Answer | None:
    """Return the capture as the answer to its page's request, or None if its body cannot be read."""
    if (page_input := input_of(home, capture)) is None or page_input.body is None:
        return None
    request = ScraperRequest(page.url, page.options.method, page.options.body)
    answer = page_answer(
        request, page_input.body, capture.content_type, 200 if capture.status == 304 else capture.status or 200
    )
    return replace(answer, url=capture.attempts[-1].url if capture.attempts else None, capture_id=capture.id)


def recording_of_capture(home: Home, scraper: Scraper, page: Page, capture: Capture) -> Recording | None:
    """Return the beginning of a run in which the scraper is given that capture, at its time."""
    answer = answer_of(home, page, capture)
    return replace(new_recording(scraper, capture.captured_at), page=answer) if answer else None


def readable_captures(home: Home, page: Page, most: int, before: Capture | None = None) -> list[Capture]:
    """Return the newest analysed captures that a scraper is given, the newest first."""
    with home.store.read() as db:
        return captures.latest_readable(db, page.id, most, before.position if before else None)
