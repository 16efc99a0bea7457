"""Real Scrapy projects, in an environment of their own."""

import json

from tests.monitor.scrapers.conftest import FRAME, NAMES, listing
from tests.servers.web import Reply

TEAS = """
    import scrapy


    class Teas(scrapy.Spider):
        name = "teas"
        start_urls = ["SHOP"]

        def parse(self, response):
            for row in response.css("li.tea"):
                stock = row.css("span.stock::text").get()
                for link in row.css("a.more::attr(href)").getall():
                    yield response.follow(link, self.parse_tea, cb_kwargs={"stock": stock}, meta={"shelf": 2})

        def parse_tea(self, response, stock):
            price = response.css('span.price::text').get()
            yield {
                "name": response.css("h1.name::text").get(),
                "price": float(price.lstrip("£")),
                "stock": stock,
                "shelf": response.meta["shelf"],
            }
"""
CRAWLER = """
    import scrapy
    from itemloaders.processors import TakeFirst
    from scrapy.linkextractors import LinkExtractor
    from scrapy.loader import ItemLoader
    from scrapy.spiders import CrawlSpider, Rule


    class Tea(scrapy.Item):
        name = scrapy.Field(output_processor=TakeFirst())
        price = scrapy.Field(output_processor=TakeFirst())


    class Crawler(CrawlSpider):
        name = "crawler"
        start_urls = ["SHOP"]
        rules = [Rule(LinkExtractor(restrict_css="a.more"), callback="parse_tea")]

        def parse_tea(self, response):
            loader = ItemLoader(Tea(), response=response)
            loader.add_css("name", "h1.name::text")
            loader.add_xpath("price", "//span[@class='price']/text()")
            return loader.load_item()
"""


def test_a_listing_and_detail_spider_from_a_break_to_a_whole_crawl(cli, shop):
    assert '"stock": "3 left"' in shop.add_spiders(teas=TEAS).stdout
    assert (shop.watched(), shop.day(status=0)) == (["/", "/tea/0", "/tea/1", "/tea/2"], [])

    shop.stock(price="cost")
    (incident,) = shop.day(status=1)
    assert (incident["kind"], incident["subject"], incident["blame"]) == ("wrapper", "teas", "site")
    assert (incident["place"], incident["error"][:14]) == ("shop/spiders/teas.py:15", "AttributeError")
    assert incident["works_on_old_page"] is False
    (alert,) = shop.alerts()
    assert "shop/spiders/teas.py:15: price = response.css('span.price::text').get()" in alert
    assert "+        price = response.css('span.cost::text').get()" in alert
    assert len(shop.day()) == len(shop.alerts()) == 1
    assert not (shop.source / "pipeline-ran").exists()

    cli("wrapper", "accept", "teas", "--patch", incident["patch_id"])
    assert shop.incidents() == shop.day(status=0) == []
    assert shop.receiver.titles()[-1].endswith("scraper works again")
    wanted = [{"name": NAMES[n], "price": n + 4.5, "stock": f"{n + 3} left", "shelf": 2} for n in range(6)]
    assert shop.crawl("teas") == wanted


def test_a_project_is_imported_once_however_many_spiders_and_pages_it_has(cli, shop, tmp_path):
    many = f"""
        import scrapy

        with open({str(tmp_path / "imports")!r}, "a") as log:
            log.write(".")

        def parse(self, response):
            yield {{"name": response.css("h1::text").get()}}

        for n in range(30):
            made = {{"name": f"s{{n}}", "start_urls": [f"SHOPtea/{{n % 10}}"], "parse": parse, "__module__": __name__}}
            globals()[f"S{{n}}"] = type(f"S{{n}}", (scrapy.Spider,), made)
    """
    (tmp_path / "imports").touch()
    shop.add_spiders("--writable", tmp_path / "imports", many=many)
    assert len(shop.watched()) == 10 and (imports := (tmp_path / "imports").read_text()) in (".", "..")
    shop.stock(price="cost")
    assert shop.day() == [] and (tmp_path / "imports").read_text() == imports


