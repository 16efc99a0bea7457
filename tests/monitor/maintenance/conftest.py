import sqlite3
from contextlib import closing

import pytest

from monitor.home import DATABASE_FILE, SETTINGS_FILE, Home
from snapshots.tables import bodies, pages
from tests.analysis import shop
from tests.snapshots.records import add_capture, add_page

PAGE_BYTES = 4096


@pytest.fixture
def on_both(request, home):
    """A home on the database that the test's parameter names, for the command line too."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        (home.path / SETTINGS_FILE).write_text(f'[store]\nurl = "{url}"\n')
    with Home(home.path, home.clock) as opened:
        yield opened


both_databases = pytest.mark.parametrize("on_both", ["sqlite", "postgresql"], indirect=True)


def priced(price, tail=""):
    return (shop.page(shop.INTRO + shop.products(3, price)) + tail).encode()


def fill(home, history, name="shop", start=0, **fields):
    """A capture a day. Returns each body by its capture's id."""
    with home.store.write() as db:
        page_id = page.id if (page := pages.named(db, name)) else add_page(db, name)
        return {add_capture(db, page_id, start + age, body, **fields): body for age, body in enumerate(history)}


def spoil(home, body):
    with home.store.write() as db:
        db.execute(bodies.bodies.update().where(bodies.bodies.c.id == bodies.find(db, body)).values(frame=b"lost"))


def wreck_page(home, *, holding=None, root_of=None):
    """Overwrite one page of the SQLite file."""
    home.store.close()
    file = home.path / DATABASE_FILE
    with closing(sqlite3.connect(file)) as db:
        root = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [root_of]).fetchone()
    data = bytearray(file.read_bytes())
    start = (root[0] - 1 if root else data.rindex(holding) // PAGE_BYTES) * PAGE_BYTES
    data[start : start + PAGE_BYTES] = b"\xff" * PAGE_BYTES
    file.write_bytes(data)
