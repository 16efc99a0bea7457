import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from monitor.daemon.main_loop import Daemon
from monitor.home import SETTINGS_FILE
from monitor.pages.watchlist import add_page, draft_page
from tests.analysis import shop
from tests.conftest import QUICK_SETTINGS
from tests.monitor.alerts.conftest import Receiver


@pytest.fixture(scope="session")
def launcher():
    command = [sys.executable, Path(__file__).with_name("launcher.py")]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # A process that forks should have no threads.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as process:
        yield process


@pytest.fixture
def launch(launcher, clock):
    def run(path, *arguments, **faults):
        request = {"words": [str(word) for word in ("--home", path, *arguments)], "now": clock.now().isoformat()}
        print(json.dumps(request | faults), file=launcher.stdin, flush=True)
        return SimpleNamespace(**json.loads(launcher.stdout.readline()))

    return run


@pytest.fixture
def receiver(new_site):
    return Receiver(new_site())


@pytest.fixture
def configure(home, receiver):
    """Alerts go at once to the receiver's webhook. Its arguments are the keys of [operations]."""

    def write(timeout=30, **operations):
        hook = f'webhooks = [{{url = "{receiver.url(scheme="http")}", secret = "s"}}]'
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in ({"min_free": 0} | operations).items())
        alerts = f"[alerts]\nconfirm_after = 0\ntimeout = {timeout}\n{hook}\n"
        (home.path / SETTINGS_FILE).write_text(f"{QUICK_SETTINGS}{alerts}[operations]\n{keys}")
        home.reload_settings()

    write()
    return write


@pytest.fixture
def pages(home, site, configure):
    for path in ("/a", "/b", "/c"):
        site[path] = shop.page()
    return [add_page(home.store, home.clock, draft_page(site.url(path)))[0] for path in ("/a", "/b", "/c")]


@pytest.fixture
def tick(clock):
    """Moves the clock on, and runs each of the daemon's jobs to its end, except the report and those named."""

    def run(daemon, minutes=5, times=1, without=()):
        for _ in range(times):
            clock.sleep(minutes * 60)
            for job in daemon.jobs:
                if job.name not in ("The report", *without):
                    with patch.object(daemon, "deliver_alerts", lambda wait: Daemon.deliver_alerts(daemon)):
                        job.run()

    return run
