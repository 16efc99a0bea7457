import json
from urllib.parse import parse_qsl

import pytest

from monitor.home import SETTINGS_FILE
from tests.conftest import QUICK_SETTINGS
from tests.monitor.web.conftest import visitor
from tests.servers.web import Reply

KETTLES = "Copper kettles boil fast. We sell copper kettles, and the lids of copper kettles."


def article(text, *links, nav=""):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return f'<html lang=en><title>T</title><nav><a href="{nav}">n</a></nav><main><p>{text}</p><p>{anchors}</main>'


def product(name):
    return (
        f"<nav><a href=/>Home</a><a href=/logout>Out</a></nav><main class=product><div class=photo><img></div>"
        f"<dl class=facts><dt>Name<dd>{name}</dl><span class=price>9</span><form class=buy><button>Buy</button></form>"
    )


def settle(home, more="", delay=0):
    (home.path / SETTINGS_FILE).write_text(QUICK_SETTINGS.replace("host_delay = 0", f"host_delay = {delay}") + more)


@pytest.fixture
def other(new_site):
    return new_site("127.0.0.2")


def test_the_strategies_are_merged(cli, home, site, other, new_site):
    far = new_site("127.0.0.3")
    links = [other.url(path) for path in ("/a", "/a?utm_source=x#top", "/copy", "/moved", "/barred", "/gone")]
    site["/"] = article(KETTLES, *links, "/own", nav=other.url("/advert"))
    site["/cats"] = article("Cats purr at night.")
    other["/robots.txt"] = "User-agent: *\nDisallow: /barred"
    other["/a"] = article(KETTLES + " Tin lines them.", far.url("/b"), site.url("/back"))
    other["/copy"] = "<!-- a mirror -->" + article(KETTLES + " Tin lines them.", far.url("/b"), far.url("/c"))
    other["/moved"] = Reply(status=301, headers={"Location": "/a"})
    far["/b"] = article("Mining ore.", other.url("/deep"))
    cli("add", site.url(), site.url("/cats"), other.url("/a"))
    cli("check")
    result = cli("discover", site.url(), "--format=json", "--add", "--tag=found")
    both, linked = json.loads(result.stdout)
    assert (both["url"], both["strategies"]) == (other.url("/a"), ["links", "neighbours", "keyqueries"])
    assert "cosine" in both["why"] and "copper kettles" in both["why"]
    assert linked["why"] == f"linked from {other.url('/a')} as “more”"
    assert all(told in result.stderr for told in ("2: a duplicate", "robots.txt", "404", "--max-depth", "added 1"))
    assert not any([*map(other.seen, ("/advert", "/barred", "/deep")), *map(site.seen, ("/own", "/back"))])
    assert cli.json("show", far.url("/b"))["tags"] == ["found"]
    cli("remove", far.url("/b"))
    assert cli.json("discover", site.url(), "--strategy=links", "--add")[1]["state"] == "removed"


@pytest.mark.parametrize("order", ["breadth", "in-degree", "pagerank"])
def test_pages_of_the_same_template(cli, home, site, other, order):
    site["/"] = article("Welcome", "/list", other.url("/p"))
    site["/list"] = article("All wares", "/p/1", "/p/2", "/p/3", "/away")
    site["/away"] = Reply(status=302, headers={"Location": other.url("/elsewhere")})
    other["/elsewhere"] = product("foreign")
    for number, name in enumerate(("kettle", "pan", "ladle"), 1):
        site[f"/p/{number}"] = product(name)
    cli("add", site.url("/p/1"), "--header=X-Key: secret", "--cookie=id=7")
    found = cli.json("discover", site.url("/p/1"), "--same-template", "--with-credentials", f"--order={order}", "--add")
    assert [row["url"] for row in found] == [site.url("/p/2"), site.url("/p/3")]
    cli("check")
    assert [seen.headers["x-key"] for seen in site.seen("/p/2")] == ["secret"] * 2
    assert not site.seen("/logout") and not other.seen("/p")
    assert not any({"x-key", "cookie"} & set(seen.headers) for seen in other.requests)


def test_links_are_followed_and_added_without_the_pages_credentials(cli, home, site):
    site["/p/1"] = product("kettle") + "<a href=/orders/7/cancel>Cancel</a><a href=/p/2>Next</a>"
    site["/p/2"] = product("pan")
    credentials = "--header=X-Key: made-up", "--cookie=session=made-up", "--header=Accept-Language: de"
    cli("add", site.url("/p/1").replace("//", "//ana:made-up@"), "--name=kettle", *credentials)
    assert "--with-credentials" in cli("discover", "kettle", "--same-template", "--add").stderr
    cli("check")
    assert len(site.seen("/orders/7/cancel")) == 1
    assert [seen.headers["accept-language"] for seen in site.seen("/p/2")] == ["de", "de"]
    signed_in = {seen.path for seen in site.requests if {"x-key", "cookie", "authorization"} & set(seen.headers)}
    assert signed_in == {"/p/1"}


