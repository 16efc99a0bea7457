"""Checks a wrapper on a page that is not watched, with no home: for a scraper's own tests."""

from pathlib import Path

from analysis.errors import DomdriftError
from analysis.outages import failed_fetch
from analysis.sample import Sample
from analysis.wrappers.definition import Wrapper
from analysis.wrappers.judging import FieldState, States, judge_fields, taught
from analysis.wrappers.mending import mend
from analysis.wrappers.reading import read_fields
from monitor.clock import Clock
from monitor.reading import is_file, read_page_file
from monitor.settings import FetchSettings
from monitor.watchlist import draft_page


def sample_at(reference: str, clock: Clock, settings: FetchSettings | None = None) -> Sample:
    """A file or a URL."""
    from monitor.fetching.fetcher import Fetcher
    from monitor.fetching.messages import Request

    if is_file(reference) or ("://" not in reference and reference.endswith((".html", ".htm"))):
        return Sample(read_page_file(Path(reference)))
    page = draft_page(reference)
    fetched = Fetcher(settings or FetchSettings(), clock).fetch(Request.for_page(page))
    last = fetched.attempts[-1]
    sample = Sample(
        fetched.answer.body if fetched.answer else None,
        0,
        last.headers.get("content-type"),
        last.status,
        last.error,
        last.headers,
    )
    if failure := failed_fetch(sample):
        raise DomdriftError(f"{page.url} could not be checked: {failure}. Try again later.")
    return sample


def check_alone(wrapper: Wrapper, sample: Sample, baseline: Sample | None) -> States:
    """With a `baseline` on which it worked, silent failures are caught too, and repairs are offered."""
    states = {field.path: FieldState(wrapper.key_of(field)) for field in wrapper.walk()}
    if baseline:
        states = {path: taught(states[path], reading, 0) for path, reading in read_fields(wrapper, baseline).items()}
    judged = judge_fields(
        wrapper,
        states,
        read_fields(wrapper, sample),
        1,
        lambda field, state: (
            mend(wrapper, field.path, baseline, sample, {}, volatile=False)
            if baseline and state.worked_id == 0
            else None
        ),
    )
    return {(wrapper.name, path): state for path, state in judged.items()}
