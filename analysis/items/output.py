"""What a scraper gave in one run."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from analysis.items.field_readings import FieldReading
from analysis.items.item_profile import ItemProfile, profile_items
from analysis.items.page_survey import PageSurvey
from analysis.items.trace import Place, Trace

Item = dict[str, Any]  # A JSON object.


class FailureKind(StrEnum):
    """The values are stored."""

    EXCEPTION = "exception"  # It raised one, or its program ended with an error.
    LIMIT = "limit"  # It took too much time or memory, or gave too much.
    OUTPUT = "output"  # What it gave is not items.
    CONNECTION = "connection"  # It tried to make a connection that is not allowed.
    WRITE = "write"  # It tried to write to a real file that is not among those that it may.
    METHOD = "method"  # It tried to send a request that its wrapper does not allow.
    FETCH = "fetch"  # One of domdrift's limits or address rules stopped a request.
    BUDGET = "budget"  # It had used up its requests before it gave an item.
    UNCAPTURED = "uncaptured"  # It was run on a recording, and asked for something that is not in it.
    SETUP = "setup"  # It does not import or start, or its interpreter or source is gone.

    @property
    def is_ours(self) -> bool:
        """Whether it comes of how domdrift runs the scraper, and so says nothing about the site."""
        return self not in (FailureKind.EXCEPTION, FailureKind.LIMIT, FailureKind.OUTPUT)


@dataclass(frozen=True)
class Failure:
    kind: FailureKind
    message: str  # One line, such as "AttributeError: 'NoneType' object has no attribute 'text'".
    place: Place | None = None  # The innermost frame in the source folder.

    @property
    def text(self) -> str:
        return f"{self.message}, at {self.place}" if self.place else self.message


@dataclass(frozen=True)
class ScraperRequest:
    """A request that a spider yielded, or that a function made for itself."""

    url: str
    method: str = "GET"
    body: str | None = None
    callback: str | None = None  # A spider's, by name.

    @property
    def sent(self) -> tuple[str, str, str | None]:
        """Requests that differ only in their callback are for the same page."""
        return self.url.partition("#")[0], self.method, self.body


class SiteError(NamedTuple):
    text: str  # Such as "HTTP 403 Forbidden for https://shop.example/tea".
    kind: str  # The same for the same status on URLs of the same shape.


@dataclass(frozen=True)
class Step:
    """What came of one of a spider's requests. The run of a function or a command is a single step."""

    request: ScraperRequest
    output: "ScraperOutput"
    visit: int | None = None  # Its number among the recording's visits. None if nothing was sent.
    is_start: bool = False
    is_reached: bool = True  # An answer came to its callback.
    site_error: SiteError | None = None
    dropped: str | None = None  # Why Scrapy let it go, such as "Forbidden by robots.txt".


@dataclass(frozen=True)
class ScraperOutput:
    items: list[Item] = field(default_factory=list)  # With a failure, those that came before it.
    requests: list[ScraperRequest] = field(default_factory=list)  # All that a spider's callbacks gave, sent or not.
    failure: Failure | None = None  # What ended it. A crawl goes on after an error in one of its steps.
    trace: Trace | None = None  # If one was asked for, and the scraper is in Python.
    steps: list[Step] = field(default_factory=list)
    refusal: Failure | None = None  # The first thing that domdrift would not do for it.
    is_partial: bool = False  # It was answered from a recording or from pushes, which lack a page that it needs.
    start_requests: int = 0  # How many a spider gave, sent or not.
    survey: PageSurvey | None = None  # Where its values stand in the page, if that was looked into.
    # A file of selectors gives a list for each of its outermost fields, and a reading for each field, by its path.
    lists: dict[str, "ScraperOutput"] = field(default_factory=dict)
    readings: dict[str, FieldReading] = field(default_factory=dict)

    @cached_property
    def profile(self) -> ItemProfile:
        callbacks = [request.callback for request in self.requests if request.callback]
        # A selector knows the rows in which it found nothing. An item with no value from code is only noise.
        return profile_items(self.items, callbacks, counts_blanks=bool(self.readings) and not self.lists)

    @property
    def has_items(self) -> bool:
        """Whether any item has a value. A file of selectors gives no other, so its items need not be measured."""
        return bool(self.items if self.lists else self.profile.items)

    @property
    def is_uncaptured(self) -> bool:
        """Then it says nothing about the scraper."""
        return self.failure is not None and self.failure.kind is FailureKind.UNCAPTURED
