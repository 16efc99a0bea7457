"""A scraper's screen shows what it read, and what it asked for."""

import csv
import json
import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.monitor.scrapers.conftest import detail, shop, source  # noqa: F401 - fixtures
from tests.servers.web import Reply

READER = """
    from urllib.error import HTTPError
    from urllib.request import urlopen
    from parsel import Selector

    def read():
        for link in Selector(urlopen("SHOP").read().decode()).css("a.more::attr(href)").getall():
            try:
                page = Selector(urlopen("SHOP" + link[1:] + "?api_key=k3y-of-the-shop").read().decode())
            except HTTPError:
                continue
            yield {
                "name": page.css("h1::text").get(),
                "price": page.css("span.price::text").get(),
                "<b>note": "=1+<script>alert(1)</script>",
            }
"""


def test_a_run_is_shown_beside_another_with_its_requests(shop, open_tab):  # noqa: F811
    for number in range(10):
        shop.site[f"/tea/{number}?api_key=k3y-of-the-shop"] = detail(number)
    shop.add_function(READER)
    shop.stock([6, 5, 4, 3, 2, 1, 0])
    for query in ("", "?api_key=k3y-of-the-shop"):
        shop.site[f"/tea/1{query}"] = detail(1).replace("£5.50", "£9.99")
        shop.site[f"/tea/2{query}"] = Reply(status=404)
    shop.day()
    tab = open_tab("/scrapers/teas", viewport={"width": 360, "height": 700}, color_scheme="dark")
    states = tab.locator(".items tbody .badge")
    expect(states).to_have_text(["added", "same", "same", "same", "changed", "same", "removed"])
    expect(tab.locator(".items :is(del, ins)")).to_have_text(["£5.50", "£9.99"])
    expect(tab.locator(".items")).to_contain_text(re.compile("<b>note.*=1\\+<script>", re.DOTALL))
    expect(tab.locator(".requests .badge")).to_have_text(["200"] * 5 + ["404", "200", "200"])
    assert "k3y-of" not in tab.content() and tab.evaluate("document.documentElement.scrollWidth") <= 360
    violations = Axe().run(tab, options={"resultTypes": ["violations"]}).response["violations"]
    assert [one["id"] for one in violations if one["impact"] in ("serious", "critical")] == []

    def download(form):
        return (
            tab.request.get(tab.get_by_role("link", name=form).first.get_attribute("href")).body().decode("utf-8-sig")
        )

    assert json.loads(download("JSON")) == shop.cli.json("extract", "teas")[-1]["items"]
    assert list(csv.reader(download("CSV").splitlines()))[1] == ["Genmaicha", "£10.50", "'=1+<script>alert(1)</script>"]
    tab.get_by_role("link", name="removed 1").click()
    expect(tab.locator(".items tbody tr")).to_have_text([re.compile("Ceylon")])
    tab.get_by_role("combobox", name="This run").select_option(index=1)
    tab.get_by_role("combobox", name="The other").select_option("0")
    tab.get_by_role("button", name="Show").click()
    expect(tab.locator(".items tbody tr")).to_have_count(6)
    tab.locator(".requests tr", has_text="/tea/1").get_by_role("link").click()
    expect(tab.frame_locator(".view").get_by_text("£5.50")).to_be_visible()
    assert [tab.request.get(path).status for path in ("/runs/99/items.csv", "/scrapers/teas?run=99")] == [404, 400]
