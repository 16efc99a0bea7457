"""No break is missed."""

import re
from unittest.mock import Mock

import pytest

from monitor.wrappers.kinds.selector_runs import SelectorRuns
from tests.analysis.feeds import NAMES
from tests.analysis.shop import INTRO, REVIEWS, page, products

FLAT = "price: span.price::text"
NESTED = "rows: {selector: li.product, fields: {title: 'a.title::text', price: 'span.price::text'}}"


def listing(rows=20, renamed=0, price=10):
    return page(INTRO + products(rows, price).replace('"price"', '"cost"', renamed) + REVIEWS)


def without_prices(price=10):
    return re.sub('<span class="price">.*?</span>', "", listing()).replace("Lamps<", f"Lamps {price}<")


@pytest.mark.parametrize(("fields", "path"), [(NESTED, "rows.price"), (FLAT, "price")], ids=["nested", "flat"])
def test_some_rows_lose_their_value(watched, fields, path):
    watched.start(fields, a=listing())
    assert watched.day(a=listing(renamed=1)) == watched.day(a=listing(26)) == []
    assert watched.day(a=listing(renamed=8)) == [f"a {path}"]
    assert "a value in 12 of 20 rows" in watched.incidents()[0]["reason"]
    assert (watched.day(a=listing()), watched.incidents()) == ([], [])


def test_unchanged_bytes_under_an_unchanged_wrapper_are_not_read_again(watched, monkeypatch):
    watched.start(NESTED, a=listing())
    with monkeypatch.context() as patched:
        patched.delattr("monitor.wrappers.kinds.selector_runs.run_selectors")
        assert watched.day() == []
    watched.file.write_text(watched.file.read_text().replace("span.price", "span.cost"))
    assert watched.day() == ["a rows.price"]


@pytest.mark.parametrize(("old_place", "searches"), [("main", 0), ("footer", 1)])
def test_a_list_is_sought_again_only_if_all_of_it_stands_elsewhere(watched, monkeypatch, old_place, searches):
    def news(first, place, top=""):
        return f"<title>News</title>{top}<{place}>{''.join(f'<p><em>{first} {word}</em></p>' for word in NAMES[:6])}"

    watched.start("headline: em::text", a=news("Monday", "main"))
    monkeypatch.setattr(SelectorRuns, "repair_of", search := Mock(return_value=None))
    assert watched.day(a=news("Tuesday", old_place, "<aside><em>Just in</em></aside>")) == []
    assert search.call_count == searches


def test_a_value_that_is_lost_a_row_at_a_time(watched):
    watched.start(NESTED, a=listing())
    assert [watched.day(a=listing(renamed=number)) for number in (0, 1, 2, 4)] == [[], [], [], ["a rows.price"]]


def test_an_optional_field_may_lose_rows(watched):
    watched.start(NESTED.replace("'span.price::text'", "{selector: 'span.price::text', optional: true}"), a=listing())
    assert watched.day(a=listing().replace('<span class="price">1', "<span>Ask us 1")) == []


def test_a_broken_price_is_no_problem_of_its_rows(watched):
    def priced(price):
        row = '<li class="product"><a class="title">Lamp</a> <span class="price">{}</span></li>'
        return page(INTRO + f"<ul>{''.join(row.format(price.format(number)) for number in range(20))}</ul>" + REVIEWS)

    watched.start(NESTED, a=priced("£{}.50"))
    assert watched.day(a=priced("Ask us")) == ["a rows.price"]


def test_a_count_hides_no_field_inside_the_rows(watched):
    watched.start(NESTED, a=listing(4))
    assert watched.day(a=listing(40, renamed=40)) == ["a rows", "a rows.price"]


def test_a_count_that_was_resolved_by_hand_hides_no_later_break(cli, watched):
    watched.start(FLAT, a=listing(4))
    watched.day(a=listing(40))
    cli("resolve", watched.incidents()[0]["id"])
    watched.day(a=listing(41))
    assert watched.incidents() == []
    watched.day(a=listing(41, renamed=41))
    assert "matches nothing" in watched.incidents()[0]["reason"]


@pytest.mark.parametrize("selector", ["img::attr(src)", "img::attr(alt)", "b::text", "//b/text()", "i", "u::text"])
def test_only_empty_values_fail_a_check_with_no_home(cli, tmp_path, selector):
    (html := tmp_path / "page.html").write_text('<img data-src="a.jpg" alt=""><b><bdi>9</bdi></b><i></i><u> </u>')
    (file := tmp_path / "w.yaml").write_text(f"fields: {{it: '{selector}'}}")
    assert cli.json("wrapper", "check", file, html, status=1)[0]["status"] == "broken"
    file.write_text(f"fields: {{it: {{selector: '{selector}', optional: true}}}}")
    assert cli.json("wrapper", "check", file, html)[0]["status"] == "absent"


