"""Spiders with one habit each are read as their own crawl reads them."""

from tests.monitor.scrapers.conftest import FRAME, detail, listing
from tests.servers.web import Reply

HABITS = """
    import asyncio, datetime, requests, scrapy
    from scrapy import Request, signals
    from scrapy.exceptions import CloseSpider, DontCloseSpider
    from scrapy.spiders import XMLFeedSpider
    from scrapy.utils.defer import maybe_deferred_to_future

    YEAR = datetime.date.today().year

    class Base(scrapy.Spider):
        start_urls = ["SHOPtea/1"]
        def parse(self, response):
            yield {"name": response.css("h1::text").get()}

    class AsksFirst(Base):
        name = "asks_first"
        async def start(self):
            yield Request("SHOP" + requests.get("SHOPwhere").text)

    class DownloadsInStart(Base):
        name = "downloads_in_start"
        async def start(self):
            where = await maybe_deferred_to_future(self.crawler.engine.download(Request("SHOPwhere")))
            yield Request("SHOP" + where.text)

    class WhenIdle(Base):
        name, start_urls, todo = "when_idle", [], ["SHOPtea/2"]
        @classmethod
        def from_crawler(cls, crawler, *args, **kwargs):
            spider = super().from_crawler(crawler, *args, **kwargs)
            crawler.signals.connect(spider.idle, signals.spider_idle)
            return spider
        def idle(self):
            if self.todo:
                self.crawler.engine.crawl(Request(self.todo.pop()))
                raise DontCloseSpider

    class Closes(Base):
        name = "closes"
        def parse(self, response):
            yield from super().parse(response)
            raise CloseSpider("enough")
        def closed(self, reason):
            requests.post("SHOPupload")

    class Awaits(Base):
        name = "awaits"
        async def parse(self, response):
            await asyncio.sleep(0.01)
            yield {"depth": response.meta["depth"], "latency": response.meta["download_latency"]}

    class Retried(Base):
        name, start_urls = "retried", ["SHOPflaky"]

    class Endless(Base):
        name = "endless"
        async def start(self):
            for number in range(10**9):
                yield Request(f"SHOPtea/{number % 9 + 1}", dont_filter=True)

    class PassesItsMeta(Base):
        name, start_urls = "passes_its_meta", ["SHOP"]
        def parse(self, response):
            yield from response.follow_all(css="a.more", callback=super().parse, meta=response.meta)

    class Dated(Base):
        name, start_urls = "dated", [f"SHOPyear/{YEAR}"]

    class Feed(XMLFeedSpider):
        name, start_urls, itertag = "feed", ["SHOPfeed.xml"], "tea"
        def parse_node(self, response, node):
            return {"name": node.xpath("text()").get()}

    class Uploads(Base):
        name = "uploads"
        def parse(self, response):
            requests.post("SHOPupload")
            yield from super().parse(response)

    class TooLarge(Base):
        name, start_urls = "too_large", ["SHOPlarge"]
"""


def test_each_habit(cli, shop, home, clock):
    settings = home.path / "domdrift.toml"
    settings.write_text(settings.read_text().replace("[fetch]\n", "[fetch]\nmax_body = 100000\n"))
    tries = []
    shop.site["/flaky"] = lambda _: tries.append(1) or (detail(4) if len(tries) % 2 == 0 else Reply("busy", 503))
    shop.site["/where"], shop.site["/upload"], shop.site["/large"] = "tea/5", "taken", "x" * 200_000
    shop.site["/feed.xml"] = Reply("<teas><tea>Assam</tea></teas>", headers={"Content-Type": "application/xml"})
    shop.site[f"/year/{clock.now().year}"] = detail(1)
    shop.add_spiders(habits=HABITS)
    clock.sleep(365 * 86_400)
    shop.site[f"/year/{clock.now().year - 1}"] = Reply("gone", 404)
    shop.site[f"/year/{clock.now().year}"] = detail(2)
    assert shop.day(status=0) == []
    listed = {row["name"]: row for row in cli.json("wrapper", "list")}
    assert "--allow" in listed.pop("uploads")["why"] and "fetch.max_body" in listed.pop("too_large")["why"]
    assert {name: row["why"] for name, row in listed.items() if row["status"] != "ok"} == {}
    assert (len(listed), shop.site.seen("/upload")) == (10, [])
    cli("wrapper", "replay", "teas")


def test_a_few_odd_pages_among_the_samples_are_no_break(shop):
    spider = """
        import scrapy
        class Teas(scrapy.Spider):
            name, start_urls = "teas", ["SHOP"]
            def parse(self, response):
                yield from response.follow_all(css="a.more", callback=self.parse_tea)
            def parse_tea(self, response):
                yield {"name": response.css("h1::text").get().strip(), "price": response.css(".price::text").get()}
    """
    shop.add_spiders(teas=spider)
    shop.site["/"] = listing([9, 8, 7, 6, 5, 4])
    shop.site["/tea/9"] = FRAME.format(title="Gift cards", main="<p>Give a friend a year of tea.</p>")
    shop.site["/tea/8"] = detail(8, price="sold-out")
    assert shop.day(status=0) == []
