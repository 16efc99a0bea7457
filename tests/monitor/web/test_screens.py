"""What people met when they used the dashboard, each in a real browser."""

import csv
import re
import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from monitor.pages.watchlist import draft_page
from monitor.web.tokens import token_of
from snapshots.tables import pages
from tests.analysis import shop
from tests.analysis.feeds import api, feed, renamed_key, teas
from tests.monitor.web.conftest import configure
from tests.servers.web import Reply


def press(tab, name):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name, exact=True).click()


@pytest.fixture
def history(cli, site, clock):
    def watch(*bodies, apart=timedelta(days=1)):
        cli("add", site.url(), "--name=shop")
        for body in bodies:
            site["/"] = body
            clock.moment += apart
            cli("check", status=None)

    return watch


def test_health_outlasts_the_verdict(cli, home, site, clock, redesign, open_tab):
    redesign()
    for name, bodies in {
        "down": [Reply(status=503)] * 2,
        "new": [shop.page(), shop.REDESIGNED],
        "fine": [shop.page()] * 2,
    }.items():
        site[f"/{name}"] = bodies
        cli("add", site.url(f"/{name}"), f"--name={name}")
    for _ in range(3):
        clock.sleep(86_400)
        cli("check", status=None)
    expected = {"shop": "broken", "down": "failing", "new": "changed", "fine": "ok"}
    assert {one["name"]: one["health"] for one in cli.json("list")} == expected
    tab = open_tab("/")
    expect(tab.locator("main h2").first).to_have_text("0 of 1 wrapper ok")
    for name, health in expected.items():
        assert [one["name"] for one in tab.request.get(f"/api/v1/pages?health={health}").json()["pages"]] == [name]
    tab.get_by_role("link", name="changed 1", exact=True).click()
    expect(tab.locator(".pages tbody tr")).to_have_text([re.compile(r"new.*changed\s+unchanged", re.DOTALL)])
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download pages.csv").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert {row["page"]: row["health"] for row in rows} == {"new": "changed"}


def test_notes_are_kept_and_an_accepted_redesign_stays_marked(cli, redesign, open_tab):
    redesign()
    tab = open_tab("/incidents/1")
    for note, action in (
        ("Asked the shop", "Acknowledge"),
        ("No answer", "Only add the note"),
        ("", "Accept as the new normal"),
    ):
        tab.get_by_label("A note to keep with it").fill(note)
        press(tab, action)
    expect(tab.locator(".history li")).to_contain_text(["Asked the shop", "No answer", "Accepted as the new normal"])
    told = cli.json("incidents", 1)
    assert (told["state"], told["ending"], len(told["history"])) == ("resolved", "accepted", 3)
    tab.goto("/incidents?state=resolved")
    expect(tab.locator(".incident .badge")).to_have_text(["accepted"])
    tab.goto("/pages/1")
    expect(tab.locator(".calendar rect.accepted")).to_have_count(1)
    expect(tab.locator(".plot .flag.accepted")).to_have_count(5)


def test_years_of_history_can_be_reached_by_mouse_touch_and_keyboard(history, open_tab):
    history(shop.page(), shop.REDESIGNED, shop.REDESIGNED, apart=timedelta(days=400))
    tab = open_tab("/pages/1", has_touch=True)
    expect(tab.locator(".calendar rect.first")).to_have_count(0)
    tab.get_by_role("navigation", name="Year").get_by_role("link", name="2026").click()
    tab.locator(".calendar rect.first").tap()
    expect(tab.locator("#days .readout")).to_contain_text("2026-04-07: first")
    plot, readout = tab.locator(".plot").first, tab.locator(".plots .readout").first
    plot.tap()
    expect(readout).to_contain_text(re.compile(r"\d+ total.* major: "))
    plot.press("ArrowLeft")
    expect(readout).to_contain_text("first: ")
    plot.press("ArrowRight")
    plot.press("Enter")
    expect(tab).to_have_url(re.compile(r"change\?new=2"))
    tab.go_back()
    tab.locator(".calendar").press("Enter")
    expect(tab).to_have_url(re.compile("/captures/1"))


