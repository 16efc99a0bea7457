"""Fields of JSON and XML, and of JSON inside a page."""

import json

import pytest

from tests.analysis import shop
from tests.analysis.feeds import api, feed, renamed_key, teas, without
from tests.analysis.test_formats import wrapped
from tests.servers.web import Reply

PRICE = 'price: {jmespath: "items[].price"}'


def test_an_api_is_quiet_until_a_key_is_renamed_and_is_then_repaired(watched, cli):
    watched.start(PRICE, api=api())
    for day, size in enumerate((7, 5, 2, 0, 6), start=1):
        assert watched.day(api=api(teas(range(day * 10, day * 10 + size)))) == []
    assert cli.json("incidents") == []

    assert watched.day(api=api(renamed_key(teas(range(90, 96)), "price", "cost"))) == ["api price"]
    assert cli.json("series", "api")[-1]["verdict"] == "major"
    cli("wrapper", "accept", "w")
    assert "items[].cost" in watched.file.read_text() and "selector" not in watched.file.read_text()
    assert watched.day(api=api(renamed_key(teas(), "price", "cost"))) == []
    assert watched.incidents() == []


def in_page(data):
    return shop.page(shop.INTRO + f'<script type="application/ld+json">{json.dumps(data)}</script>')


COST = renamed_key(teas(), "price", "cost")
ROWS = "rows: {jmespath: 'items[]', fields: {price: {jmespath: price}}}"
IN_PAGE = "price: {selector: 'script::text', jmespath: offers.price}"


@pytest.mark.parametrize(
    ("fields", "before", "after", "written"),
    [
        (PRICE, api(), api(wrapped(teas())), "items[].price.amount"),
        (PRICE, api(), json.dumps({"data": {"teas": COST}}), "data.teas[].cost"),
        ("price: {jmespath: '[].price'}", json.dumps(teas()), api(), "items[].price"),
        ("price: {jmespath: 'items[?stock > `0`].price'}", api(), api(COST), "items[?stock > `0`].cost"),
        ("name: {jmespath: 'items[?price > `5`].name'}", api(), api(COST), "items[?cost > `5`].name"),
        (ROWS, api(), api(COST), "jmespath: 'cost'"),
        (ROWS, api(), api(COST, key="teas"), "teas[]"),
        (IN_PAGE, in_page({"offers": teas()[2]}), in_page({"offers": COST[2]}), "offers.cost"),
        ("price: '//entry/g:price/text()'", feed(), feed(price="<g:cost>{}</g:cost>"), "//entry/g:cost/text()"),
        ("price: '//entry/g:price'", feed(), feed(price="<offer><g:price>{}</g:price></offer>"), "entry/offer/g:price"),
        ("name: '//entry/title/text()'", feed(), feed(item="item"), "//item/title/text()"),
        ("name: '//a:entry/a:title'\nnamespaces: {a: 'urn:atom'}", feed(), feed(item="item"), "//a:item/a:title"),
        ("rows: {selector: //entry, fields: {id: ./@id}}", feed(), feed().replace(" id=", " key="), "./@key"),
    ],
)
def test_a_key_that_is_renamed_moved_or_wrapped(watched, cli, fields, before, after, written):
    watched.start(fields, api=before)
    assert watched.day(api=after)
    cli("wrapper", "accept", "w")
    assert written in watched.file.read_text()
    assert watched.day(api=after + "\n") == []


def test_a_key_that_is_gone_is_not_repaired_with_a_stranger(watched, cli):
    watched.start(PRICE, api=api())
    assert watched.day(api=api(without(teas(origin="India", sold=80_000), "price"))) == ["api price"]
    assert "No repair is on offer" in cli("wrapper", "accept", "w", status=2).stderr


def test_a_fill_rate_that_drops(watched):
    watched.start(PRICE, api=api(teas(range(30))))
    assert watched.day(api=api([*teas(range(5)), *teas(range(5, 30), price=None)])) == ["api price"]


def test_a_feed_that_is_suddenly_empty_is_told_until_the_user_says_that_it_may_be(watched, cli):
    watched.start("name: //entry/title", api=feed())
    assert watched.day(api=feed([])) == ["api name"]
    cli("wrapper", "accept", "w", "--relearn")
    assert [watched.day(api=body) for body in (feed(), feed([]), feed())] == [[], [], []]


def test_repair_and_suggest_on_two_files(cli, tmp_path):
    (old := tmp_path / "old.json").write_text(api())
    (new := tmp_path / "new.json").write_text(api(COST))
    found = cli.json("repair", old, new, "--selector=items[].price", "--selector=items[].name", status=1)
    assert [(one["status"], one["repair"]) for one in found] == [("repaired", "items[].cost"), ("ok", None)]
    assert cli.json("wrapper", "suggest", old, "--text=Assam tea 0")[0]["selector"] == "jmespath:items[].name"
    assert "`items[].cost` is new" in cli("diff", old, new, status=1).stdout


def test_import_search_export_and_report(cli, home, tmp_path):
    (folder := tmp_path / "days").mkdir()
    for day, body in enumerate((api(), api(teas(range(8))), api(COST)), start=1):
        (folder / f"2025-03-0{day}.json").write_text(body)
    cli("import", "folder", folder, "--url=https://api.test/teas", "--name=teas")
    assert [row["verdict"] for row in cli.json("series", "teas")] == ["first", "minor", "major"]
    assert [hit["page"] for hit in cli.json("search", "darjeeling")] == ["teas"]
    cli("export", "folder", tmp_path / "out", "teas")
    assert [file.suffix for file in (tmp_path / "out").rglob("*.*")] == [".json"] * 3
    cli("export", "warc", warc := tmp_path / "teas.warc.gz")
    cli("--home", tmp_path / "other", "import", "warc", warc)
    assert len(cli.json("--home", tmp_path / "other", "series", "teas")) == 3


def test_a_page_that_was_only_ever_an_outage_starts_to_work_quietly(cli, home, site, clock, new_site):
    hook = new_site()
    hook["/"] = "ok"
    alerts = f'[alerts]\nconfirm_after = 0\nurls = ["{hook.url().replace("http", "json")}"]\n'
    (home.path / "domdrift.toml").write_text((home.path / "domdrift.toml").read_text() + alerts)
    site["/"] = Reply(api(), headers={"Content-Type": "application/json"})
    cli("add", site.url(), "--name=api", "--read-as=html")
    assert cli.json("check", status=1)[0]["reason"] == "the body is not HTML but JSON"
    cli("edit", "api", "--clear=read-as")
    clock.sleep(60)
    assert cli.json("check")[0]["verdict"] == "unchanged"
    assert (cli.json("incidents"), len(hook.requests)) == ([], 1)


@pytest.mark.parametrize(("key", "sums"), [("shipping", [4, 3, 5, 2, 7, 6]), ("deposit", [62, 51, 41, 31, 21, 11])])
def test_a_new_key_with_other_data_does_not_take_the_place_of_one_that_is_gone(watched, cli, key, sums):
    def answer(key, sums):
        return json.dumps({"items": [{"name": f"Tea {row}", key: f"${paid}.50"} for row, paid in enumerate(sums)]})

    watched.start(PRICE, api=answer("price", [24, 61, 38, 19, 47, 55]))
    assert watched.day(api=answer(key, sums)) == ["api price"]
    assert "No repair is on offer" in cli("wrapper", "accept", "w", status=2).stderr
