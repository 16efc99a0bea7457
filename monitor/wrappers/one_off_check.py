"""Checks a wrapper on a page that is not watched, with no home: for a scraper's own tests."""

from pathlib import Path

from analysis.base.errors import DomdriftError
from analysis.base.page_input import PageInput
from analysis.detection.fetch_failures import failed_fetch
from analysis.selector_files.definition import Wrapper
from analysis.selector_files.extractor import read_fields
from analysis.selector_files.field_checks import FieldState, States, judge_fields, updated_state
from analysis.selector_files.field_repair import repair_field
from monitor.base.clock import Clock
from monitor.base.page_files import is_file, read_page_file
from monitor.config.settings import FetchSettings
from monitor.pages.watchlist import draft_page


def input_at(reference: str, clock: Clock, settings: FetchSettings | None = None) -> PageInput:
    """A file or a URL."""
    from monitor.fetch.fetcher import Fetcher
    from monitor.fetch.http_messages import Request

    if is_file(reference) or ("://" not in reference and reference.endswith((".html", ".htm", ".json", ".xml"))):
        return PageInput(read_page_file(Path(reference)))
    page = draft_page(reference)
    fetched = Fetcher(settings or FetchSettings(), clock).fetch(Request.for_page(page))
    last = fetched.attempts[-1]
    page_input = PageInput(
        fetched.response.body if fetched.response else None,
        0,
        last.headers.get("content-type"),
        last.status,
        last.error,
        last.headers,
    )
    if failure := failed_fetch(page_input):
        raise DomdriftError(f"{page.url} could not be checked: {failure.reason}. Try again later.")
    return page_input


def check_alone(wrapper: Wrapper, page_input: PageInput, baseline: PageInput | None) -> States:
    """With a `baseline` on which it worked, silent failures are caught too, and repairs are offered."""
    states = {field.path: FieldState(wrapper.key_of(field)) for field in wrapper.walk()}
    if baseline:
        earlier = read_fields(wrapper, baseline)
        states = {one.path: updated_state(one, states[one.path], earlier[one.path], 0) for one in wrapper.walk()}
    judged = judge_fields(
        wrapper,
        states,
        read_fields(wrapper, page_input),
        1,
        lambda field, state: (
            repair_field(wrapper, field.path, baseline, page_input, {}, volatile=False)
            if baseline and state.worked_id == 0
            else None
        ),
    )
    return {(wrapper.name, path): state for path, state in judged.items()}
