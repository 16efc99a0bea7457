from pypdf import PdfReader

from reports.data.scraper_history import scraper_history
from tests.monitor.scrapers.conftest import listing

READER = """
    from parsel import Selector

    def read(html, url):
        for row in Selector(html).xpath("/html/body/main[1]/ul[1]/li"):
            yield {"name": row.css("a.more::text").get(), "$stock$": row.css("span.stock::text").get()}
"""


def sheets(shop):
    return [sheet.extract_text() for sheet in PdfReader(shop.cli("report").stdout.strip()).pages]


def test_the_report_leads_with_scrapers(shop, home):
    shop.site["/more"] = listing(range(6, 10))
    shop.cli("add", shop.site.url(), shop.site.url("/more"), "--tag=teas")
    shop.add_function(READER, "--tag=teas")
    shop.day()
    shop.site["/more"] = listing(range(6, 10), link="name")
    for _ in range(3):
        shop.day()
    assert [page["health"] for page in shop.cli.json("list")] == ["ok", "broken"]
    summary, own, *_ = sheets(shop)
    assert "1 wrapper now: 0 ok · 1 broken · 0 down · 0 unwatched" in summary
    assert "1 broken · 0 of them mended · 2.0 days broken in all" in summary and "broken; a patch waits" in summary
    assert "Fill rate of each field" in own and "$stock$" in own
    with home.store.read() as db:
        history = scraper_history(db, "teas", home.clock.now())
    assert (history.items, history.fill_rates["name"]) == ([10] * 4, [100, 60, 60, 60])
    shop.site["/more"] = listing(range(6, 10))
    shop.day()
    summary = sheets(shop)[0]
    assert "1 broken · 1 of them mended · 3.0 days broken in all · 1 at risk" in summary
    assert "reader.py:4: /html/body/main[1]/ul[1]/li" in summary
