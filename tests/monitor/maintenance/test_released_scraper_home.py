"""A home with scrapers that release 0.1.0 wrote opens whole, and carries on. See scraper_home.py.

These tests use only commands, so that they hold however scrapers come to be stored and run.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from analysis.base.times import parse_time
from tests.fixtures import scraper_home
from tests.fixtures.scraper_home import ALERTS_PATH, LAST_DAY, STORED_ROOT

TEAS_FILE = "shop/shop/spiders/teas.py"
INCIDENT_KEYS = ("id", "state", "kind", "page", "subject", "severity", "reason", "opened_at", "capture_id", "alerts")
FINDING_KEYS = ("blame", "fields", "place", "source_line", "items_before", "items_after", "items_patched")


@dataclass
class RestoredHome:
    root: Path
    told: dict  # What the release printed, with this test's paths.


@pytest.fixture(params=["sqlite", "postgresql"])
def restored(request, tmp_path, site, clock, scrapy_python, monkeypatch):
    """Put the home in place on each database, on the day after its last check."""
    postgres_url = None
    if request.param == "postgresql":
        postgres_url = request.getfixturevalue("postgres").new_database()
    for name, value in scraper_home.variables(site).items():
        monkeypatch.setenv(name, value)
    scraper_home.restore(tmp_path, site, scrapy_python, postgres_url)
    go_to_day(site, clock, LAST_DAY + 1)
    told = json.dumps(scraper_home.told()).replace(STORED_ROOT, str(tmp_path))
    return RestoredHome(tmp_path, json.loads(told))


def go_to_day(site, clock, day):
    clock.moment = scraper_home.time_of(day)
    scraper_home.serve(site, day)


def columns(rows, *keys):
    return [{key: row[key] for key in keys} for row in rows]


def alert_titles(site):
    return [json.loads(request.body)["title"] for request in site.seen(ALERTS_PATH)]


def open_incidents(cli):
    """Return the id of each unresolved incident by its subject."""
    return {incident["subject"]: incident["id"] for incident in cli.json("incidents")}


def broken_wrappers(cli):
    return {wrapper["name"] for wrapper in cli.json("wrapper", "list") if wrapper["broken"]}


def test_it_opens_whole(restored, cli, site):
    told = restored.told
    page_keys = ("id", "name", "url", "state", "tags", "verdict", "checked_at", "health")
    assert columns(cli.json("list"), *page_keys) == columns(told["pages"], *page_keys)
    assert columns(cli.json("series"), *told["series"][0]) == told["series"]
    wrapper_keys = ("name", "kind", "file", "broken", "fault")
    assert columns(cli.json("wrapper", "list"), *wrapper_keys) == columns(told["wrappers"], *wrapper_keys)
    assert cli.json("extract", "lamps") == told["extract"]

    urls = {page["name"]: page["url"] for page in told["pages"]}
    for capture in told["series"]:
        day = (parse_time(capture["captured_at"]) - scraper_home.time_of(0)).days
        assert cli("cat", capture["capture_id"]).stdout_bytes == scraper_home.served_body(urls[capture["page"]], day)
    cli("verify")
    assert site.requests == []


def test_its_incidents_and_their_offers_are_there(restored, cli):
    told_lamps, told_teas = restored.told["incidents"]
    lamps, teas = (cli.json("incidents", incident["id"]) for incident in cli.json("incidents"))
    assert lamps["fields"] == ["prices"]
    told_lamps["subject"] = "lamps"
    assert columns([lamps, teas], *INCIDENT_KEYS) == columns([told_lamps, told_teas], *INCIDENT_KEYS)
    assert "Repair: span.cost::text" in lamps["details"]
    assert columns([teas], *FINDING_KEYS) == columns([told_teas], *FINDING_KEYS)
    assert '+        price = response.css("span.cost::text").get()\n' in teas["patch"]


def test_what_its_scrapers_read_is_still_the_standard(restored, cli):
    for name, told_replay in restored.told["replays"].items():
        assert {row["status"] for row in told_replay} == {"same"}
        assert {row["status"] for row in cli.json("wrapper", "replay", name)} == {"same"}
    function = restored.root / "mugs/mugs.py"
    function.write_text(function.read_text().replace("a.more::text", "a.more::attr(href)"))
    assert {row["status"] for row in cli.json("wrapper", "replay", "mugs", status=1)} <= {"changed", "broken"}


def test_checks_repeat_no_alert_and_learn_no_break_as_normal(restored, cli, site, clock):
    # A third day with no push would rightly raise an alert of its own.
    for day in (LAST_DAY + 1, LAST_DAY + 2):
        go_to_day(site, clock, day)
        cli("check", status=1)
        assert broken_wrappers(cli) == {"teas", "lamps"}
        assert open_incidents(cli) == {"lamps": 1, "teas": 2}
    assert alert_titles(site) == []
    assert "span.cost::text" in cli.json("incidents", 2)["patch"]
    assert site.seen("http://teas.test/") != []
    assert site.seen(scraper_home.PUSHED_URL) == []


def test_a_break_at_the_first_check_is_held_against_what_was_learned_before(restored, cli, site):
    for name in ("pots", "mugs"):
        site[f"http://{name}.test/"] = scraper_home.listing(name.title(), LAST_DAY + 1, "cost")
    cli("check", status=1)
    assert broken_wrappers(cli) == {"teas", "lamps", "pots", "mugs"}
    titles = " ".join(alert_titles(site))
    assert [name for name in ("teas", "lamps", "pots", "mugs") if name in titles] == ["pots", "mugs"]


def test_its_patch_and_its_repair_can_be_accepted(restored, cli):
    source_before = (restored.root / TEAS_FILE).read_text()
    cli("wrapper", "accept", "teas")
    cli("wrapper", "accept", "lamps")
    assert (restored.root / TEAS_FILE).read_text() == source_before.replace("span.price", "span.cost")
    assert "span.cost::text" in (restored.root / "lamps.yaml").read_text()
    cli("check")
    assert broken_wrappers(cli) == set()
    assert open_incidents(cli) == {}


@pytest.mark.parametrize("restored", ["sqlite"], indirect=True)
def test_of_a_files_open_incidents_the_oldest_stays(restored, cli, site):
    with closing(sqlite3.connect(next(restored.root.rglob("*.db")))) as db, db:
        kept = "page_id, kind, state, ongoing, capture_id, noticed_at, opened_at, alerted_at, note, evidence"
        db.execute(f"INSERT INTO incidents (subject, {kept}) SELECT 'lamps.names', {kept} FROM incidents WHERE id = 1")
    assert open_incidents(cli) == {"lamps": 1, "teas": 2}
    assert cli.json("incidents", 1)["fields"] == ["names", "prices"]
    assert cli.json("incidents", "--all")[-1]["ending"] == "superseded"
    assert [title for title in alert_titles(site) if "lamps" in title] == []
