import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from monitor.home import SETTINGS_FILE, Home
from monitor.pages.watchlist import add_page, draft_page
from snapshots.tables import batches, captures, outbox
from tests.monitor.alerts.conftest import Receiver


class Cluster:
    """Homes that share nothing but a database, and real processes on them."""

    def __init__(self, url, folder, receiver, stack):
        self.url, self._folder, self._stack = url, folder, stack
        self._hook = receiver.url(scheme="http")

    def home(self, name, clock=None, host_delay=0, confirm_after=0):
        (path := self._folder / name).mkdir()
        (path / SETTINGS_FILE).write_text(
            f'[store]\nurl = "{self.url}"\n[schedule]\ncheck = "1d"\ntimezone = "UTC"\n[web]\nenabled = false\n'
            f"[fetch]\nhost_delay = {host_delay}\nretries = 0\n[operations]\nworker_timeout = 2\nmin_free = 0\n"
            f'[alerts]\nconfirm_after = {confirm_after}\nwebhooks = [{{url = "{self._hook}", secret = "s"}}]\n'
        )
        home = self._stack.enter_context(Home(path, clock))
        with home.store.write() as db:
            batches.install(db)
        return home

    def start(self, home, command="worker"):
        words = [sys.executable, "-m", "monitor.cli", "--home", home.path, command]
        with (home.path / "log").open("a") as log:
            process = self._stack.enter_context(subprocess.Popen(words, stderr=log))
        self._stack.callback(process.kill)
        return process

    def until(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline, [log.read_text() for log in self._folder.glob("*/log")]
            time.sleep(0.05)


def watch(home, site, paths, answer):
    for path in paths:
        site[path] = answer
    return [add_page(home.store, home.clock, draft_page(site.url(path)))[0] for path in paths]


def is_settled(home, count):
    with home.store.read() as db:
        busy = captures.backlog_pages(db) or outbox.waiting(db) or not batches.is_empty(db)
        return captures.count(db) >= count and not busy


def capture_counts(home, pages):
    with home.store.read() as db:
        return [captures.count(db, page.id) for page in pages]


@pytest.fixture
def receiver(new_site):
    return Receiver(new_site())


@pytest.fixture
def cluster(postgres, tmp_path, receiver):
    with ExitStack() as stack:
        stack.callback(postgres.drop_database, url := postgres.new_database())
        yield Cluster(url, tmp_path, receiver, stack)
