"""Accepting writes what was shown, or nothing."""

import re
from dataclasses import replace
from html import unescape

import pytest

from analysis.base.errors import InputError
from monitor.fixes.repair_acceptance import carry_out, propose
from monitor.wrappers.yaml_files import edit_file
from tests.analysis.shop import INTRO, REVIEWS, page, products, renamed

OLD = "span.price::text"


def shop(name="price", rows=8, price=10, extra=""):
    """Each row has other spans, so that only a class tells the price from them."""
    listed = products(rows, price).replace('"price"', f'"{name}"').replace("</a>", "</a><span>In stock</span>")
    return page(INTRO + listed.replace("</a>", "</a><span>New</span>", 2) + REVIEWS + extra)


def decoy(name):
    """Something that another page's repair would read here by mistake."""
    return f'<aside><span class="{name}">Ask for a quote</span></aside>'


def parts(selector):
    return {re.search(r"\.(\w+)", part)[1] for part in selector.split(", ")}


def form_on(browser, path):
    """What the first button for accepting would send."""
    form = re.search(r'(?s)<form method="post" action="/pages/\d+/repairs.*?</form>', browser.get(path).text)[0]
    sent = {}
    for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', form):
        sent.setdefault(name, []).append(unescape(value))
    return sent


def offer_on(watched, page_id):
    return watched.get(f"pages/{page_id}/fields")["fields"][0]["offer"]


@pytest.fixture
def three(watched):
    watched.start(f"price: {OLD}", a=shop(), b=shop(), c=shop())
    return watched


@pytest.fixture
def at_odds(watched):
    """No selector serves both pages, as each one's repair finds something else on the other."""
    watched.start(f"price: {OLD}", a=shop(extra=decoy("amount")), b=shop(extra=decoy("cost")))
    watched.day(a=shop("cost", extra=decoy("amount")), b=shop("amount", extra=decoy("cost")))
    return watched


@pytest.fixture
def one(watched):
    watched.start(f"price: {OLD}", a=shop())
    watched.day(a=shop("cost"))
    return watched


@pytest.mark.parametrize(
    "names", ["cost cost cost", "cost amount amount", "cost price price", "cost amount price", "cost amount sum"]
)
def test_one_selector_or_a_union_serves_every_page(cli, three, names):
    now = dict(zip("abc", names.split(), strict=True))
    broken = [name for name in now if now[name] != "price"]
    assert three.day(**{name: shop(now[name]) for name in now}) == [f"{name} price" for name in broken]
    shown = cli.json("wrapper", "check", status=1)[0]
    assert (shown["mends"], shown["leaves_broken"], shown["breaks"]) == (broken, [], [])
    assert parts(shown["repair"]) == set(now.values())

    assert f"It mends: {', '.join(broken)}" in cli("wrapper", "accept", "w", "--dry-run").stdout
    assert three.selectors() == [OLD]
    cli("wrapper", "accept", "w")
    assert (three.selectors(), three.incidents()) == ([shown["repair"]], [])
    cli("wrapper", "check")
    assert three.day(**{name: shop(now[name], price=40) for name in now}) == []


def test_a_union_in_xpath(cli, watched):
    watched.start("""price: '//span[@class="price"]/text()'""", a=shop(), b=shop())
    watched.day(a=shop("cost"))
    cli("wrapper", "accept", "w")
    assert watched.day(a=shop("cost", price=40), b=shop(price=40)) == []
    assert watched.selectors()[0].startswith("//")


@pytest.mark.parametrize("given", [True, False], ids=["with the selector", "without"])
@pytest.mark.parametrize(("page_id", "own", "other"), [(1, "a", "b"), (2, "b", "a")])
def test_the_api_writes_the_offer_of_that_page(at_odds, given, page_id, own, other):
    offer = offer_on(at_odds, page_id)
    assert (offer["mends"], offer["leaves_broken"], offer["breaks"]) == ([own], [other], [])
    shown = {"selector": offer["selector"]} if given else {}
    answer = at_odds.post(f"pages/{page_id}/repairs", wrapper="w", field="price", **shown)
    assert (answer["fields"][0]["status"], at_odds.selectors()) == ("ok", [offer["selector"]])
    assert at_odds.day() == [f"{other} price"]


