from random import Random

import pytest

from monitor.pipeline.analyser import analyse_page
from snapshots.tables import pages
from snapshots.tables.pages import Page
from tests.conftest import START
from tests.snapshots.records import add_capture


def html(text, title="A page"):
    return f"<!doctype html><meta charset=utf-8><title>{title}</title><nav>Menu</nav><main><p>{text}</main>"


def prose(seed, topic="w", length=200):
    return " ".join(
        f"{topic}{letters}" for letters in map("".join, zip(*[iter(_letters(seed, length))] * 2, strict=True))
    )


def _letters(seed, length):
    return Random(seed).choices("abcdefgh", k=2 * length)


@pytest.fixture
def serve(home):
    """Gives a page of the home its capture of a day, and has it analysed."""

    def capture(name, markup, day=0, **fields):
        with home.store.write() as db:
            if not pages.named(db, name):
                pages.add(db, Page(name, f"https://{name}.test/", f"{name}.test"), START)
            page = pages.named(db, name)
            add_capture(db, page.id, day, markup.encode(), **fields)
        analyse_page(home, page)
        return page

    return capture