def test_a_crawl_spider_with_an_item_loader(cli, shop):
    shop.add_spiders(crawler=CRAWLER)
    shop.stock(price="cost")
    (incident,) = shop.day()
    assert (incident["place"], incident["fields"]) == ("shop/spiders/crawler.py:21", ["price"])
    cli("wrapper", "accept", "crawler")
    assert shop.incidents() == []
    assert shop.crawl("crawler") == [{"name": NAMES[n], "price": f"£{n + 4}.50"} for n in range(6)]


def test_a_redesign_of_the_listing_and_the_details_is_one_patch_for_each_spider(cli, shop):
    shop.add_spiders(teas=TEAS, crawler=CRAWLER)
    shop.stock(link="open", price="cost", name="title")
    incidents = shop.day()
    assert sorted(one["subject"] for one in incidents) == ["crawler", "teas"]
    assert all("no longer leads to any request for parse_tea" in one["reason"] for one in incidents)
    for name in ("teas", "crawler"):
        cli("wrapper", "accept", name)
        assert [item["name"] for item in shop.crawl(name)] == NAMES[:6]
    assert shop.day(status=0) == []


def test_spiders_that_cannot_be_used_are_listed_and_the_project_is_followed(cli, shop):
    needy = "import scrapy\nclass Needy(scrapy.Spider):\n    name = 'needy'\n    def __init__(self, city): pass\n"
    said = shop.add_spiders(teas=TEAS, needy=needy, lost="import no_such\nclass Lost:\n    name = 'mislaid'\n").stderr
    assert "It is watching 1 of 3 spiders." in said
    assert "needy is unwatched: It does not start: TypeError" in said and "-a NAME=VALUE" in said
    assert "mislaid is unwatched: ModuleNotFoundError: No module named 'no_such'" in said

    shop.edit("shop/spiders/teas.py", '/"]', '/green"]')
    shop.site["/green"] = listing([7, 6, 5, 4])
    shop.write({"shop/spiders/crawler.py": CRAWLER})
    assert shop.day() == []
    assert shop.statuses() == {"crawler": "ok", "mislaid": "unwatched", "needy": "unwatched", "teas": "ok"}
    assert {"/", "/green", "/tea/0", "/tea/7"} <= set(shop.watched())

    shop.edit("shop/spiders/teas.py", "import scrapy", "import scrappy")
    assert shop.day(status=1) == []  # It may be a deploy.
    (incident,) = shop.day(status=1)
    assert (incident["kind"], incident["page"], "scrappy" in incident["reason"]) == ("wrapper-file", "", True)
    shop.edit("shop/spiders/teas.py", "import scrappy", "import scrapy")
    assert shop.day(status=0) == []


def test_a_spider_that_is_away_keeps_its_incident_and_is_retired_after_a_week(shop):
    shop.add_spiders(teas=TEAS, crawler=CRAWLER)
    shop.stock(price="cost")
    before = {incident["id"] for incident in shop.day()}
    (file := shop.source / "shop/spiders/crawler.py").rename(away := shop.source.parent / "crawler.py")
    assert {incident["id"] for incident in shop.day()} == before and shop.statuses()["crawler"] == "unwatched"
    away.rename(file)
    assert {incident["id"] for incident in shop.day()} == before and shop.statuses()["crawler"] == "broken"
    file.unlink()
    shop.day()
    assert "crawler is no longer watched" in shop.day()[-1]["reason"]
    shop.clock.sleep(7 * 86_400)
    assert [incident["subject"] for incident in shop.day()] == list(shop.statuses()) == ["teas"]


