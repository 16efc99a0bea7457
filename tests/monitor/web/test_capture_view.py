"""The sanitised view of a capture, and its stylesheets."""

# ruff: noqa: E501 - the hostile page

import os
import threading

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select

from monitor.pipeline import stylesheet_fetches
from monitor.workers.process_pool import run_in_sandbox
from snapshots.db import schema
from tests.analysis import shop
from tests.monitor.web.conftest import configure, visitor
from tests.servers.web import Reply

HOSTILE = """<!doctype html><html onclick="fetch('{0}/click')"><head><base href="{0}/"><title>Lamps</title>
<meta http-equiv="refresh" content="600;url={0}/refresh"><link rel="preconnect" href="{0}"><link rel="icon" href="{0}/icon">
<link rel="stylesheet" href="{0}/sheet.css"><link rel="prefetch" href="{0}/prefetch"><script src="{0}/script"></script>
<style>@import "{0}/import"; @font-face {{ font-family: f; src: url({0}/font) }} body {{ font-family: f; opacity: 0 }}
h1 {{ background: image-set("{0}/set" 1x) }} p {{ background: u\\72l({0}/escaped); content: "</style><img src={0}/out>" }}</style>
</head><body background="{0}/ground" onload="parent.ran = 1"><h1 data-dd="7" data-dd-mark="added">Lamps</h1>
<script>parent.ran = 1</script><img src="{0}/img" srcset="{0}/srcset 2x" onerror="parent.ran = 1" name="querySelectorAll">
<img src="/sign-in"><a href="{0}/link" ping="{0}/ping">A link</a><a href="javascript:parent.ran = 1">A script</a>
<form action="{0}/form" name="body"><input type="image" src="{0}/input"><button formaction="{0}/action">Send</button></form>
<iframe src="{0}/frame" srcdoc="<script>top.ran = 1</script>"></iframe><object data="{0}/object"></object><embed src="{0}/embed">
<video poster="{0}/poster" src="{0}/video" autoplay></video><svg><image href="{0}/svg"/><use href="{0}/use#a"/>
<a xlink:href="{0}/svg-link"><text y="20">Drawn</text></a><set attributeName="onload" to="parent.ran = 1"/></svg>
<math><mtext><table><mglyph><style><img src={0}/mutated onerror="parent.ran = 1"></style></mglyph></table></mtext></math>
<noscript><img src="{0}/noscript"></noscript><p style="background: url({0}/inline)">{1}</p></body></html>"""


def styled(html, *hrefs):
    return html.replace("</head>", "".join(f'<link rel="stylesheet" href="{href}">' for href in hrefs) + "</head>")


def css(text):
    return Reply(text, headers={"Content-Type": "text/css"})


def stored_sheets(home):
    with home.store.read() as db:
        return db.scalar(select(func.count()).select_from(schema.stylesheets))


def test_a_hostile_capture_runs_nothing_and_requests_nothing(cli, site, new_site, open_tab):
    other = new_site("127.0.0.2")
    site["/"] = HOSTILE.format(other.origin, "Lamps for every room of the house. " * 30)
    cli("add", site.url())
    cli("check")
    site.requests.clear()
    tab, answered = open_tab("/healthz"), []
    tab.on("response", lambda response: answered.append(response.url))
    for path, scope in (("/captures/1/view", tab), ("/captures/1", tab.frame_locator(".view"))):
        policy = tab.goto(path).headers["content-security-policy"]
        assert (policy.startswith("sandbox ") or path == "/captures/1") and "allow-scripts" not in policy
        for text in ("A link", "A script", "Send"):
            scope.get_by_text(text, exact=True).click()
        expect(scope.locator("h1[data-dd]")).to_be_visible()
        assert scope.locator("script, form, [href], meta, iframe, [name], h1[data-dd-mark=added]").count() == 0
    expect(tab.locator(".choice").first).to_contain_text("Send")
    assert tab.evaluate("window.ran") is None
    assert other.requests == site.requests == []
    assert all("/captures/1" in url or "/static/" in url for url in answered), answered


