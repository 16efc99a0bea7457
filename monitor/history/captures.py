"""Reads captures: their records, their bodies and their number."""

from collections.abc import Iterable
from typing import Any

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.base.times import format_time
from monitor.base.page_secrets import without_secrets
from monitor.home import Home
from monitor.pages.lookup import input_of
from snapshots.db.store import Store
from snapshots.tables import bodies, captures, series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page


def capture_record(store: Store, capture: Capture) -> dict[str, Any]:
    with store.read() as db:
        row = series.row_of(db, capture.id) or {}
        previous = series.good_ids(db, capture.page_id, 1, before=capture.position)
    own = ("id", "page_id", "captured_at", "source", "transport", "status", "content_type", "error")
    return {
        **{name: getattr(capture, name) for name in own},
        **{name: row.get(name) for name in ("verdict", "reason")},
        "has_body": capture.body_id is not None,
        "previous_id": previous[0] if previous else None,
    }


def count_captures(store: Store, chosen: Iterable[Page]) -> int:
    with store.read() as db:
        return sum(captures.count(db, page.id) for page in chosen)


def capture_sample(store: Store, capture: Capture) -> PageInput:
    """That of a failed fetch has no body."""
    with store.read() as db:
        return captures.page_input(db, capture)


def capture_body(store: Store, capture: Capture) -> bytes:
    with store.read() as db:
        if capture.body_id is None:
            earlier = captures.latest(db, capture.page_id, capture.captured_at, with_body=True)
            cure = f" The last one with a body is --at {earlier.id}." if earlier else ""
            raise InputError(f"The capture of {format_time(capture.captured_at)} has no body: {capture.error}.{cure}")
        return bodies.read(db, capture.body_id)


def readable_sample(home: Home, capture: Capture) -> PageInput:
    """Return a capture with its exact body, or raise InputError."""
    if capture.body_id is None:
        raise InputError(f"Capture {capture.id} has no body: {capture.error or 'nothing came'}. Choose another.")
    if (page_input := input_of(home, capture)) is None:
        raise InputError(f"The body of capture {capture.id} is damaged. `domdrift verify` says more.")
    return page_input


def shown_sample(home: Home, page: Page, capture: Capture) -> PageInput:
    """Return a capture without the secrets of its request, or raise InputError."""
    return without_secrets(readable_sample(home, capture), page)
