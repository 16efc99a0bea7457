"""Short ways to fill a store."""

from datetime import timedelta

from snapshots.tables import captures, pages
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page
from tests.conftest import START


def day(number):
    return START + timedelta(days=number)


def add_page(db, name="page", **fields):
    return pages.add(db, Page(name, f"https://page.test/{name}", "page.test", **fields), START)


def add_capture(db, page_id, number, body=b"<p>", source="imported", **fields):
    return captures.add(db, Capture(page_id, day(number), source, "folder", **fields), body)


def body_of(db, capture_id):
    return captures.page_input(db, captures.with_id(db, capture_id)).body


def versions(random, count):
    """Bodies that do not compress, each a small edit of the one before."""
    body = random.randbytes(3000)
    for _ in range(count):
        at = random.randrange(len(body))
        body = body[:at] + random.randbytes(20) + body[at + random.randrange(20) :]
        yield body
