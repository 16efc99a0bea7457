"""Reads recordings back from the store, and makes them from captures."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from analysis.base.verdicts import Verdict
from analysis.items.output import ScraperRequest
from analysis.items.recording import Answer, Recording, page_answer
from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, input_of, page_with_id
from monitor.scrapers.live_answers import new_recording
from monitor.scrapers.scraper import Scraper
from snapshots.tables import captures, scraper_runs, series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

_EARLIER_CAPTURES = 30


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


@dataclass(frozen=True)
class StoredPast:
    """What the store has of the days before one run on a page that a wrapper is given."""

    home: Home
    state: ScraperState  # Before that run, or after it.
    recording: Recording

    def pages(self) -> Iterator[Answer]:
        capture = self._capture
        page = page_with_id(self.home.store, capture.page_id) if capture else None
        if capture is None or page is None:
            return
        worked = stored_recording(self.home, self.state.worked_run_id)
        seen: set[bytes] = set()
        earlier, since = readable_captures(self.home, page, _EARLIER_CAPTURES, capture), self.state.broken_since
        earlier.sort(key=lambda old: bool(since and old.captured_at >= since))
        for answer in chain([worked and worked.page], (answer_of(self.home, page, old) for old in earlier)):
            if answer and answer.body not in seen:
                seen.add(answer.body)
                yield answer

    def is_suspect(self, path: str) -> bool:
        with self.home.store.read() as db:
            row = series.row_of(db, self._capture.id) if self._capture else None
        return path in self.state.broken_fields or bool(row and row["verdict"] == Verdict.MAJOR)

    @cached_property
    def _capture(self) -> Capture | None:
        return capture_with_id(self.home.store, self.recording.page.capture_id if self.recording.page else None)
