"""What a user is choosing a selector for, what they have pointed at, and the selectors that come of it."""

from typing import cast

from flask import g
from werkzeug.datastructures import MultiDict

from analysis.base.errors import InputError
from analysis.extraction.engines import EngineName
from analysis.viewing.choices import Choice, Pointer
from analysis.viewing.highlights import is_html
from monitor.fixes.pointing import BrokenLine, ScraperMending
from monitor.pages.lookup import capture_with_id
from monitor.web.data.capture_preview import viewable
from monitor.web.data.field_choices import choices_for, page_fields
from monitor.web.data.previews import ENGINES, SelectorPreview, try_selector
from monitor.web.data.remedies import remedies_for
from monitor.web.request_params import current_home, wrapper_named
from monitor.workers.process_pool import LimitError
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

_LONGEST_TEXT = 5_000


class Picker:
    """Its state travels in the request: a `field`, or a `scraper` with a `line`."""

    def __init__(self, page: Page, capture: Capture, given: "MultiDict[str, str]") -> None:
        self.page, self.capture = page, capture
        self.fields = page_fields(current_home(), page)
        self.field, self.scraper = given.get("field", ""), given.get("scraper", "")
        self.incident = given.get("incident", type=int)
        self.engine = cast(EngineName, given["engine"] if given.get("engine") in ENGINES else "parsel")
        texts = (given.get(name, "").strip()[:_LONGEST_TEXT] for name in ("text", "selector"))
        self.pointer = Pointer(given.get("element", type=int), *texts)
        self.lines: list[BrokenLine] = []
        self.line: BrokenLine | None = None
        self.choices: list[Choice] = []
        self.preview: SelectorPreview | None = None
        self.error: str | None = None
        self.is_html = False
        try:
            if capture.body_id:
                self._look(given.get("line", type=int))
        except (InputError, LimitError) as refusal:
            self.error = str(refusal)

    @property
    def has_pointed(self) -> bool:
        return self.pointer != Pointer()

    @property
    def state(self) -> list[tuple[str, object]]:
        """All but the field or line, and what was pointed at."""
        pairs: list[tuple[str, object]] = [("scraper", self.scraper), ("incident", self.incident)]
        return [pair for pair in pairs if pair[1]]

    def _look(self, line: int | None) -> None:
        home = current_home()
        page_input = viewable(home, self.page, self.capture)
        self.is_html = is_html(page_input)
        if self.scraper:
            if not g.csrf:
                raise InputError("Sign in to choose a selector for a scraper, as that runs it.")
            mending = ScraperMending(home, wrapper_named(self.scraper))
            self.lines = mending.lines
            if not self.lines:
                raise InputError("No line of it can be mended with a selector. Its failing case has the rest.")
            self.line = next((broken for broken in self.lines if broken.query_id == line), self.lines[0])
            self.choices = mending.choices(page_input, self.pointer, self.line.query_id) if self.has_pointed else []
        elif self.has_pointed:
            self.choices = choices_for(home, self.page, page_input, self.pointer, self.field, self.engine)
            if self.pointer.selector and not self.field:
                self.preview = try_selector(home.limits, page_input, self.pointer.selector, self.engine)


def newer_capture(capture: Capture, given: "MultiDict[str, str]") -> Capture | None:
    """Return the capture on which the scraper is broken now, if one is named and that capture has another body."""
    if not given.get("scraper"):
        return None
    remedies = remedies_for(current_home(), wrapper_named(given["scraper"]))
    present = capture_with_id(current_home().store, remedies.capture_id) if remedies else None
    if present is None or present.id == capture.id or present.has_body_of(capture):
        return None
    return present
