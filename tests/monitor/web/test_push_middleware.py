"""Real crawls, through the file that `wrapper middleware` prints."""

import json
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from monitor.pipeline.outcomes import finish_backlog
from monitor.web.server import serving
from monitor.web.tokens import push_token_of
from tests.servers.web import Reply

SETTINGS = """
SPIDER_MODULES = ["shop"]
SPIDER_MIDDLEWARES = {"domdrift_push.PushMiddleware": 10}
DOMDRIFT_PUSH_SAMPLES = 2
TELNETCONSOLE_ENABLED = False
LOG_LEVEL = "WARNING"
"""
SPIDER = """
import os, scrapy

class Shop(scrapy.Spider):
    name = "shop"
    start_urls = [os.environ["SHOP"] + "/?api_key=hunter2&page=1"]

    def parse(self, response):
        yield scrapy.Request(os.environ["SHOP"] + "/login", self.account, "POST", body="password=hunter2")
        for link in response.css("a::attr(href)").getall():
            yield response.follow(link, self.product, headers={"X-Key": "hunter2"}, meta={**response.meta})

    def account(self, response):
        yield response.follow("/orders", self.orders)

    async def orders(self, response):
        pass

    def product(self, response):
        yield {"name": response.css("h1::text").get(), "price": response.css("span.price::text").get()}
"""


def stock(site, price="price"):
    links = "".join(f'<li><a href="/pan/{number}">Pan {number}</a>' for number in range(6))
    site["/?api_key=hunter2&page=1"] = Reply(f"<h1>Pans</h1><ul>{links}</ul>", headers={"Set-Cookie": "id=hunter2"})
    site["/login"] = site["/orders"] = "<h1>Your account</h1>"
    for number in range(6):
        site[f"/pan/{number}"] = f'<h1>Pan {number}</h1><p>Costs <span class="{price}">{number}9.00</span></p>'


@pytest.fixture
def crawl(cli, site, tmp_path, scrapy_python):
    (project := tmp_path / "project").mkdir()
    (project / "domdrift_push.py").write_text(cli("wrapper", "middleware").stdout)
    (project / "scrapy.cfg").write_text("[settings]\ndefault = settings\n")
    (project / "settings.py").write_text(SETTINGS)
    (project / "shop.py").write_text(SPIDER)
    stock(site)

    def run(url, token="the-push-token"):
        environment = {"SHOP": site.origin, "DOMDRIFT_PUSH_URL": url, "DOMDRIFT_PUSH_TOKEN": token}
        command = [scrapy_python, "-m", "scrapy", "crawl", "shop", "-O", "items.json"]
        done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, check=True)
        assert len(json.loads((project / "items.json").read_text())) == 6, done.stderr
        assert "ERROR" not in done.stderr and token not in done.stderr
        return done.stderr

    return run


def test_a_crawl_pushes_a_sample_and_raises_an_incident(crawl, cli, home, site, tmp_path):
    with serving(home, 0) as port:
        crawl(f"http://127.0.0.1:{port}", push_token_of(home))
        listed = {page["url"].removeprefix(site.origin): page["tags"] for page in cli.json("list")}
        assert listed == {path: ["shop"] for path in ("/?page=1", "/orders", "/pan/0", "/pan/1")}
        cli("wrapper", "add", tmp_path / "prices.yaml", "--url=*/pan/*", "--field=price=span.price::text")
        stock(site, price="amount")
        crawl(f"http://127.0.0.1:{port}", push_token_of(home))
        finish_backlog(home)
    assert {incident["kind"] for incident in cli.json("incidents")} == {"wrapper"}
    assert not any("domdrift" in request.headers["user-agent"] for request in site.requests)


def test_a_pushed_project_is_run_on_its_pushes_and_never_fetched(crawl, cli, home, site, tmp_path, scrapy_python):
    project = tmp_path / "project"
    (project / "shop.py").write_text(
        SPIDER.replace('os.environ["SHOP"]', repr(site.origin)).replace("api_key=hunter2&", "")
    )
    site["/?page=1"] = "<h1>Pans</h1>" + "".join(f'<li><a href="/pan/{number}">Pan</a>' for number in range(6))
    cli("wrapper", "add", tmp_path / "pans.yaml", "--scrapy", project, "--python", scrapy_python, "--pushed")
    with serving(home, 0) as port:
        for price in ("price", "amount"):
            stock(site, price)
            crawl(f"http://127.0.0.1:{port}", push_token_of(home))
            finish_backlog(home)
    cli("check", status=1)
    (incident,) = cli.json("incidents")
    assert "span.amount::text" in cli.json("incidents", incident["id"])["patch"]
    assert not any("domdrift" in request.headers["user-agent"] for request in site.requests)


def test_it_sends_no_secret_and_goes_on_after_a_refusal(crawl, site, new_site):
    monitor = new_site()
    monitor.reply_to = lambda _: Reply("too large", 413) if len(monitor.requests) == 1 else Reply(status=201)
    assert "too large" in crawl(monitor.url("/watch/"))
    assert site.seen("/pan/0")[0].headers["cookie"] == "id=hunter2"
    assert len(monitor.requests) == 4 and "hunter2" not in repr(monitor.requests)
    for request in monitor.requests:
        assert request.headers["authorization"] == "Bearer the-push-token"
        assert urlsplit(request.path).path == "/watch/api/v1/captures"
    sent = {query["url"][0]: query for query in (parse_qs(urlsplit(one.path).query) for one in monitor.requests)}
    assert sent[site.url("/pan/1")]["parent"] == [site.url("/?page=1")]


def test_a_crawl_ends_whole_while_domdrift_hangs(crawl, new_site):
    monitor, released = new_site(), threading.Event()
    monitor.reply_to = lambda _: released.wait() and None
    try:
        # It has left before its first push has even timed out.
        assert "domdrift" not in crawl(monitor.origin)
    finally:
        released.set()
    assert len(monitor.requests) == 1