def test_captures_of_one_second_can_be_compared_and_stepped_through(history, open_tab):
    lists = (shop.page(shop.INTRO + shop.products(number) + shop.REVIEWS) for number in (8, 9, 9, 12))
    history(*lists, apart=timedelta(0))
    tab = open_tab("/pages/1/change")
    tab.get_by_role("link", name="Previous change").click()
    expect(tab.locator(".lead")).to_contain_text("gained 1 item")
    tab.get_by_role("link", name="Next change").click()
    expect(tab.locator(".lead")).to_contain_text("gained 3 items")
    tab.get_by_role("combobox", name="From").select_option("1")
    press(tab, "Compare")
    expect(tab.locator(".lead")).to_contain_text("gained 4 items")
    tab.goto("/pages/1/change?old=4&new=1")
    expect(tab.locator(".lead")).to_contain_text("gained 4 items")
    expect(tab.get_by_role("combobox", name="From")).to_have_value("1")


def test_a_large_source_is_whole_and_the_before_tree_is_its_own(history, open_tab):
    text = "<p>Lamps for every room of the house.</p>" * 2_000 + "<p>The very end</p>"
    inside = f'<div id="box"><nav id="menu"><a>A</a><a>B</a></nav></div><main>{text}</main>'
    history(
        shop.bare(inside), shop.bare(f'<div id="box"></div><main>{text}</main><nav id="menu"><a>A</a><a>B</a></nav>')
    )
    tab = open_tab("/pages/1/change")
    cells = tab.locator("td.before").evaluate_all("cells => cells.map(cell => [cell.className.at(-1), cell.innerText])")
    assert [(depth, re.match(r"<(\w+)", text)[1]) for depth, text in cells[2:]] == [
        ("1", "body"),
        ("2", "div"),
        ("3", "nav"),
        ("2", "main"),
    ]
    tab.goto("/captures/1")
    assert tab.locator(".source").text_content().endswith("The very end</p></main></body></html>")


def test_filters_count_what_they_show_and_cut_nothing(cli, home, open_tab, tmp_path):
    with home.store.write() as db:
        drafts = (
            replace(draft_page(f"https://shop.test/{n}"), name=f"page {n}", tags=(f"tag {n:03}",)) for n in range(120)
        )
        pages.add_many(
            db, [*drafts, replace(draft_page("https://shop.test/"), name="Ärztehaus ΩΜΈΓΑ")], home.clock.now()
        )
    tab = open_tab("/?q=ωμέγα äRZTEHAUS")
    expect(tab.locator(".pages tbody tr")).to_have_count(1)
    tab.get_by_role("link", name="All 120 tags").click()
    tab.get_by_role("link", name="Next").click()
    tab.get_by_role("link", name="tag 119").click()
    expect(tab.locator(".labelled b")).to_have_text(["0", "0", "0", "1", "1"])


def test_every_hit_of_a_search_can_be_reached(cli, site, open_tab):
    for number in range(52):
        site[f"/{number}"] = shop.page(title=f"Lamps {number}")
    cli("add", *(site.url(f"/{number}") for number in range(52)))
    cli("check")
    tab = open_tab("/search?q=linen")
    found = tab.locator(".rows strong").all_inner_texts()
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator(".rows strong")).to_have_count(2)
    assert len({*found, *tab.locator(".rows strong").all_inner_texts()}) == 52


def test_only_a_new_url_changes_what_a_page_may_reach_or_its_verdict(cli, home, site, history, open_tab):
    history(shop.page())
    cli("edit", "shop", "--tag=a, b", "--tag=c;d|e")
    tab = open_tab("/pages/1/edit")
    tab.get_by_label("Tags").press("End")
    tab.keyboard.type(", new")
    press(tab, "Save")
    assert cli.json("show", "shop")["tags"] == ["a, b", "c;d|e", "new"]
    assert cli.json("check")[0]["verdict"] == "unchanged"
    configure(home, "allow_private = true\n")
    cli("pause", "shop")
    tab.goto("/pages/1/edit")
    tab.get_by_role("textbox", name=re.compile("^URL")).fill(site.url("/other"))
    press(tab, "Save")
    expect(tab.locator(".facts")).to_contain_text("Not yet checked")
    cli("reanalyse")
    assert cli.json("list")[0]["verdict"] is None
    assert tab.request.get("/api/v1/pages?verdict=unchecked").json()["total"] == 1
    press(tab, "Remove")
    assert cli.json("list") == []