def test_a_private_pages_links_that_hold_a_key_are_left_out(cli, home, site, other):
    own_links = ["/stop?token=for-ana-only", "/v1/made-up-key-1/reset"]
    foreign_links = [other.url("/leave?token=for-ana-only"), other.url("/?from=made-up-key-1")]
    site["/p?api_key=made-up-key-1"] = article(KETTLES, *own_links, *foreign_links, "/plain", other.url("/plain"))
    cli("add", site.url("/p?api_key=made-up-key-1"), "--name=mine")
    for option in ("--same-template", "--strategy=links"):
        assert "2 links with a key" in cli("discover", "mine", option).stderr
    assert site.seen("/plain") and not any(map(site.seen, own_links))
    cli("discover", "mine", "--same-template", "--with-credentials")
    assert all(map(site.seen, own_links))
    assert {seen.path for seen in other.requests} == {"/robots.txt", "/plain"}


@pytest.mark.parametrize(("limit", "days"), [("--max-pages=3", 2), ("--max-depth=3", 3), ("--max-time=45", 2)])
def test_an_endless_calendar_is_no_trap(cli, home, site, limit, days):
    settle(home, delay=10)
    site["/p"] = product("pan") + "<a href=/day/1>Events</a>"
    for day in range(1, 99):
        site[f"/day/{day}"] = article(f"Day {day}", f"/day/{day + 1}")
    cli("add", site.url("/p"))
    assert limit.partition("=")[0] in cli("discover", site.url("/p"), "--same-template", limit).stderr
    assert sum(seen.path.startswith("/day") for seen in site.requests) == days


def test_links_get_no_secrets(cli, home, site, other, monkeypatch, tmp_path):
    monkeypatch.setenv("TOKEN", "hunter22")
    links = other.url("/?k=${TOKEN}"), other.url("/echo?k=hunter22"), (tmp_path / "f").as_uri(), "javascript:go()"
    site["/"], other["/?k=$%7BTOKEN%7D"] = article(KETTLES, *links), article("Thanks")
    cli("add", site.url(), "--header=X-Key: ${TOKEN}")
    assert len(cli.json("discover", site.url(), "--add")) == 1
    cli("check")
    assert len(other.seen("/?k=$%7BTOKEN%7D")) == 2 and "hunter22" not in str(other.requests)


def test_a_public_page_does_not_lead_to_a_private_one(cli, home, site, other, monkeypatch):
    for module in ("fetch.addresses", "fetch.fetcher"):
        monkeypatch.setattr(f"monitor.{module}.is_public", lambda address: address == "127.0.0.1")
    site["/"], other["/"] = article(KETTLES, other.url()), article("Inside")
    cli("add", site.url())
    assert "not a public address" in cli("discover", site.url(), "--add").stderr
    assert not other.requests
    settle(home, "allow_private = true")
    cli("discover", site.url(), "--add")
    settle(home)
    assert "not a public address" in cli("check", other.url(), status=1).stdout
    assert len(other.seen("/")) == 1


def test_keyqueries_on_searxng(cli, home, site, other, new_site):
    engine, answers = new_site("127.0.0.3"), []
    engine.reply_to = lambda _: answers[-1]
    urls = [site.url(), other.url("/x"), "ftp://127.0.0.2/"]
    answers.append(Reply(json.dumps({"results": [{"url": url, "title": "X"} for url in urls]})))
    site["/"] = article(KETTLES)
    cli("add", site.url(), "--name=shop")
    cli("check")
    ask, setting = ("discover", "shop", "--strategy=keyqueries"), f'\n[discover]\nsearxng = "{engine.url()}"'
    settle(home, setting)
    assert cli.json(*ask) == []  # A loopback engine's results still count as public.
    assert engine.requests[0].path.startswith("/search?q=%22") and engine.requests[0].path.endswith("&format=json")
    settle(home, "allow_private = true" + setting)
    assert [(row["url"], row["title"]) for row in cli.json(*ask)] == [(other.url("/x"), "X")]
    answers.append(Reply("Forbidden", 403))
    assert "search.formats" in cli(*ask).stderr


