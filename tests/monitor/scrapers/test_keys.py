"""Scrapers that read JSON and XML."""

import json

import pytest

from tests.analysis.feeds import api, feed, renamed_key, teas
from tests.analysis.test_formats import wrapped
from tests.monitor.scrapers.test_fix import applied, fix  # noqa: F401
from tests.servers.web import Reply

COST = api(renamed_key(teas(), "price", "cost"))
READER = """import json, jmespath
KEY = "price"

def read(html, url):
    data = json.loads(html)
    for tea in data["items"]:
        yield {{"name": tea["name"], "price": {}}}
"""


@pytest.mark.parametrize(
    ("expression", "new", "written"),
    [
        ('tea["price"]', COST, '"price": tea["cost"]'),
        ("tea.get('price')", COST, "\"price\": tea.get('cost')"),
        ('tea["price"] if "price" in tea else None', COST, 'tea["cost"] if "cost" in tea'),
        ("tea[KEY]", COST, 'KEY = "cost"'),
        ('jmespath.search("price", tea)', COST, 'jmespath.search("cost", tea)'),
        ('float(tea["price"])', api(wrapped(teas())), 'tea["price"]["amount"]'),
        ('tea["price"]', json.dumps({"data": {"teas": teas()}}), 'in data["data"]["teas"]:'),
    ],
)
def test_a_literal_key_is_patched(fix, source, expression, new, written):  # noqa: F811
    (source / "reader.py").write_text(READER.format(expression))
    answer = fix(api(), new)
    assert answer["status"] == "patched", answer
    assert written in applied(source, answer)
    assert fix(new, new, status=0)["status"] == "ok"


def test_a_key_that_is_gone_names_its_line(fix, source):  # noqa: F811
    (source / "reader.py").write_text(READER.format('tea.get("price")'))
    answer = fix(api(), api([{"name": tea["name"]} for tea in teas()]))
    assert (answer["status"], answer["patch"]) == ("broken", None)
    assert "reader.py:7" in json.dumps(answer)


SPIDER = """
    import scrapy

    class Teas(scrapy.Spider):
        name, start_urls = "teas", ["SHOPapi"]
        def parse(self, response):
            for tea in {}:
                yield {{"name": {}, "price": {}}}
"""
PLAIN_FEED = feed(price="<price>{}</price>").replace(' xmlns="urn:atom"', "")


@pytest.mark.parametrize(
    ("parts", "kind", "before", "after"),
    [
        (('response.json()["items"]', 'tea["name"]', 'tea["price"]'), "json", api(), COST),
        (
            ('response.jmespath("items[]")', 'tea.jmespath("name").get()', 'tea.jmespath("price").get()'),
            "json",
            api(),
            COST,
        ),
        (
            ('response.xpath("//entry")', 'tea.xpath("title/text()").get()', 'tea.xpath("price/text()").get()'),
            "xml",
            PLAIN_FEED,
            PLAIN_FEED.replace("price>", "cost>"),
        ),
    ],
    ids=["json", "jmespath", "xml"],
)
def test_a_spider(cli, shop, parts, kind, before, after):
    shop.site["/api"] = Reply(before, headers={"Content-Type": f"application/{kind}"})
    shop.add_spiders(teas=SPIDER.format(*parts))
    shop.site["/api"] = Reply(after, headers={"Content-Type": f"application/{kind}"})
    (incident,) = (one for one in shop.day() if one["kind"] == "wrapper")
    assert "cost" + parts[2].partition("price")[2] in incident["patch"]
    assert "shop/spiders/teas.py:7" in json.dumps(incident)
