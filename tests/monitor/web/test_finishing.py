"""From an alert to a spider that works, or to lasting silence, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from monitor.web.server import serving
from monitor.web.tokens import sign_in_link
from tests.monitor.scrapers.conftest import shop, source  # noqa: F401 - fixtures
from tests.monitor.web.test_pointing import listing

SPIDER = """
    import scrapy

    class Teas(scrapy.Spider):
        name, start_urls = "teas", ["SHOP"]

        def parse(self, response):
            for row in response.css("li.tea"):
                price = row.css("span.price::text").get()
                weight = row.css("em.weight::text").get()
                yield {"name": row.css("h2::text").get(), "price": price, "weight": weight}
"""
READER = """
    from parsel import Selector

    def read(html, url):
        for row in Selector(html).css("li.tea"):
            yield {"name": row.css("h2::text").get(), "price": row.css("span.price::text").get()}
"""
BEFORE = listing(lambda n: f'<span class="price">£{n + 4}.50</span> <em class="weight">{n + 1}00 g</em>')


def redesigned(visit):
    """Nothing says which amount is the price, or which is the weight. No two visits get the same bytes."""

    def row(n):
        prices = "".join(
            f'<b class="{name}">£{n + more}.20</b> ' for name, more in (("aa", 20), ("bb", 30), ("cc", 40))
        )
        return prices + "".join(
            f'<i class="{name}">{n + more}5 g</i> ' for name, more in (("x", 10), ("y", 20), ("z", 30))
        )

    return listing(row) + f"<!-- {visit} -->"


def press(tab, name):
    with tab.expect_navigation(timeout=120_000):
        tab.get_by_role("button", name=name, exact=True).first.click()


def point(tab, field, text):
    if link := tab.get_by_role("link", name="Point at the value").all():
        link[0].click()
    tab.get_by_role("radio", name=re.compile(f"{field} = ")).check()
    tab.frame_locator(".view").get_by_text(text, exact=True).click()
    expect(tab.locator(".choice").first).to_contain_text(text)
    press(tab, "Make it a patch")


@pytest.mark.timeout(400)
def test_from_an_alert_to_a_working_spider_by_pointing_at_two_values(shop, home, chromium):  # noqa: F811
    shop.site["/"] = BEFORE
    shop.add_spiders(teas=SPIDER)
    spider = shop.source / "shop/spiders/teas.py"
    with serving(home, 0) as port, chromium.new_context() as context:
        shop.site["/"] = redesigned(1)
        (incident,) = [one for one in shop.day() if one["kind"] == "wrapper"]
        assert not re.search(r"b\.bb|i\.y", incident["patch"] or "")
        context.set_default_timeout(120_000)
        context.request.get(sign_in_link(home, port), max_redirects=0)
        tab = context.new_page()
        tab.goto(re.search(r"Dashboard: (\S+)", shop.alerts()[0])[1])
        if "broken scraper" not in tab.title():
            tab.get_by_role("link", name="teas: broken scraper").click()
        shop.site["/"] = redesigned(2)
        shop.clock.sleep(600)
        shop.cli("check", status=1)  # The confirming fetch, after the incident's screen was loaded.
        point(tab, "price", "£32.20")
        point(tab, "weight", "225 g")
        both = re.compile(r"b\.bb::text.*i\.y::text", re.DOTALL)
        expect(tab.locator(".patch")).to_contain_text(both)

        # The new query comes before both lines, and so renumbers them.
        shop.edit(
            spider, "        for row in", '        self.title = response.css("h1::text").get()\n        for row in'
        )
        edited = spider.read_text()
        press(tab, "Apply the patch")
        expect(tab.get_by_role("status")).to_contain_text("looked for again, and this one passed")
        expect(tab.locator(".patch")).to_contain_text(both)
        assert spider.read_text() == edited
        press(tab, "Apply the patch")
        expect(tab.get_by_role("status")).to_contain_text("The scraper works again")
        expect(tab.locator(".patch")).to_have_count(1)
        expect(tab.locator(".written")).to_contain_text(both)
        expect(tab.locator(".written")).to_contain_text("applied on 2025-03-04 12:10")
        expect(tab.locator(".history strong")).to_have_text(["A patch was written", "Recovered"])
    assert both.search(shop.cli.json("incidents", incident["id"])["patch"])
    assert shop.cli.json("extract", "teas")[-1]["items"][0] == {"name": "Assam", "price": "£30.20", "weight": "205 g"}


def watch_list(shop):  # noqa: F811
    shop.site["/"] = BEFORE
    shop.cli("add", shop.site.url(), "--name=list")
    shop.add_function(READER, "--page=list")
    shop.day()


def test_from_a_false_alarm_to_lasting_silence(shop, open_tab):  # noqa: F811
    def on_request(word):
        return listing(lambda n: f'<span class="price">Ask {word} for it</span> <em class="weight">{n + 1}00 g</em>')

    watch_list(shop)
    shop.site["/"] = on_request("us")
    (incident,) = shop.day()
    tab = open_tab(f"/incidents/{incident['id']}")
    tab.locator("[name=symptoms]").evaluate("input => input.value = 'those of an earlier run'")
    press(tab, "These values are right")
    expect(tab.get_by_role("status")).to_contain_text("nothing was learned")
    tab.get_by_label("A note to keep with it").fill("Prices are on request now")
    press(tab, "These values are right")
    expect(tab.locator(".history li")).to_contain_text(["on request now", "Accepted as the new normal"])
    for word in ("the shop", "our staff"):
        shop.site["/"] = on_request(word)
        assert shop.day(status=0) == []
    assert (len(shop.alerts()), shop.statuses()) == (1, {"teas": "ok"})


def test_a_choice_outlasts_the_search_of_a_scraper_with_the_same_line(cli, shop, browser):  # noqa: F811
    watch_list(shop)
    other = shop.file.with_name("more.yaml")
    other.write_text(shop.file.read_text().replace("name: teas", "name: more"))
    cli("wrapper", "add", other)
    shop.site["/"] = redesigned(1)
    incident = next(one for one in shop.day() if one["subject"] == "teas")
    screen, picker = f"/incidents/{incident['id']}", f"/captures/{incident['capture_id']}"
    line = re.search(r'name="line" value="(\d+)"', browser.get(f"{picker}?scraper=teas").text)[1]
    browser.submit(f"{picker}/patch", scraper="teas", line=line, selector="b.bb::text")
    shop.edit("reader.py", "def read", "# A commit.\ndef read")
    shop.day()
    assert ["b.bb" in one["patch"] for one in shop.incidents() if one["kind"] == "wrapper"] == [True, True]
    assert "You chose" in browser.get(screen).text
    text = browser.submit("/forgotten-choices", scraper="teas", incident=incident["id"]).text
    assert "b.bb" not in text and "Apply the patch" in text