def test_a_sample_is_kept_while_it_is_linked_and_one_that_expires_is_no_outage(shop):
    shop.add_spiders(teas=TEAS)
    shop.stock([8, 7, 2, 1])
    shop.site["/tea/0"] = Reply("gone", 404)
    assert (shop.day(status=0), shop.watched()) == ([], ["/", "/tea/1", "/tea/2", "/tea/8"])
    shop.site["/tea/1"] = Reply("gone", 404)
    assert shop.day(status=0) == shop.day(status=0) == shop.alerts() == []
    assert shop.watched() == ["/", "/tea/2", "/tea/7", "/tea/8"]
    for number in (2, 7, 8):
        shop.site[f"/tea/{number}"] = Reply("gone", 404)
    assert {one["kind"] for one in shop.day()} == {"outage"}


def test_a_break_is_seen_though_every_sample_is_new(cli, shop):
    shop.add_spiders(teas=TEAS)
    shop.stock(range(5, 10), name="title")
    (incident,) = shop.day()
    assert incident["fields"] == ["name"]
    assert '+            "name": response.css("h1.title::text").get(),' in incident["patch"]


def test_the_ways_in_which_a_spider_starts(cli, shop):
    site, home = shop.site, shop.site.origin
    site["/map.xml"] = Reply(
        f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>{home}/tea/4</loc></url></urlset>',
        headers={"Content-Type": "application/xml"},
    )
    site["/search"] = lambda asked: FRAME.format(title="Found", main=f"<h1>{asked.sent.decode()}</h1>")
    spiders = """
        import dataclasses, scrapy
        from scrapy.spiders import SitemapSpider

        @dataclasses.dataclass
        class Heading:
            text: str

        class Base:
            async def parse(self, response):
                yield Heading(response.css("h1::text").get())

        class Mapped(Base, SitemapSpider):
            name, sitemap_urls = "mapped", ["SHOPmap.xml"]

        class Form(Base, scrapy.Spider):
            name = "form"
            async def start(self):
                yield scrapy.FormRequest("SHOPsearch", formdata={"q": "green"}, headers={"X-Shelf": "2"})

        class Api(Base, scrapy.Spider):
            name = "api"
            async def start(self):
                yield scrapy.http.JsonRequest("SHOPsearch", data={"q": 1})
    """
    rows = json.loads(shop.add_spiders("--format=json", all=spiders).stdout)
    read = {row["wrapper"]: row["first_items"][0]["text"] for row in rows if row["items"]}
    assert read == {"mapped": "Earl Grey", "form": "q=green", "api": '{"q": 1}'}
    assert {seen.headers.get("x-shelf") for seen in site.seen("/search")} == {"2", None}


def test_a_link_sends_out_no_variable(shop, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    shop.site["/"] = FRAME.format(title="Teas", main='<li class="tea"><a class="more" href="/tea/1?${KEY}">Bancha</a>')
    shop.add_spiders(teas=TEAS, status=None)
    assert len(shop.watched()) == 2 and "${" not in str(shop.watched())
    assert not any("hunter2" in seen.path for seen in shop.site.requests)


def test_a_helper_is_patched_only_if_the_other_spiders_that_use_it_pass(cli, shop, new_site):
    other = new_site()
    other["/"] = FRAME.format(
        title="Mugs", main='<h1>Mug</h1><span class="price">£9.00</span><b class="cost">£2.00</b>'
    )
    spider = """
        import scrapy
        from shop.helpers import price_of

        class One(scrapy.Spider):
            name, start_urls = "{}", ["{}"]
            def parse(self, response):
                yield {{"name": response.css("h1::text").get(), "price": price_of(response)}}
    """
    shop.write({"shop/helpers.py": 'def price_of(response):\n    return response.css("span.price::text").get()\n'})
    shop.add_spiders(teas=spider.format("teas", "SHOPtea/1"), mugs=spider.format("mugs", other.url()))
    shop.stock(price="cost")
    (incident,) = shop.day()
    assert '+    return response.css("span.price::text, span.cost::text").get()' in incident["patch"]

    other["/"] = FRAME.format(
        title="Mugs", main='<h1>Mug</h1><span class="cost">£2</span><span class="price">£9.00</span>'
    )
    shop.day()
    assert "No patch passed" in cli("wrapper", "check", "teas", status=1).stdout
