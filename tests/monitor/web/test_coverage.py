"""The overview and the report say how every wrapper stands, and why."""

import csv
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from tests.monitor.scrapers.conftest import detail, listing, shop, source  # noqa: F401 - fixtures
from tests.monitor.scrapers.test_fleet import PLATFORM, TOWN
from tests.monitor.web.conftest import configure
from tests.servers.web import Reply

NEEDY = """
    import scrapy

    class Needy(scrapy.Spider):
        name = "needy"

        def __init__(self, region):
            self.start_urls = [region]
"""
ONLINE = """
    from urllib.request import urlopen
    from parsel import Selector

    def read():
        for row in Selector(urlopen("SHOP").read().decode()).css("li.tea"):
            yield {"name": row.css("a.more::text").get(), "stock": row.css("span.stock::text").get()}
"""


def sheets(cli):
    return PdfReader(cli("report").stdout.strip()).pages


@pytest.fixture
def fleet(shop):  # noqa: F811
    """Of six spiders, three break at one line, one's site is down, and one needs an argument."""
    for number in range(5):
        shop.site[f"/town/{number}"] = detail(number)
    shop.write({"shop/platform.py": PLATFORM})
    shop.add_spiders(needy=NEEDY, **{f"town{number}": TOWN.format(number) for number in range(5)})
    for number in range(3):
        shop.site[f"/town/{number}"] = detail(number, "cost")
    shop.site["/town/3"] = Reply(status=503)
    return shop.day()


def test_the_overview_and_the_report_open_with_coverage(cli, fleet, open_tab, monkeypatch):
    tab = open_tab("/")
    expect(tab.locator("main h2").first).to_have_text("1 of 6 wrappers ok")
    expect(tab.locator(".coverage b")).to_have_text(["1", "3", "1", "1"])
    rows = tab.locator(".scrapers tbody tr")
    expect(rows).to_contain_text(["town0 and 2 more", "503", "-a NAME=VALUE"])
    expect(rows).to_have_count(3)
    expect(tab.locator(".pages tr", has_text="/town/3")).to_contain_text("Read by town3")
    summary = sheets(cli)[0].extract_text()
    for words in ("6 wrappers now: 1 ok · 3 broken · 1 down · 1 unwatched", "town0 and 2 more", "Read by town3"):
        assert words in summary
    assert "needy unwatched" in summary

    # Resolving its incident mends nothing. A large home's overview says the same, after it is shown.
    cli("resolve", *(incident["id"] for incident in fleet if incident["kind"] == "wrapper"))
    monkeypatch.setattr("monitor.web.data.scraper_overview._FEW_WRAPPERS", 5)
    assert "wrappers ok" not in tab.request.get("/").text()
    tab.reload()
    expect(rows.first).to_contain_text(re.compile("town0 and 2 more.*no open incident", re.DOTALL))
    tab.locator(".coverage a", has_text="broken").click()
    expect(tab.locator(".wrappers strong")).to_have_text(["town0", "town1", "town2"])
    tab.get_by_role("searchbox").fill("PRICE town1")
    tab.keyboard.press("Enter")
    expect(tab.locator(".wrappers strong")).to_have_text(["town1"])


def test_a_scraper_with_no_page_is_on_every_screen_and_in_the_report(cli, shop, browser):  # noqa: F811
    shop.write({"reader.py": ONLINE})
    shop.file.write_text(f"version: 1\ncall: reader:read\nsource: source\npython: {shop.python}\nnetwork: true\n")
    cli("wrapper", "add", shop.file)
    shop.day()
    shop.stock(link="name")
    (incident,) = shop.day()
    assert (incident["page"], cli.json("list")) == ("", [])
    for path in ("/", "/scrapers", "/scrapers/teas", "/incidents", f"/incidents/{incident['id']}", "/feed.atom"):
        assert "name: " in browser.get(path).text, path
    summary, own = (sheet.extract_text() for sheet in sheets(cli))
    assert "0 ok · 1 broken" in summary and "Fill rate of each field" in own


@pytest.mark.slow
def test_a_page_with_a_renamed_class_stands_out_with_a_link_to_its_change(cli, home, site, clock, browser):
    # Otherwise the links depend on the usual port's being free.
    configure(home, '[web]\nurl = "http://localhost"\n')
    site["/"] = site["/more"] = listing()
    cli("add", site.url(), "--name=list")
    cli("add", site.url("/more"), "--name=more")
    (home.path / "teas.yaml").write_text('version: 1\npages: [list, more]\nfields: {name: "a.more::text"}\n')
    cli("wrapper", "add", home.path / "teas.yaml")
    for body in (listing(), listing(link="name"), listing(link="name")):
        site["/"] = site["/more"] = body
        clock.sleep(86_400)
        cli("check", status=None)
    pdf = Path(cli("report").stdout.strip())
    rows = list(csv.DictReader(pdf.with_name("pages.csv").read_text("utf-8-sig").splitlines()))
    summary = PdfReader(pdf).pages[0]
    assert [row["status"] for row in rows] == ["broken"] * 2 and "2 broke a wrapper · 0 quiet" in summary.extract_text()
    assert {link.get_object()["/A"]["/URI"] for link in summary["/Annots"]} == {row["change"] for row in rows}
    assert 'href="/pages/1/break"' in browser.get("/").text
    for row in rows:  # The incident names only one of them.
        change = browser.get(urlsplit(row["change"]).path, follow_redirects=True).text
        assert "<code>a.more</code> became <code>a.name</code>" in change
    assert 'href="/pages/1"' in browser.get("/scrapers/teas").text