@pytest.mark.parametrize(
    ("entry", "afterwards", "reason"),
    [
        ({"url": "/?api_key=made-up"}, None, "has a key in its URL"),
        ({"cookies": {"id": "7"}}, None, "is fetched with credentials"),
        ({"headers": {"X-Customer": "7"}}, None, "is fetched with credentials"),
        ({"body": "account=7"}, None, "is fetched with a request body"),
        ({"pushed": True}, "push", "is pushed"),
        ({}, "push", "had its last good capture pushed"),
        ({"url": "/?api_key=made-up"}, "edit", "had its last good capture fetched with another request"),
    ],
)
def test_outside_services_hear_of_a_private_page_only_if_it_is_shared(
    cli, home, site, other, clock, entry, afterwards, reason
):
    paper = '<meta name="citation_doi" content="10.1234/kettles">' + article(KETTLES)
    site["/"] = site["/?api_key=made-up"] = paper
    cli("add", "--from=-", stdin=json.dumps([entry | {"name": "paper", "url": site.url(entry.get("url", "/"))}]))
    cli("check")
    clock.sleep(60)
    if afterwards == "push":
        pushing = {"query_string": {"url": site.url()}, "data": paper + "<p>For Ana", "content_type": "text/html"}
        assert visitor(home).post("/api/v1/captures", **pushing).status_code == 201
    if afterwards == "edit":
        cli("edit", "paper", "--url", site.url())
    settle(home, f'[discover]\nsearxng = "{other.url()}"\nopenalex_key = "k"\nopenalex_url = "{other.url()}"')

    told = cli("discover", "paper").stderr
    assert f"{reason}, so SearXNG was not asked" in told and f"{reason}, so OpenAlex was not asked" in told
    assert other.requests == []
    cli("discover", "paper", "--share")
    assert [seen.path.partition("?")[0] for seen in other.requests] == ["/search", "/works/doi:10.1234/kettles"]


def test_bad_input(cli, home, site):
    cli("add", site.url(), "--name=shop")
    for options, said in {
        "--tag=x": "Give --add too",
        "--with-credentials": "Give --same-template too",
        "--same-template --share": "Leave out --share",
        "--max-time=0": "leaves no time",
        "--max-time=soon": "not a duration",
        "--same-template --strategy=links": "a search of its own",
    }.items():
        assert said in cli("discover", "shop", *options.split(), status=2).stderr
    assert "answered 404" in cli("discover", "shop", status=3).stderr


def test_the_failures_of_searxng_are_told_as_they_are(cli, home, site, other):
    failed = Reply(json.dumps({"results": [], "unresponsive_engines": [["one", "CAPTCHA"]]}))
    other.reply_to = lambda handler: failed if handler.headers["accept-language"] else Reply(status=429)
    site["/"] = article(KETTLES)
    cli("add", site.url(), "--name=shop")
    cli("check")
    settle(home, f'[discover]\nsearxng = "{other.url()}"')
    assert "engines failed (one: CAPTCHA)" in cli("discover", "shop", "--strategy=keyqueries").stderr
    assert len(other.requests) == 1


def test_citing_papers_come_from_openalex(cli, home, site, other, monkeypatch):
    def openalex(handler):
        path, _, query = handler.path.partition("?")
        asked = dict(parse_qsl(query))
        if asked["api_key"] != "hunter2":
            return Reply(status=401)
        if path == "/works/doi:10.1234/kettles":
            return Reply('{"id": "https://openalex.org/W7"}')
        assert (asked["filter"], asked["per_page"]) == ("cites:W7", "100")
        return pages[asked["cursor"]]

    def results(cursor, *works):
        return Reply(json.dumps({"meta": {"next_cursor": cursor}, "results": works}))

    landing = {"doi": None, "display_name": "Lids", "primary_location": {"landing_page_url": "https://lids.example/"}}
    pages = {"*": results("b", {"doi": "https://doi.org/10.1/a", "display_name": "Tin"}, {"doi": None})}
    pages |= {"b": results("c", landing), "c": results(None)}
    other.reply_to, ask = openalex, ("discover", "paper", "--strategy=citations", "--format=json")
    site["/"] = '<meta name="citation_doi" content="doi:10.1234/kettles">' + article(KETTLES)
    cli("add", site.url(), "--name=paper")
    cli("check")
    assert "discover.openalex_key" in cli(*ask, status=2).stderr
    settle(home, f'[discover]\nopenalex_key = "${{KEY}}"\nopenalex_url = "{other.url()}"')
    monkeypatch.setenv("KEY", "hunter2")
    assert [(row["url"], row["title"], row["why"]) for row in json.loads(cli(*ask).stdout)] == [
        ("https://doi.org/10.1/a", "Tin", "cites 10.1234/kettles"),
        ("https://lids.example/", "Lids", "cites 10.1234/kettles"),
    ]
    pages["b"] = Reply(status=429)
    cut_short = cli(*ask)
    assert (
        len(json.loads(cut_short.stdout)) == 1 and "allowance" in cut_short.stderr and "hunter" not in cut_short.output
    )
    monkeypatch.setenv("KEY", "wrong")
    assert "refused the key" in cli(*ask).stderr