def test_the_second_of_two_editors_is_told_and_keeps_what_they_typed(cli, open_tab):
    cli("add", "https://shop.test/", "--name=shop")
    first, second = open_tab("/pages/1/edit"), open_tab("/pages/1/edit")
    first.get_by_label("Owner").first.fill("ana")
    second.get_by_label("Tags").fill("lamps")
    press(first, "Save")
    press(second, "Save")
    expect(second.get_by_role("alert")).to_contain_text("Someone else has changed this page's owner")
    assert cli.json("show", "shop")["tags"] == []
    press(second, "Save")
    assert [cli.json("show", "shop")[name] for name in ("owner", "tags")] == ["ana", ["lamps"]]


def test_adding_a_watched_page_offers_the_edit(cli, open_tab):
    cli("add", "https://shop.test/", "--tag=old")
    tab = open_tab("/pages/new")
    for name, text in {"url": "https://shop.test/", "name": "shop", "tags": "lamps"}.items():
        tab.locator(f"[name={name}]").fill(text)
    press(tab, "Add the page")
    expect(tab.get_by_role("status")).to_contain_text("is watched already")
    press(tab, "Save")
    assert cli.json("show", "shop")["tags"] == ["lamps", "old"]


def test_a_mistake_brings_the_form_back_with_its_input(cli, redesign, open_tab):
    redesign()
    tab = open_tab("/pages/new")
    mistakes = {
        "name": "shop",
        "schedule": "soon",
        "region": "p[",
        "rank": "first",
        "stale_after": "long",
        "url": "ftp://a.test",
    }
    for name, text in mistakes.items():
        tab.goto("/pages/new")
        tab.locator("[name=url]").fill("https://other.test/")
        tab.locator(f"[name={name}]").fill(text)
        press(tab, "Add the page")
        assert "--" not in tab.get_by_role("alert").inner_text()
        expect(tab.locator(f"[name={name}]")).to_have_value(text)
    tab.goto("/incidents/2")
    tab.get_by_label("A note to keep with it").fill("Mine")
    cli("resolve", 2)
    press(tab, "Acknowledge")
    expect(tab.get_by_role("alert")).to_contain_text("is resolved")
    expect(tab.get_by_label("A note to keep with it")).to_have_value("Mine")
    tab.goto("/pages/1/change?new=soon")
    expect(tab.get_by_role("button", name="Compare")).to_be_visible()


def test_a_check_of_a_hanging_site_holds_up_nothing_and_ends_in_red(cli, home, site, open_tab):
    released = threading.Event()
    site["/"] = lambda _: released.wait(60) and Reply(status=404)
    site["/other"] = shop.page()
    cli("add", site.url(), site.url("/other").replace("127.0.0.1", "localhost"))
    tab = open_tab("/pages/1")
    for _ in range(2):
        press(tab, "Check now")
    expect(tab.get_by_role("status")).to_contain_text("under way")
    assert tab.request.get("/healthz").ok
    other = open_tab("/pages/2")
    press(other, "Check now")
    expect(other.locator(".notice.good")).to_contain_text("The verdict is first")
    released.set()
    expect(tab.locator(".notice.bad")).to_contain_text("outage")
    assert len(site.seen("/")) == 1


def test_a_cookie_is_worth_nothing_after_signing_out(home, open_tab):
    tab = open_tab("/pages/new")
    cookies, csrf = tab.context.cookies(), tab.locator("[name=csrf]").first.input_value()
    press(tab, "Sign out")
    tab.context.add_cookies(cookies)
    assert tab.request.post("/pages/new", form={"csrf": csrf, "url": "https://shop.test/"}).status == 401


@pytest.mark.parametrize("is_signed_in_again", [False, True])
def test_a_form_that_is_sent_after_signing_out_keeps_its_input(cli, home, site, open_tab, is_signed_in_again):
    cli("add", site.url(), "--name=shop")
    tab = open_tab("/pages/1/edit")
    tab.get_by_label("Tags").fill("lamps & more")
    other = tab.context.new_page()
    other.goto("/")
    press(other, "Sign out")
    if is_signed_in_again:
        other.goto(f"/sign-in?token={token_of(home)}")
    press(tab, "Save")
    for token in () if is_signed_in_again else ("mistyped", token_of(home)):
        tab.get_by_label("The link, or its token").fill(token)
        press(tab, "Sign in")
    expect(tab.get_by_label("Tags")).to_have_value("lamps & more")
    assert cli.json("show", "shop")["tags"] == []
    press(tab, "Send it")
    assert cli.json("show", "shop")["tags"] == ["lamps & more"]