@pytest.mark.parametrize(
    "sent",
    [
        lambda other: {"selector": other},
        lambda _: {"selector": "h1::text"},
        lambda _: {"selector": 3},
        lambda _: {"field": "prize"},
        lambda _: {"nested": ["a"]},
        lambda _: {"nested": {"price.sign": "b"}},
    ],
    ids=["another page's", "never offered", "not text", "no such field", "nested is a list", "nested differs"],
)
def test_the_api_writes_nothing_else(at_odds, sent):
    before = at_odds.file.read_text()
    body = {"wrapper": "w", "field": "price"} | sent(offer_on(at_odds, 2)["selector"])
    assert at_odds.post("pages/1/repairs", 400, **body)["error"]
    assert at_odds.file.read_text() == before


def test_a_repair_that_was_shown_before_the_page_changed_again_is_refused(cli, one):
    shown = offer_on(one, 1)["selector"]
    one.day(a=shop("amount"))
    assert "no longer on offer" in one.post("pages/1/repairs", 400, wrapper="w", field="price", selector=shown)["error"]
    assert "no longer on offer" in cli("wrapper", "accept", "w", "price", "--selector", shown, status=2).stderr
    assert "exactly one FIELD" in cli("wrapper", "accept", "w", "--selector", shown, status=2).stderr
    assert one.selectors() == [OLD]


def test_the_repair_of_one_page_can_be_written_and_the_other_pages_can_follow(cli, three):
    three.day(a=shop("cost"), b=shop("amount"), c=shop("amount"))
    selector = "span.cost::text"
    assert "It leaves broken: b, c" in cli("wrapper", "accept", "w", "price", "--selector", selector).stdout
    assert (three.selectors(), three.day()) == ([selector], ["b price", "c price"])
    cli("wrapper", "accept", "w")
    assert (parts(three.selectors()[0]), three.day()) == ({"cost", "amount"}, [])


def test_a_page_that_a_repair_would_break_is_named_first(cli, watched, browser):
    watched.start(f"price: {OLD}", a=shop(), b=shop(extra=decoy("cost")))
    watched.day(a=shop("cost"))
    assert "It breaks: b" in cli("wrapper", "check", status=1).stdout
    assert "It breaks b." in browser.get("/pages/1").text
    assert "It breaks: b" in cli("wrapper", "accept", "w").stdout
    assert watched.day() == ["b price"]


def test_the_dashboard_writes_what_it_shows(three, browser):
    three.day(a=shop("cost"), b=shop("amount"), c=shop("amount"))
    assert "Accepting it mends a, b, c." in browser.get("/pages/1").text
    form = form_on(browser, "/pages/1")
    assert "It mends: a, b, c" in browser.submit("/pages/1/repairs", **form).text
    assert (three.selectors(), three.incidents()) == (form["selector"], [])


def test_the_dashboard_writes_rows_and_their_fields_as_shown(cli, watched, browser):
    watched.start(f"rows: {{selector: li.product, fields: {{price: '{OLD}'}}}}", a=shop())
    watched.day(a=renamed(shop(), lambda name: f"{name}-new" if name in ("product", "price") else name))
    form = form_on(browser, "/pages/1")
    assert "no longer on offer" in browser.submit("/pages/1/repairs", **form | {"nested_selector": "b"}).text
    browser.submit("/pages/1/repairs", **form)
    assert watched.selectors() == form["selector"] + form["nested_selector"]
    assert [record["status"] for record in cli.json("wrapper", "check")] == ["ok", "ok"]


