"""The daemon's settings, store, channels and terminal can all fail it."""

import os
import subprocess
import sys
import threading

import pytest

from monitor.alerts.delivery import Courier
from monitor.daemon.store_watch import StoreWatch
from monitor.home import DATABASE_FILE, SETTINGS_FILE
from reports.messages.alert_text import fitted
from snapshots.db.store import StoreError
from tests.analysis import shop
from tests.conftest import QUICK_SETTINGS
from tests.monitor.alerts.conftest import no_plots, receiver, watch  # noqa: F401


def test_settings_that_vanish_stay_in_force(home, caplog):
    (home.path / SETTINGS_FILE).unlink()
    home.reload_settings()
    assert home.settings.fetch.host_delay == 0 and SETTINGS_FILE in caplog.text


def test_a_store_that_vanishes_is_told_and_is_not_made_anew(cli, home):
    with type(home)(home.path) as again:
        for file in home.path.glob(f"{DATABASE_FILE}*"):
            file.unlink()
        with pytest.raises(StoreError, match="is gone"):
            StoreWatch(again).look()
    assert "restore" in cli("list", status=None).stderr and not (home.path / DATABASE_FILE).exists()


def test_a_store_that_does_not_answer_is_told(home, monkeypatch):
    (home.path / SETTINGS_FILE).write_text(f"{QUICK_SETTINGS}[operations]\noverdue_after = 0.1\n")
    home.reload_settings()
    monkeypatch.setattr("snapshots.queries.health.ask", lambda _: thawed.wait(30))
    thawed = threading.Event()
    with pytest.raises(StoreError, match="has not answered"):
        StoreWatch(home).look()
    thawed.set()


def test_a_slow_channel_delays_no_other(watch, receiver, new_site, no_plots):  # noqa: F811
    slow, told = new_site(), threading.Event()
    slow["/"] = lambda _: "ok" if told.wait(20) else 1 / 0
    quick = receiver.url()
    receiver.site["/"] = lambda _: told.set() or "ok"
    watch.settings(urls=[slow.url().replace("http", "json"), quick], confirm_after=0, group_wait=0)
    watch.see(watch.page(), "A-")
    assert [attempt.error for attempt in Courier(watch.home).deliver()] == [None, None]


@pytest.mark.parametrize("room", [160, 2_000])
def test_a_message_is_fitted_with_its_link(room):
    link = "https://watch.test/incidents/7"
    text = fitted("\n".join(["shop: outage", *["a long line of details"] * 400, f"Dashboard: {link}"]), room)
    assert len(text) <= room and text.startswith("shop: outage") and text.endswith(link)


def test_a_secret_that_a_page_repeats_reaches_no_incident(cli, home, site, clock, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "hunter2")
    site["/?key=hunter2"] = [shop.page(), shop.bare("<h1>Error</h1>", "Access denied for hunter2")]
    cli("add", site.url("/?key=${SHOP_KEY}"))
    for _ in range(3):
        clock.sleep(3_600)
        said = cli("check", status=None).output
    said += cli("incidents", "--format=json").output
    assert "Access denied" in said and "hunter2" not in said


def test_output_works_in_any_locale(cli, home):
    cli("add", "example.org", "--name=价格")
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii", "PYTHONUTF8": "0"}
    done = subprocess.run([sys.executable, "-m", "monitor.cli", "list"], env=environment, capture_output=True)
    assert done.returncode == 0 and b"example.org" in done.stdout
