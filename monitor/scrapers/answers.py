"""Whatever stands between a run and its site: it chooses a spider's next request, and answers each that is sent."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from analysis.items.output import ScraperRequest, Step
from analysis.items.recording import Answer, Recording


class Offer(NamedTuple):
    """A request that a spider has given, and that has not been sent."""

    number: int
    request: ScraperRequest
    depth: int  # 0 for a start request.


@dataclass(frozen=True)
class SentRequest:
    """A request as the scraper made it, with its credentials. It is never stored."""

    url: str
    method: str
    headers: list[tuple[str, str]]
    body: bytes | None
    proxy: str | None = None
    pause: float = 0  # The seconds that the scraper wants between its requests.
    browser: bool = False
    is_start: bool = False  # It comes from the scraper's own code, and not from a page.
    is_scrapys: bool = False  # It came through Scrapy's engine, and not through a library such as requests.
    is_aside: bool = False  # It is not the request that was chosen, as one for robots.txt is not.


class Answers(Protocol):
    """For one run."""

    recording: Recording  # Its time, and what the scraper is given.
    is_live: bool

    def choose(self, offers: list[Offer], steps: list[Step]) -> Offer | None:
        """Return the request to send next, or None to end the crawl."""

    def answer(self, sent: SentRequest, hidden: ScraperRequest) -> Answer | None:
        """Return None if a recording has no answer, or if a live scraper is to fetch for itself."""

    def lacks(self, offers: list[Offer], steps: list[Step]) -> bool:
        """Tell whether a crawl that has ended would have gone on to another callback, had its pages been there."""
