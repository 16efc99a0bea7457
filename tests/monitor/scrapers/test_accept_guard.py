"""`wrapper accept` holds the stored patch against the scraper's queries once more, and changes only the file's text."""

from dataclasses import replace

from snapshots.tables import scrapers

SOURCE = """
    from parsel import Selector

    def note(file, value):
        return value

    def read(html, url):
        page = Selector(html)
        return {"name": page.css("h1.name::text").get(), "price": note("a.csv", page.css("span.price::text").get())}
"""


def test_accept_writes_a_query_and_refuses_any_other_string(cli, shop, home):
    shop.add_function(SOURCE, "--url", shop.site.url("/tea/1"))
    shop.stock(price="cost")
    shop.day(status=1)
    file = shop.source / "reader.py"
    file.chmod(0o640)
    original = file.read_text()
    with home.store.write() as db:
        row = scrapers.named(db, "teas")
        before, _, after = row.offer.findings.diff.rpartition("a.csv")
        findings = replace(row.offer.findings, diff=f"{before}b.csv{after}")
        scrapers.save_scraper(db, replace(row, offer=replace(row.offer, findings=findings)))
    assert "changes more than queries" in cli("wrapper", "accept", "teas", status=2).stderr
    assert file.read_text() == original

    with home.store.write() as db:
        scrapers.save_scraper(db, row)
    cli("wrapper", "accept", "teas")
    assert file.read_text() == original.replace("span.price", "span.cost")
    assert file.stat().st_mode & 0o777 == 0o640
