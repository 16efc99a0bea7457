"""A check is a real crawl: what it sends, what it records, and what it says of the scraper."""

import json
import os
import shutil
import sqlite3
import stat
import zlib
from pathlib import Path
from urllib.parse import parse_qs

import pytest

from tests.monitor.scrapers.conftest import FRAME, NAMES, detail, listing
from tests.monitor.scrapers.test_spiders import TEAS
from tests.servers.web import Reply

PASSWORD, SESSION = "made-up-password", "s3ss10n-made-up-0001"
MEMBERS = f"""
    import scrapy

    class Members(scrapy.Spider):
        name = "members"
        start_urls = ["SHOPlogin"]

        def parse(self, response):
            form = {{"csrf": response.css("input::attr(value)").get(), "password": "{PASSWORD}"}}
            yield scrapy.FormRequest(response.url, formdata=form, callback=self.parse_list)

        def parse_list(self, response):
            yield from response.follow_all(css="a.more", callback=self.parse_tea)

        def parse_tea(self, response):
            yield {{"name": response.css("h1::text").get(), "price": response.css("span.price::text").get()}}
"""
ROWS = """
    import datetime, scrapy

    class Rows(scrapy.Spider):
        name = "rows"
        handle_httpstatus_list = [404]

        async def start(self):
            yield scrapy.Request(START)

        def parse(self, response):
            for row in response.css("li.tea"):
                yield {"name": row.css("a::text").get(), "year": datetime.date.today().year}
"""


def close_to_strangers(shop, link="more", **names):
    def login(asked):
        if not asked.sent:
            return FRAME.format(title="Sign in", main='<form><input name="csrf" value="c5rf-made-up"></form>')
        if parse_qs(asked.sent.decode()) != {"csrf": ["c5rf-made-up"], "password": [PASSWORD]}:
            return Reply("no", 403)
        return Reply("", 302, {"Location": "/", "Set-Cookie": f"session={SESSION}"})

    def for_members(body):
        return lambda asked: body if asked.headers.get("cookie") == f"session={SESSION}" else Reply("no", 403)

    shop.site["/login"], shop.site["/"] = login, for_members(listing(link=link))
    for number in range(6):
        shop.site[f"/tea/{number}"] = for_members(detail(number, **names))


def test_a_spider_that_signs_in_from_a_redesign_to_a_whole_crawl(cli, shop, home, tmp_path):
    close_to_strangers(shop)
    shop.add_spiders(members=MEMBERS)
    assert (shop.day(status=0), shop.statuses()) == ([], {"members": "ok"})

    close_to_strangers(shop, price="cost")
    (incident,) = shop.day(status=1)
    assert (incident["place"], incident["blame"], shop.statuses()) == (
        "shop/spiders/members.py:15",
        "site",
        {"members": "broken"},
    )
    cli("wrapper", "case", "members", "--out", case := tmp_path / "case")
    assert {stat.S_IMODE(path.stat().st_mode) for path in (case, *case.iterdir())} == {0o700, 0o600}
    cli("wrapper", "replay", case, "--source", shop.source, status=1)
    told = [path.read_bytes() for path in (*case.iterdir(), *home.path.glob("domdrift.db*"))]
    with sqlite3.connect(home.path / "domdrift.db") as db:
        told += [zlib.decompress(content) for (content,) in db.execute("select content from scraper_runs")]
    assert not [secret for secret in (PASSWORD, SESSION) for text in told if secret.encode() in text]

    cli("wrapper", "accept", "members")
    assert (shop.incidents(), shop.statuses()) == ([], {"members": "ok"})
    assert shop.crawl("members") == [{"name": NAMES[n], "price": f"£{n + 4}.50"} for n in range(6)]
    cli("wrapper", "replay", "members")
    cli("wrapper", "replay", case, "--source", shop.source)


def test_a_link_selector_is_mended_though_the_broken_run_reached_no_detail_page(cli, shop):
    shop.add_spiders(teas=TEAS)
    shop.stock(range(4, 10), link="open")
    shop.site.requests.clear()
    (incident,) = shop.day()
    assert (incident["place"], bool(incident["patch"])) == ("shop/spiders/teas.py:11", True)
    assert {seen.path for seen in shop.site.requests} <= {"/", *(f"/tea/{number}" for number in range(4, 10))}
    cli("wrapper", "accept", "teas")
    assert [item["name"] for item in shop.crawl("teas")] == NAMES[4:]


def test_a_link_selector_behind_a_login_is_mended_with_no_request(shop):
    close_to_strangers(shop)
    shop.add_spiders(members=MEMBERS)
    close_to_strangers(shop, link="open")
    shop.site.requests.clear()
    (incident,) = shop.day()
    assert (incident["place"], bool(incident["patch"])) == ("shop/spiders/members.py:12", True)
    assert [seen.path for seen in shop.site.requests] == ["/login", "/login", "/"]


