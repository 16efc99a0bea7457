"""The contract of a kind of wrapper: it runs, proposes and applies, and every command and screen takes it."""

import sys

import pytest

from tests.monitor.scrapers.conftest import detail, listing

FUNCTION = """
    from parsel import Selector

    def read(html, url):
        for tea in Selector(html).css("li.tea"):
            yield {"name": tea.css("a.more::text").get(), "stock": tea.css("span.stock::text").get()}
"""
COMMAND = FUNCTION + "\n    import json, sys\n    print(json.dumps(list(read(sys.stdin.read(), ''))))\n"
SPIDER = """
    import scrapy

    class Teas(scrapy.Spider):
        name = "teas"
        start_urls = ["SHOP"]

        def parse(self, response):
            for tea in response.css("li.tea"):
                yield {"name": tea.css("a.more::text").get(), "stock": tea.css("span.stock::text").get()}
"""
FIELDS = "--field=name=li.tea a.more::text", "--field=stock=li.tea span.stock::text"
RENAMED = listing().replace('"stock"', '"units"')


@pytest.fixture(
    params=["selectors", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("call", "command", "scrapy"))]
)
def kind(request, cli, shop):
    """The wrapper `teas`, of each kind in turn, which has read the shop once."""
    if request.param == "scrapy":
        shop.add_spiders(teas=SPIDER)
    elif request.param == "call":
        shop.add_function(FUNCTION, "--url", shop.site.url())
    elif request.param == "selectors":
        cli("wrapper", "add", shop.file, *FIELDS, "--url", shop.site.url())
    else:
        shop.write({"reader.py": COMMAND})
        command = f"--command={sys.executable} reader.py", "--source", shop.source
        cli("wrapper", "add", shop.file, *command, "--url", shop.site.url())
    return request.param


def written(shop):
    return [file.read_text() for file in (shop.file, *sorted(shop.source.rglob("*.py")))]


def test_it_runs_and_every_command_and_screen_takes_it(cli, shop, kind, browser, tmp_path):
    (entry,) = cli.json("wrapper", "list")
    assert (entry["name"], entry["kind"], entry["status"], entry["items"]) == ("teas", kind, "ok", 6)
    assert {row["status"] for row in cli.json("wrapper", "check", "teas")} == {"ok"}
    assert "Darjeeling" in cli("extract", "teas", "--format=csv").stdout
    assert [run["status"] for run in cli.json("wrapper", "replay", "teas")] == ["same"]
    cli("wrapper", "case", "teas", "--out", tmp_path / "case")
    assert [run["status"] for run in cli.json("wrapper", "replay", tmp_path / "case")] == ["same"]
    for command in ("export", "audit"):  # A command is not traced, so its selectors are not known.
        assert any("span.stock" in row["selector"] for row in cli.json("wrapper", command, "teas")) == (
            kind != "command"
        )
    for body, fits in ((listing(range(3, 9)), True), (detail(1), False)):
        (file := tmp_path / "page.html").write_text(body)
        assert [fit["fits"] for fit in cli.json("wrapper", "pick", file, status=int(not fits))] == [fits]
    assert "6 left" in browser.get("/scrapers/teas").text
    cli("wrapper", "remove", "teas")
    assert cli.json("wrapper", "list") == []


def test_it_proposes_and_changes_nothing_until_that_is_applied(cli, shop, kind, tmp_path):
    before, shop.site["/"] = written(shop), RENAMED
    (incident,) = shop.day(status=1)
    assert (incident["kind"], incident["subject"], incident["fields"]) == ("wrapper", "teas", ["stock"])
    assert (incident["blame"], shop.statuses(), written(shop)) == ("site", {"teas": "broken"}, before)
    cli("wrapper", "case", "teas", "--out", tmp_path / "case")
    assert [run["status"] for run in cli.json("wrapper", "replay", tmp_path / "case", status=1)] == ["broken"]
    if kind == "command":
        assert "No patch" in cli("wrapper", "accept", "teas", status=2).stderr
        shop.edit("reader.py", "span.stock", "span.units")
    else:
        assert "Another patch" in cli("wrapper", "accept", "teas", "--patch=0", status=2).stderr
        cli("wrapper", "accept", "teas", "--patch", incident["patch_id"])
        assert written(shop) == [text.replace("span.stock", "span.units") for text in before]
    assert (shop.day(status=0), shop.statuses()) == ([], {"teas": "ok"})
    assert [run["status"] for run in cli.json("wrapper", "replay", tmp_path / "case")] == ["mended"]


def test_it_takes_the_users_word_and_keeps_the_users_rules(cli, shop, kind):
    shop.site["/"] = listing().replace(" left<", "<").replace('"stock">', '"stock">/tea/stock/')
    assert len(shop.day(status=1)) == 1
    cli("wrapper", "accept", "teas", "--relearn")
    assert shop.day(status=0) == []
    shop.file.write_text(shop.file.read_text() + "expect: {min_items: 7}\n")
    (incident,) = shop.day(status=1)
    assert "`min_items` is 7" in incident["reason"]
    assert "breaks a rule of yours" in cli("wrapper", "accept", "teas", "--relearn", status=2).stderr