def test_rows_need_no_text_of_their_own(cli, tmp_path):
    (html := tmp_path / "page.html").write_text('<li><img src="a.jpg"></li>' * 3)
    (file := tmp_path / "w.yaml").write_text("fields: {rows: {selector: li, fields: {photo: 'img::attr(src)'}}}")
    assert [record["status"] for record in cli.json("wrapper", "check", file, html)] == ["ok", "ok"]


def test_a_baseline_shows_that_some_rows_fail(cli, tmp_path):
    (old := tmp_path / "old.html").write_text(listing())
    (new := tmp_path / "new.html").write_text(listing(renamed=8))
    (file := tmp_path / "w.yaml").write_text(f"fields:\n  {NESTED}")
    records = cli.json("wrapper", "check", file, new, "--baseline", old, status=1)
    assert [record["status"] for record in records] == ["ok", "ok", "broken"]


@pytest.mark.parametrize("edited", [False, True], ids=["as it was", "learned again after an edit"])
def test_an_absence_that_was_an_incident_excuses_no_other(cli, watched, edited):
    watched.start(FLAT, a=listing())
    assert [watched.day(a=without_prices(day)) for day in range(2)] == [["a price"]] * 2
    assert watched.day(a=listing()) == []
    if edited:
        cli("wrapper", "field", "w", "price", ".price::text")
    assert watched.day(a=without_prices()) == ["a price"]


@pytest.mark.parametrize("recovers", [False, True])
@pytest.mark.parametrize("way", ["api", "label"])
def test_a_false_alarm_is_recorded_and_excuses_no_later_break(cli, watched, way, recovers):
    watched.start(FLAT, a=listing())
    watched.day(a=without_prices())
    (first,) = watched.incidents()
    if way == "api":
        watched.post(f"incidents/{first['id']}/false-alarm", note="sold out")
    else:
        cli("label", "a", "--false-alarm", "--note=sold out")
    assert "w.price: sold out" in cli("show", "a").stdout
    assert (watched.day(a=without_prices()), watched.incidents()) == ([], [])
    if recovers:
        assert watched.day(a=listing()) == []
    assert watched.day(a=listing(renamed=20)) == ["a price"]
    assert watched.incidents()[0]["id"] != first["id"]


def test_a_false_alarm_about_a_count_teaches_and_a_later_break_is_still_told(watched):
    watched.start(FLAT, a=listing(4))
    watched.day(a=listing(40))
    watched.post(f"incidents/{watched.incidents()[0]['id']}/false-alarm")
    assert watched.day(a=listing(40) + "<!-- another day -->") == []
    assert watched.day(a=listing(41)) == watched.day(a=listing(4)) == []
    assert watched.day(a=listing(40, renamed=40)) == ["a price"]


def test_check_exits_with_1_for_as_long_as_a_field_is_broken(cli, watched):
    watched.start("heading: h1::text", a=listing())
    watched.site["/a"] = listing().replace("h1", "h2")
    assert cli.json("check", status=1)[0]["verdict"] != "major"
    assert cli.json("check", status=1)[0]["verdict"] == "unchanged"
    watched.site["/a"] = listing()
    cli("check")


def swelling(first, each):
    """Nine to the seventh power of `first`, in under a kilobyte."""
    steps = zip("abcdefg", "bcdefgh", strict=True)
    lines = [f"{name}: &{name} " + each % ", ".join(f"f{n}: *{inner}" for n in range(9)) for inner, name in steps]
    return "\n  ".join([f"a: &a {first}", *lines])


@pytest.mark.parametrize(
    "fields",
    [swelling("p", "{selector: li, fields: {%s}}"), "a: &a {selector: li, fields: {b: *a}}"],
    ids=["9", "loop"],
)
def test_aliases_that_swell_are_refused(cli, home, tmp_path, fields):
    (file := tmp_path / "w.yaml").write_text(f"fields:\n  {fields}")
    assert "aliases repeat too much" in cli("wrapper", "add", file, status=2).stderr


def test_so_are_those_in_the_jobs_of_urlwatch(cli, tmp_path):
    (file := tmp_path / "urls.yaml").write_text(f"url: https://shop.test/\ndata:\n  {swelling('p', '{%s}')}")
    assert "aliases repeat too much" in cli("import", "urlwatch", file, "--dry-run", status=2).stderr
