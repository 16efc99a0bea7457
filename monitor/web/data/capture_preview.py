"""Captures as the dashboard shows them, with what to outline. All parsing is done in the worker."""

from contextlib import suppress

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.formats.registry import refuse_if_too_large
from analysis.viewing.highlights import Highlights, edit_highlights, field_highlights
from analysis.viewing.sanitised_page import sanitised
from monitor.history.captures import shown_sample
from monitor.home import Home
from monitor.web.data.field_choices import selectors_on
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.tables import stylesheets
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page


def viewable(home: Home, page: Page, capture: Capture) -> PageInput:
    page_input = shown_sample(home, page, capture)
    refuse_if_too_large(page_input, AnalysisOptions(max_nodes=home.settings.analysis.max_nodes))
    return page_input


def capture_view(home: Home, page: Page, capture: Capture, *, styled: bool) -> str:
    with home.store.read() as db:
        sheets = stylesheets.for_capture(db, capture) if styled else None
    return run_in_sandbox(home.limits, "timeout", sanitised, viewable(home, page, capture), sheets)


def outlines(home: Home, page: Page, old: Capture, new: Capture) -> list[dict[str, Highlights]]:
    """Return for each of the two its `edits` and its `fields`. What takes too long is left out."""
    inputs = [viewable(home, page, capture) for capture in (old, new)]
    outlined: list[dict[str, Highlights]] = [{"edits": {}, "fields": {}} for _ in inputs]
    with suppress(LimitError):
        edits = run_in_sandbox(home.limits, "timeout", edit_highlights, *inputs, home.analysis_options(page))
        outlined = [{"edits": own, "fields": {}} for own in edits]
        for own, page_input in zip(outlined, inputs, strict=True) if (attached := selectors_on(home, page)) else ():
            own["fields"] = run_in_sandbox(home.limits, "selector_timeout", field_highlights, attached, page_input)
    return outlined