def test_before_and_after_look_like_themselves_with_edits_and_fields_outlined(cli, home, site, clock, open_tab):
    site["/"], site["/a/site.css"] = styled(shop.page(), "a/site.css"), css('@import "../more.css"; h1 { --c: 1 }')
    site["/more.css"] = css("body { background: rgb(1, 2, 3) url(/ground.png) }")
    cli("add", site.url(), "--name=shop")
    cli("wrapper", "add", home.path / "lamps.yaml", "--page=shop", "--field=price=span.price::text")
    cli("check")
    site["/"], site["/a/site.css"] = styled(shop.REDESIGNED, "a/site.css"), css("body { background: rgb(4, 5, 6) }")
    clock.sleep(86_400)
    cli("check", status=1)
    tab = open_tab("/pages/1/change")
    before, after = (tab.frame_locator(f"[title={name}]") for name in ("Before", "After"))
    expect(before.locator("body")).to_have_css("background-color", "rgb(1, 2, 3)")
    expect(after.locator("body")).to_have_css("background-color", "rgb(4, 5, 6)")
    expect(before.locator("span.price[data-dd-mark=field]")).to_have_count(8)
    expect(before.locator("section.reviews")).to_have_attribute("data-dd-mark", "removed")
    expect(after.locator("[data-dd-mark=added]").first).to_be_visible()
    tab.get_by_label("Outline").select_option("edits")
    expect(before.locator("[data-dd-mark=field]")).to_have_count(0)


def test_the_stylesheets_of_many_hosts_take_one_worker(cli, home, new_site, monkeypatch):
    sites, workers = [new_site(f"127.0.0.{number}") for number in range(1, 5)], set()
    together = threading.Barrier(len(sites), timeout=60)

    def at_once(limits, setting, *call):
        together.wait()
        workers.add(run_in_sandbox(limits, setting, os.getpid))
        return run_in_sandbox(limits, setting, *call)

    monkeypatch.setattr(stylesheet_fetches, "run_in_sandbox", at_once)
    for number, one in enumerate(sites):
        one["/"] = styled(f"<html><head></head><p>{'Lamps for every room. ' * 30}</p>", "/own.css")
        one["/own.css"] = css(f"p {{ margin: {number}px }}")
    cli("add", *(one.url("/") for one in sites))
    cli("check")
    assert len(workers) == 1 and stored_sheets(home) == len(sites)


def test_stylesheets_are_fetched_rarely_politely_and_stored_once(cli, home, site, clock):
    site["/robots.txt"], site["/site.css"] = "User-agent: *\nDisallow: /private", css("h1 { color: teal }")
    site["/down.css"], site["/page.css"] = Reply(status=503), "<html>Not a stylesheet"
    for day, name in enumerate("ab"):
        site[f"/{name}"] = styled(shop.page(), "/site.css", "/private.css", "/down.css", "/page.css", "http://[")
        cli("add", site.url(f"/{name}"), f"--name={name}")
        cli("check")
        assert (len(site.seen("/site.css")), len(site.seen("/down.css"))) == (day + 1, day + 1)
        clock.sleep(86_400)
    site["/a"] = styled(shop.page(shop.INTRO + shop.products(9) + shop.REVIEWS), "/renamed.css")
    cli("check")
    assert site.seen("/renamed.css") == site.seen("/private.css") == cli.json("incidents") == []
    latest = cli.json("series", "a")[-1]["capture_id"]
    assert "color: teal" in visitor(home).get(f"/captures/{latest}/view").text
    assert "teal" not in visitor(home).get(f"/captures/{latest}/view?plain").text
    assert stored_sheets(home) == 1
    cli("remove", "a", "b", "--purge")
    assert stored_sheets(home) == 0


@pytest.mark.parametrize(
    ("setting", "own", "others"),
    [
        ("", 1, 0),
        ('stylesheets = "off"', 0, 0),
        ('stylesheets = "any"', 1, 0),
        ('stylesheets = "any"\nallow_private = true', 1, 1),
    ],
)
def test_other_hosts_need_the_setting_and_get_no_credentials(
    cli, home, site, new_site, monkeypatch, setting, own, others
):
    configure(home, setting + "\n")
    monkeypatch.setenv("SECRET", "hunter2")
    other = new_site("127.0.0.2")
    site["/"] = styled(shop.page(), "/site.css", other.url("/far.css"), "/${SECRET}.css")
    cli("add", site.url(), "--header=X-Key: ${SECRET}", "--cookie=session=s3")
    cli("check")
    assert [(one.headers["x-key"], one.headers["cookie"]) for one in site.seen("/site.css")] == [
        ("hunter2", "session=s3")
    ] * own
    assert [{"x-key", "cookie"} & one.headers.keys() for one in other.seen("/far.css")] == [set()] * others
    assert site.seen("/hunter2.css") == []


@pytest.mark.parametrize(("body", "shown"), [('{"a": "<b>"}', "&lt;b&gt;"), ("<rss><a>b</a></rss>", "&lt;rss&gt;")])
def test_json_and_xml_are_shown_as_text(cli, home, site, body, shown):
    site["/"] = body
    cli("add", site.url())
    cli("check")
    assert shown in visitor(home).get("/captures/1/view").text
