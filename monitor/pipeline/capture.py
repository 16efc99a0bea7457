"""Fetches a page, and stores what came before anything looks at it."""

from dataclasses import replace
from datetime import datetime
from http import HTTPStatus
from urllib.parse import unquote, unquote_plus

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.base.verdicts import Verdict
from monitor.base.secrets import conceal, expand
from monitor.fetch.fetcher import Fetched, Fetcher
from monitor.fetch.sessions import session_of
from monitor.home import Home
from monitor.pages.clock_steps import time_in_order
from monitor.pages.due_times import plan_next_check
from snapshots.db.store import Connection
from snapshots.tables import bodies, captures, series
from snapshots.tables.captures import Attempt, Capture
from snapshots.tables.pages import Page

_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_CHECKS_WITH_VALIDATORS = 6
# Content security policies run to kilobytes, and would outweigh a day's delta.
_LONGEST_HEADER_KEPT = 400


def fetch_capture(home: Home, fetcher: Fetcher, page: Page, held: Capture | None) -> tuple[Capture, bytes | None]:
    """Return what the site did, and its body. A fault of ours, such as a variable that is not set, is raised."""
    with session_of(home, page) as request:
        fetched = fetcher.fetch(replace(request, validators=_validators(held)))
    return _capture_of(page, fetched, held, home.clock.now())


def store_capture(db: Connection, home: Home, page: Page, capture: Capture, body: bytes | None) -> Capture | None:
    """Store the capture, and plan the page's next check. The caller has locked the page."""
    plan_next_check(db, home.settings.schedule, home.clock, page)
    if (in_order := time_in_order(db, page.id, now := home.clock.now())) != now or capture.captured_at > now:
        capture = replace(capture, captured_at=in_order)
    return captures.with_id(db, captures.add(db, capture, body))


def held_capture(db: Connection, page: Page) -> Capture | None:
    """Return the capture that a 304 would refer to."""
    held = captures.latest(db, page.id, with_body=True)
    if held is None or held.request_key != page.request_key or held.status not in (200, 304):
        return None
    if held.body_id is None or not any(name in held.headers for name in _CONDITIONS):
        return None
    # A broken answer can carry the page's validators, and some servers answer 304 whatever has changed.
    recent = series.recent_statuses(db, page.id, _CHECKS_WITH_VALIDATORS)
    if recent[0][1] == Verdict.OUTAGE or [status for status, _ in recent] == [304] * _CHECKS_WITH_VALIDATORS:
        return None
    return None if bodies.damage(db, held.body_id) else held


def _validators(held: Capture | None) -> tuple[str, dict[str, str]] | None:
    if held is None:
        return None
    try:
        url = expand(held.attempts[-1].url)
    except InputError:
        return None
    # A header that was cut short when it was stored is no longer the validator.
    known = {name: value for name, value in held.headers.items() if not value.endswith("…")}
    return url, {condition: known[name] for name, condition in _CONDITIONS.items() if name in known}


def _capture_of(page: Page, fetched: Fetched, held: Capture | None, now: datetime) -> tuple[Capture, bytes | None]:
    *earlier, last = (_as_stored(attempt, page) for attempt in fetched.attempts)
    capture = Capture(
        page_id=page.id,
        captured_at=now,
        source="fetched",
        transport="browser" if page.options.browser else "http",
        request_key=page.request_key,
        status=last.status,
        content_type=last.headers.get("content-type"),
        error=last.error,
        attempts=(*earlier, last),
    )
    if last.status != HTTPStatus.NOT_MODIFIED:
        return capture, fetched.response.body if fetched.response else None
    if held is None or not (fetched.response and fetched.response.conditional):
        return replace(capture, error="the server answered 304 Not Modified, which was not asked for"), None
    # A 304 need not repeat the validators, which stay good.
    kept = {name: held.headers[name] for name in _CONDITIONS if name in held.headers}
    attempts = (*earlier, replace(last, headers=kept | last.headers))
    return replace(capture, body_id=held.body_id, content_type=held.content_type, attempts=attempts), None


def _as_stored(attempt: Attempt, page: Page) -> Attempt:
    template = page.request_text
    # Concealed before it is cut, or the start of a secret would stay.
    headers = {
        name: one_line(_concealed(value, template), _LONGEST_HEADER_KEPT) for name, value in attempt.headers.items()
    }
    error = attempt.error and _concealed(attempt.error, template)
    return replace(attempt, url=_concealed(attempt.url, template), headers=headers, error=error)


def _concealed(text: str, template: str) -> str:
    """Libraries and servers each percent-encode a secret in their own way, so it is looked for decoded as well."""
    text = conceal(text, template)
    for decode in (unquote, unquote_plus):
        if (hidden := conceal(plain := decode(text), template)) != plain:
            text = one_line(hidden)
    return text
