"""All that it takes to repeat a scraper's run: its time, its arguments, and each request with its answer."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from analysis.items.output import ScraperRequest


@dataclass(frozen=True)
class Answer:
    """What came back for one request. Credentials in it are hidden."""

    request: ScraperRequest
    status: int | None = None
    headers: tuple[tuple[str, str], ...] = ()
    body: bytes = b""  # Decompressed.
    error: str | None = None  # Why there was no response.
    url: str | None = None  # Where it came from, if redirects were followed that are not recorded.
    capture_id: int | None = None  # The capture that keeps its body.

    def header(self, name: str) -> str | None:
        return next((value for known, value in self.headers if known.lower() == name), None)


@dataclass(frozen=True)
class Visit:
    """A page that a run read: one request, with its redirects and retries."""

    request: ScraperRequest
    answers: tuple[int, ...]  # Their places in the recording. The last has the page.
    is_start: bool = False
    is_private: bool = False  # It was asked for with a cookie, a credential or a body.
    # What a spider made of it.
    items: int = 0
    values: int = 0  # In all those items together.
    requests: dict[str, int] = field(default_factory=dict)  # By callback.
    has_failed: bool = False


@dataclass(frozen=True)
class Recording:
    at: datetime
    zone: str | None = None  # The time zone that the scraper saw.
    answers: tuple[Answer, ...] = ()
    visits: tuple[Visit, ...] = ()
    page: Answer | None = None  # For a scraper that is given a page.
    url: str | None = None  # For a function that is given a URL to fetch.
    arguments: dict[str, str] = field(default_factory=dict)  # A spider's.
    entry: ScraperRequest | None = None  # A spider begins with this, in the place of its start requests.

    def with_answers(self, change: Callable[[Answer], Answer]) -> "Recording":
        """Return it with each answer changed, and the page that was given too."""
        return replace(self, answers=tuple(map(change, self.answers)), page=change(self.page) if self.page else None)

    def page_of(self, visit: int | None) -> Answer | None:
        """Return the page that was given, or else that of the visit, which by default is the last."""
        if self.page or not self.visits:
            return self.page
        return self.answers[self.visits[-1 if visit is None else visit].answers[-1]]


def page_answer(request: ScraperRequest, body: bytes, content_type: str | None, status: int = 200) -> Answer:
    """Return a saved page as the answer to that request."""
    return Answer(request, status, (("Content-Type", content_type),) if content_type else (), body)


def recording_of_pages(at: datetime, pages: list[Answer]) -> Recording:
    """Return a recording in which each page answers whatever asks for its URL."""
    visits = (Visit(page.request, (number,)) for number, page in enumerate(pages))
    return Recording(at, answers=tuple(pages), visits=tuple(visits))