def test_a_form_from_another_site_is_never_offered_for_sending(home, browser):
    theirs = {"Origin": "https://other.test"}
    for path, form in (
        ("/pages/1/remove", {"csrf": "old"}),
        ("/sign-in", {"token": "wrong", "next": "/pages/1/remove", "unsent": "csrf=old"}),
    ):
        assert re.search("Send it|unsent", browser.post(path, data=form).text)
        assert not re.search("Send it|unsent", browser.post(path, data=form, headers=theirs).text)


def test_adding_or_correcting_a_page_checks_it_and_shows_the_result(home, site, open_tab):
    configure(home, "allow_private = true\n")
    released = threading.Event()
    site["/typo"] = lambda _: released.wait(60) and Reply(status=404)
    site["/shop"] = shop.page()
    tab = open_tab("/pages/new")
    tab.locator("[name=url]").fill(site.url("/typo"))
    press(tab, "Add the page")
    expect(tab.locator(".checking")).to_contain_text("under way")
    released.set()
    expect(tab.locator(".facts")).to_contain_text("404")
    tab.get_by_role("link", name="Edit").click()
    tab.locator("[name=url]").fill(site.url("/shop"))
    press(tab, "Save")
    expect(tab.locator(".facts .badge")).to_have_text(["ok", "first"])


def test_a_tap_near_a_flag_snaps_to_it(history, open_tab):
    history(*[shop.page()] * 20, *[shop.REDESIGNED] * 20)
    tab = open_tab("/pages/1", has_touch=True, viewport={"width": 375, "height": 700})
    plot = tab.locator(".plot").first
    plot.scroll_into_view_if_needed()
    flag = plot.locator(".flag.major").bounding_box()
    for beside, verdict in ((18, "major: "), (60, "unchanged")):
        tab.touchscreen.tap(flag["x"] + beside, flag["y"] + 50)
        expect(tab.locator(".plots .readout").first).to_contain_text(verdict)


@pytest.mark.parametrize(
    ("old", "new"),
    [(api(), api(renamed_key(teas(), "price", "cost"))), (feed(), feed(price="<cost>{}</cost>"))],
    ids=["JSON", "XML"],
)
def test_a_renamed_key_is_outlined_in_both_answers(history, open_tab, old, new):
    history(old, new)
    tab = open_tab("/pages/1/change")
    for side, name in (("Before", "price"), ("After", "cost")):
        marked = tab.frame_locator(f"[title={side}]").locator("[data-dd-mark]")
        expect(marked).to_have_text([re.compile(f'^["<](g:)?{name}')] * 6)
    expect(tab.locator(".trees .moved")).to_have_count(0)


def test_a_removed_page_is_counted_nowhere(cli, redesign, open_tab):
    redesign()
    cli("edit", "shop", "--tag=lamps")
    tab = open_tab("/pages/1")
    press(tab, "Remove")
    assert [one["ending"] for one in cli.json("incidents", "--all")] == ["removed", "removed"]
    tab.goto("/?state=")
    for words in ("No incident is open.", "0 broken", "0 pages"):
        expect(tab.locator("main")).to_contain_text(words)
    expect(tab.get_by_label("Tag").locator("option")).to_have_text(["Any tag"])
    cli("resume", "shop")
    cli("check", status=1)
    assert [one["kind"] for one in cli.json("incidents")] == ["wrapper"]


def test_a_browser_that_has_not_signed_in_is_asked_to(open_tab):
    expect(open_tab("/", signed_in=False).get_by_role("heading")).to_have_text("Sign in")


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_the_screens_are_accessible_and_fit(redesign, open_tab, width, scheme):
    redesign()
    tab, found = open_tab("/", viewport={"width": width, "height": 700}, color_scheme=scheme), []
    screens = "/", "/pages/1", "/pages/1/edit", "/incidents/1", "/captures/3?field=prices.price&text=wok", "/scrapers"
    for path in (*screens, "/pages/1/change?old=1&new=2"):
        tab.goto(path)
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, path
        checked = Axe().run(tab, options={"iframes": False, "resultTypes": ["violations"]})
        found += [
            (path, one["id"]) for one in checked.response["violations"] if one["impact"] in ("serious", "critical")
        ]
    assert found == []