@pytest.mark.parametrize("way", ["dashboard", "api"])
def test_these_values_are_right_writes_no_selector_and_concerns_one_page(three, browser, way):
    three.day(a=shop(rows=90), b=shop("amount"), c=shop(rows=90))
    if way == "api":
        three.post("pages/1/repairs", wrapper="w", field="price")
    else:
        assert "are the new normal" in browser.submit("/pages/1/repairs", **form_on(browser, "/pages/1")).text
    assert (three.selectors(), three.day(a=shop(rows=91))) == ([OLD], ["b price", "c price"])


@pytest.mark.parametrize("later", [shop(rows=300), shop("cost")], ids=["other values", "a repair"])
def test_these_values_are_right_takes_nothing_that_came_later(watched, browser, later):
    watched.start(f"price: {OLD}", a=shop())
    watched.day(a=shop(rows=90))
    form = form_on(browser, "/pages/1")
    watched.day(a=later)
    assert "See how the field stands" in browser.submit("/pages/1/repairs", **form).text
    assert (watched.selectors(), watched.day()) == ([OLD], ["a price"])


def test_a_repair_passes_its_own_check_whatever_it_found_in_the_old_markup(cli, watched):
    watched.start(f"price: {OLD}", a=shop(extra=decoy("cost")))
    for price in range(11, 16):
        watched.day(a=shop(price=price, extra=decoy("cost")))
    watched.day(a=shop("cost", rows=30))
    cli("wrapper", "accept", "w")
    cli("wrapper", "check")
    assert (watched.day(a=shop("cost", rows=31)), watched.incidents()) == ([], [])


def test_an_edit_that_is_saved_meanwhile_is_kept(one):
    accepted = propose(one.home, "w", ())
    one.file.write_text(one.file.read_text() + "  heading: h1::text  # New.\n")
    carry_out(one.home, accepted)
    assert one.selectors() == [accepted.offers["price"].selector, "h1::text"]
    assert "# New." in one.file.read_text()


@pytest.mark.parametrize(("old", "new"), [(OLD, "b.mine::text"), ("price:", "amount:"), ("fields:", "fields: [")])
def test_nothing_is_written_over_an_edit_of_the_field_itself(one, old, new):
    accepted = propose(one.home, "w", ())
    one.file.write_text(edited := one.file.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=r"w\.yaml"):
        carry_out(one.home, accepted)
    assert one.file.read_text() == edited


def test_nothing_is_written_to_a_copy_of_the_file_that_does_not_count(one):
    accepted = propose(one.home, "w", ())
    wrapper = accepted.status.wrapper
    kept = replace(wrapper.project, row=replace(wrapper.project.row, machine="another"))
    with pytest.raises(InputError, match="Another machine"):
        carry_out(one.home, replace(accepted, status=replace(accepted.status, wrapper=replace(wrapper, project=kept))))
    assert one.selectors() == [OLD]


@pytest.mark.parametrize(("saves", "left"), [(1, "a+!"), (9, "a+++")])
def test_a_change_is_made_again_if_the_file_is_saved_during_it(tmp_path, saves, left):
    (file := tmp_path / "w.yaml").write_text("a")

    def change(text):
        if text.count("+") < saves:
            file.write_text(text + "+")
        return text + "!"

    if saves == 1:
        edit_file(file, change)
    else:
        with pytest.raises(InputError, match="keeps changing"):
            edit_file(file, change)
    assert (file.read_text(), list(tmp_path.iterdir())) == (left, [file])


def test_a_field_that_shares_its_selector_through_an_alias_does_not_change_the_other(cli, watched):
    watched.start(f"price: &both {{selector: '{OLD}'}}\n  again: *both", a=shop())
    watched.day(a=shop("cost"))
    assert "YAML alias" in cli("wrapper", "accept", "w", "price", status=2).stderr
    assert watched.selectors() == [OLD, OLD]
