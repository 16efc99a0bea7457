"""Values that are there, and wrong."""

from datetime import date, timedelta

import pytest

from analysis.extraction.value_traits import form_of, number_in
from analysis.items.item_checks import judge_items
from analysis.items.item_comparison import doubt_about
from analysis.items.output import ScraperOutput
from tests.analysis.test_item_checks import one, symptoms, taught

TEAS = ["Assam", "Bancha", "Ceylon", "Darjeeling", "Formosa", "Genmaicha", "Hojicha"]


def tea(n):
    return {
        "name": f"{TEAS[n % 7]} of lot {n}, picked {'very ' * (n % 5)}early in spring",
        "maker": f"{TEAS[n % 7]} {TEAS[n // 7 % 7]} Estate",
        "price": f"${n * 7 % 30 + 10}.50",
        "link": f"https://teas.test/tea/{n}",
        "height": 39 + n * 37 % 300 / 100,
        "packed": str(date(2025, 3, 1) + timedelta(n)),
    }


def teas(day=9, **changes):
    items = [tea(n) for n in range(day, day + 20)]
    return ScraperOutput([item | {name: change(item) for name, change in changes.items()} for item in items])


USUAL = taught(*map(teas, range(9)))


@pytest.mark.parametrize(
    ("field", "change", "said"),
    [
        ("link", lambda _: "https://teas.test/none", "it is “https://teas.test/none” in all 20 places"),
        ("maker", lambda _: "N/A", "it is “N/A” in all 20 places, and its values used to differ"),
        ("name", lambda item: f"<b>{item['name']}</b>", "100% of its values now have markup"),
        ("name", lambda item: f"{item['name']} &amp; dried", "an entity"),
        ("name", lambda item: f"{item['name']} crÃ¨me", "garbled characters"),
        ("name", lambda item: item["name"][:24] + "…", "a cut-off end"),
        ("name", lambda item: item["name"][:22], "now end after 22 characters"),
        ("name", lambda item: item["maker"], "the same values as maker"),
        ("link", lambda item: item["link"][17:], "it was a full link, and is now like “/tea/9”"),
        ("price", lambda item: item["price"].replace("$", "€"), "it was of the form “$9”"),
        ("price", lambda item: item["price"].replace(".", ""), "it lay between"),
        ("height", lambda item: item["height"] - 115, "it lay between"),
        ("packed", lambda item: "1970" + item["packed"][4:], "its dates were in 2025, and are now in 1970"),
        ("packed", lambda item: f"{date.fromisoformat(item['packed']):%m/%d/%Y}", "it was of the form “9-9-9”"),
    ],
)
def test_a_wrong_value_is_told_in_its_own_words(field, change, said):
    (problem,) = judge_items(USUAL, teas(**{field: change}))
    assert problem.field == field
    assert said in problem.text


def test_values_may_move_on():
    assert symptoms(USUAL, teas(200)) == []
    assert symptoms(USUAL, teas(price=lambda item: f"${2 * number_in(item['price'])}")) == []
    assert symptoms(USUAL, teas(link=lambda item: item["link"].replace("teas.test", "cdn.test"))) == []


def test_two_fields_that_change_places():
    swapped = teas(name=lambda item: item["maker"], maker=lambda item: item["name"])
    assert {field for field, _ in symptoms(USUAL, swapped)} == {"name", "maker"}


def test_repeats_are_a_break_only_where_there_were_none():
    twice = ScraperOutput(teas().items * 2)
    assert symptoms(USUAL, twice) == [(None, "repeats")]
    assert symptoms(taught(ScraperOutput(teas(1).items * 2)), twice) == []
    assert symptoms(taught(one(needs=TEAS)), one(needs=TEAS * 2)) == [("needs", "repeats")]


def test_a_few_items_may_well_agree():
    history = [ScraperOutput(teas(day).items[:3]) for day in range(9)]
    assert symptoms(taught(*history), ScraperOutput(teas(price=lambda _: "$20.50").items[:3])) == []


def test_the_word_beside_a_number_may_be_a_month():
    may = taught(*(ScraperOutput([{"on": f"{day + n} May"} for n in range(10)]) for day in range(1, 20)))
    assert symptoms(may, ScraperOutput([{"on": f"{n} June"} for n in range(15, 25)])) == []


def test_one_number_that_changes_its_unit():
    steady = taught(*(one(total=5_000 + 40 * day) for day in range(9)))
    assert symptoms(steady, one(total=9_000)) == []
    assert symptoms(steady, one(total=540_000)) == [("total", "range")]


def test_data_that_stops_being_new_is_noticed_and_is_no_break():
    stale = taught(*map(teas, range(9)), *[teas(8)] * 6)
    assert (USUAL.stale_runs, stale.stale_runs, symptoms(stale, teas(8))) == (0, 6, [])
    assert taught(*[teas()] * 30).stale_runs == 0


@pytest.mark.parametrize(
    ("value", "form", "number"),
    [
        ("$1,200.50", "$9", 1200.5),
        ("1.200,50 €", "9€", 1200.5),
        ("1.200 €", "9€", 1200),
        ("-1.200", "9", -1.2),
        ("11 March 2025", "9 a 9", None),
        ("/tea/1", "a link with no host", None),
    ],
)
def test_the_traits_of_a_value(value, form, number):
    assert (form_of(value), number_in(value)) == (form, number)


def test_a_patch_may_not_leave_a_field_empty():
    before, patched = teas().items, teas(price=lambda _: None).items
    assert doubt_about(before, [], patched, "") == "price is left empty"
    assert doubt_about([*before[:5], *patched[5:]], [], patched, "") is None


def test_daily_changes_may_all_turn_from_falls_to_rises():
    def market(day, shift):
        return ScraperOutput([{"name": tea(n)["name"], "change": (n * 7 + day) % 30 / 10 + shift} for n in range(20)])

    assert judge_items(taught(*(market(day, -5) for day in range(4))), market(4, 0.5)) == []