def test_a_dated_url_goes_on_in_one_page_and_an_expected_404_is_no_outage(cli, shop, clock):
    def publish():
        shop.site[f"/day/{clock.now():%F}"] = listing()

    publish()
    shop.add_spiders("-a", "day={today}", rows=ROWS.replace("START", 'f"SHOPday/{self.day}"'))
    for has_page in (True, False, True):
        clock.sleep(86_400)
        if has_page:
            publish()
        cli("check", status=0)
    (page,) = cli.json("list")
    assert (page["url"], shop.statuses(), shop.alerts()) == (
        shop.site.url(f"/day/{clock.now():%F}"),
        {"rows": "ok"},
        [],
    )
    assert [row["verdict"] for row in cli.json("series", page["name"])] == [
        "first",
        "unchanged",
        "content",
        "unchanged",
    ]
    assert [len(run["items"]) for run in cli.json("extract", "rows")] == [6, 6, 0, 6]


def test_errors_that_leave_a_spider_nothing_to_read_are_one_outage(shop):
    shop.add_spiders(teas=TEAS)
    for number in range(6):
        shop.site[f"/tea/{number}"] = Reply("no", 403)
    (incident,) = shop.day(status=1)
    assert (incident["kind"], incident["subject"], shop.statuses()) == ("outage", "teas", {"teas": "down"})
    assert "teas gets HTTP 403 Forbidden" in shop.alerts()[0]
    shop.stock()
    assert (shop.day(status=0), shop.statuses()) == ([], {"teas": "ok"})


def test_a_function_sends_only_what_is_allowed_and_within_its_budget(cli, shop):
    code = """
        import requests
        def read():
            for number in range(99):
                yield {"size": len(requests.get(f"SHOP?page={number}").text)}
                requests.post("SHOPcache")
    """
    shop.site["/cache"] = "gone"
    said = shop.add_function(code, status=1).stderr
    assert "It sends POST" in said and "--allow" in said
    assert (shop.statuses(), shop.site.seen("/cache")) == ({"teas": "unwatched"}, [])
    shop.site.requests.clear()
    cli("wrapper", "add", shop.file, "--allow", f"POST {shop.site.url('/cache')}")
    assert (shop.statuses(), len(shop.site.requests), len(shop.site.seen("/cache"))) == ({"teas": "ok"}, 50, 25)


def test_a_scraper_that_is_paused_or_not_run_is_unwatched(cli, shop, clock):
    shop.add_spiders(teas=TEAS)
    cli("pause", shop.site.url())
    shop.site.requests.clear()
    assert (shop.day(), shop.day(), shop.site.requests, shop.statuses()) == ([], [], [], {"teas": "unwatched"})
    cli("resume", shop.site.url())
    assert (shop.day(), shop.statuses()) == ([], {"teas": "ok"})
    clock.sleep(3 * 86_400)
    assert "has not been run since" in cli.json("wrapper", "list")[0]["why"]
    assert cli.json("status", status=None)["wrappers_unwatched"] == 1


def test_a_passing_case_runs_in_another_checkout_with_no_home_and_at_its_own_time(
    cli, shop, clock, tmp_path, monkeypatch
):
    shop.add_spiders(rows=ROWS.replace("START", '"SHOP"'))
    cli("wrapper", "case", "rows", "--out", shop.source / "cases/rows")
    assert json.loads((shop.source / "cases/rows/items.json").read_text())[0] == {
        "name": "Assam",
        "year": clock.now().year,
    }
    checkout = Path(shutil.move(shop.source, tmp_path / "checkout"))
    monkeypatch.chdir(checkout)
    clock.sleep(800 * 86_400)
    replay = "--home", tmp_path / "none", "wrapper", "replay", "cases", "--python", shop.python
    assert "0 of 1 run" in cli(*replay).stderr
    spider = checkout / "shop/spiders/rows.py"
    spider.write_text(spider.read_text().replace("a::text", "b::text"))
    assert "name is filled in 0 items, and was in 6" in cli(*replay, status=1).stdout
    cli(*replay, "--update")
    cli(*replay)


@pytest.mark.parametrize("release", ["2.8", "2.11"])
def test_older_releases_of_scrapy_and_python(cli, shop, release):
    shop.python = Path(shop.python).parents[2] / f"scrapy-{release}/bin/python"
    if not shop.python.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Run `make .venv/scrapy-{release}/ready` first")
    close_to_strangers(shop)
    shop.add_spiders(members=MEMBERS)
    close_to_strangers(shop, price="cost")
    assert [incident["place"] for incident in shop.day()] == ["shop/spiders/members.py:15"]
    cli("wrapper", "accept", "members")
    assert shop.statuses() == {"members": "ok"}
