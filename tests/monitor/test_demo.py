import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
import requests
from pypdf import PdfReader

from analysis.base.errors import InputError
from monitor.config.settings import WebSettings
from monitor.demo.demo_home import SUBFOLDER, prepare_home
from monitor.demo.shop import REDESIGN_DAY, SALE_DAYS
from monitor.demo.simulation import DAYS, run_demo
from monitor.demo.sites import NEW_LEVEL_DAY, OUTAGE_DAYS, SITES
from monitor.home import DATABASE_FILE, Home
from monitor.pages.watchlist import add_page, draft_page
from monitor.web.server import serving
from snapshots.tables import captures, outbox, pages, series
from snapshots.tables.pages import State

pytestmark = pytest.mark.slow


def test_the_demo_tells_its_story(tmp_path, monkeypatch, site, caplog):
    monkeypatch.setenv("http_proxy", site.url(""))
    days = []
    result = run_demo(tmp_path / "demo", lambda: days.append(1))

    assert len(days) == DAYS and not site.requests and not caplog.records
    with Home(result.home) as home, home.store.read() as db:
        watched = {page.name: page for page in pages.listed(db)}
        rows = {name: list(series.rows(db, page.id)) for name, page in watched.items()}
        assert not home.settings.alerts.webhooks and not outbox.waiting(db)
        statuses = {name: captures.latest(db, page.id).status for name, page in watched.items()}
    told = ["forum: outage", "shop: major change", "forum: recovered", "prices: broken field"]
    told += ["cookware: broken scraper", "api: major change", "fares: broken field"]
    assert sorted(alert.title.removeprefix("domdrift: ") for alert in result.alerts) == sorted(told)
    assert any("Repair: data.money__amount::text" in alert.body for alert in result.alerts)
    assert any('+    for card in Selector(html).css("article.tile"):' in alert.body for alert in result.alerts)
    assert any("Repair: jmespath:sailings[].fare" in alert.body for alert in result.alerts)
    # Without the confirming fetches.
    rows = {name: [row for row in history if row["captured_at"].minute == 0] for name, history in rows.items()}
    assert len({page.tags for page in watched.values()}) == 4
    assert all(page.state is State.PAUSED and page.rank for page in watched.values())
    assert statuses == {"shop": 200, "forum": 200, "manual": 304, "library": 304, "api": 200}
    assert {len(history) for history in rows.values()} == {DAYS}
    assert timedelta(0) < datetime.now(UTC) - rows["shop"][-1]["captured_at"] < timedelta(hours=26)
    assert [day for day, row in enumerate(rows["forum"]) if row["verdict"] == "outage"] == list(OUTAGE_DAYS)
    assert upheavals(rows["shop"]) == [SALE_DAYS.start, SALE_DAYS.stop, REDESIGN_DAY]
    assert upheavals(rows["manual"]) == [NEW_LEVEL_DAY]

    assert result.report.parent.parent == tmp_path / "demo" / "reports"
    summary, *sheets = (sheet.extract_text() for sheet in PdfReader(result.report).pages)
    scrapers, (_, first, *others) = sheets[:3], sheets[3:]
    assert "38 checks of 5 pages" in summary and "503" in summary
    assert summary.index("Incidents") < summary.index("major change") < summary.index("outage")
    assert all(any(f"{name}\nScraper" in sheet for sheet in scrapers) for name in ("cookware", "prices", "fares"))
    # Its two wrappers run side by side, so either may get the lower number.
    assert "(broken scraper, open): it gives no items" in first and "It had 1 more incident" in first
    assert "/cookware" in first and len(others) == 4
    assert len(list(result.report.parent.glob("*.png"))) == 10

    (result.home / "notes.txt").touch()
    assert prepare_home(result.home) == result.home
    assert (result.home / "notes.txt").exists()
    assert not (result.home / DATABASE_FILE).exists() and not result.report.parent.exists()


def test_the_demos_link_signs_in_even_if_the_usual_port_is_taken(cli, tmp_path, site, monkeypatch):
    taken = WebSettings(port=urlsplit(site.origin).port)
    monkeypatch.setattr("monitor.demo.demo_home.WebSettings", lambda: taken)
    monkeypatch.setattr("monitor.demo.simulation.DAYS", 2)
    link = re.search(r"http://\S+/sign-in\S+", cli("demo", tmp_path / "demo").stdout)[0]
    with Home(tmp_path / "demo") as home, serving(home):
        overview = requests.get(link, timeout=20).text
    assert "Sign out" in overview and "forum" in overview


def upheavals(rows):
    return [day for day, row in enumerate(rows) if row["flexible_matched"] < row["structure_nodes"] / 2]


def test_a_page_depends_on_the_day_alone():
    code = "import json; from monitor.demo.sites import SITES; print(json.dumps([site.page(70) for site in SITES]))"
    elsewhere = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": "1"})
    before = [site.page(0) for site in SITES]
    assert [site.page(70) for site in SITES] == json.loads(elsewhere) != before


def test_a_folder_in_use_gets_a_subfolder(home):
    assert prepare_home(home.path) == prepare_home(home.path) == home.path / SUBFOLDER
    assert (home.path / DATABASE_FILE).exists()


def test_a_demo_home_with_other_pages_is_not_replaced(tmp_path):
    path = prepare_home(tmp_path / "demo")
    with Home(path) as home:
        add_page(home.store, home.clock, draft_page("https://example.org/"))
    assert prepare_home(path) == path / SUBFOLDER
    assert (path / DATABASE_FILE).exists()


def test_a_subfolder_that_is_not_the_demos_is_left_alone(tmp_path):
    (tmp_path / SUBFOLDER).mkdir()
    (tmp_path / SUBFOLDER / DATABASE_FILE).write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        prepare_home(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        prepare_home(tmp_path / SUBFOLDER / DATABASE_FILE)
    assert (tmp_path / SUBFOLDER / DATABASE_FILE).read_text() == "mine"
