"""A value that only looks like the old one, and stands in its place, is not offered as its repair."""

import random

import pytest

from analysis.extraction.other_values import differ, differ_in_rows, has_another_size
from tests.analysis.shop import INTRO, page
from tests.analysis.test_repair import repair

WORDS = ["amber", "brass", "copper", "driftwood", "ebony", "fern", "glass", "hazel", "iron", "jade"]
PEOPLE = ["Ann Ray", "Bob Lee", "Cy Kim", "Dee Fox", "Eli Day", "Fay Orr", "Gus Poe"]
TOWNS = ["New York", "San Jose", "Los Gatos", "Palo Alto", "El Paso", "Fort Worth", "Santa Fe"]
FIELDS = ("price", "posted", "seller", "stock")


def lamp(number):
    draw = random.Random(number)
    return {
        "name": f"Lamp of {WORDS[number % 10]} and {WORDS[number // 10 % 10]}",
        "price": f"${draw.randint(120, 400)}.50",
        "shipping": f"${draw.randint(3, 9)}.{draw.randint(10, 99)}",
        "deposit": f"${draw.randint(120, 400)}.00",
        "posted": f"2026-09-{draw.randint(1, 8):02}",
        "expires": f"2026-11-{draw.randint(12, 25)}",
        "seller": draw.choice(PEOPLE),
        "town": draw.choice(TOWNS),
        "stock": str(draw.randint(1, 60)),
        "reviews": str(draw.randint(100, 2000)),
    }


def spans(record, fields):
    """A field such as `sum=price` is the price under the class `sum`."""
    return "".join(f"<span class='{field.split('=')[0]}'>{record[field.split('=')[-1]]}</span>" for field in fields)


def listing(fields, first=0):
    records = map(lamp, range(first, first + 20))
    return page("".join(f"<div class='lamp'><h3>{each['name']}</h3>{spans(each, fields)}</div>" for each in records))


def replaced(old, *new):
    return [field for each in FIELDS for field in (new if each == old else [each])]


@pytest.mark.parametrize(
    ("old", "new", "first"),
    [
        ("price", "shipping", 2),
        ("price", "shipping", 40),
        ("price", "deposit", 2),
        ("stock", "reviews", 40),
        ("posted", "expires", 2),
        ("seller", "town", 2),
    ],
)
def test_other_data_in_the_place_of_a_list_is_no_repair(old, new, first):
    assert repair(listing(FIELDS), listing(replaced(old, new), first), f"span.{old}::text")["repair"] is None


@pytest.mark.parametrize(("old", "other"), [("price", "shipping"), ("stock", "reviews")])
@pytest.mark.parametrize("first", [2, 40])
def test_a_renamed_field_is_found_behind_a_newcomer_of_another_size(old, other, first):
    answer = repair(listing(FIELDS), listing(replaced(old, other, f"kept={old}"), first), f"span.{old}::text")
    assert answer["repair"] == "span.kept::text"


def test_two_dates_that_fit_alike_are_left_to_the_maintainer():
    answer = repair(listing(FIELDS), listing(replaced("posted", "expires", "kept=posted"), 40), "span.posted::text")
    assert (answer["status"], answer["repair"]) == ("unsure", None)
    assert "span.expires::text" in str(answer["candidates"]) and "span.kept::text" in str(answer["candidates"])


@pytest.mark.parametrize(("old", "new"), [("price", "shipping"), ("posted", "expires"), ("seller", "town")])
def test_other_data_in_the_page_of_the_same_record_is_no_repair(old, new):
    def product(fields):
        return page(f"<h1>Desk lamp</h1><div class='buy'>{spans(lamp(1), fields)}</div>{INTRO}")

    assert repair(product(FIELDS), product(replaced(old, new)), f"span.{old}::text")["repair"] is None
    assert repair(product(FIELDS), product(replaced(old, f"kept={old}")), f"span.{old}::text")["repair"]


def test_a_value_that_keeps_its_label_may_change_freely():
    def board(name, number):
        return page(f"<h1>Harbour</h1><p>Ships today: <span class='{name}'>{number}</span></p>{INTRO}")

    assert repair(board("ships", 12), board("count", 95), "span.ships::text")["new_values"] == ["95"]


def test_a_column_is_followed_past_a_new_one_in_a_table_with_no_headings():
    def table(*fields):
        rows = ("".join(f"<td>{lamp(number)[field]}</td>" for field in fields) for number in range(20))
        return page("<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>")

    answer = repair(table("name", "price"), table("name", "shipping", "price"), "//tr/td[2]/text()")
    assert answer["new_values"][0] == lamp(0)["price"]


@pytest.mark.parametrize(
    ("old", "new", "is_other"),
    [
        ("2026-09-03", "3 Sep 2026, 10:15", False),
        ("2026-09-03", "09/03/26", False),
        ("2026-09-03", "2026-11-17", True),
        ("$1,200.00", "1200", False),
        ("$19.99", "$24.50", False),
        ("$19.99", "$4.50", True),
        ("Ann Ray", "By RAY, Ann", False),
        ("東京", "東京都", False),
        ("Ann Ray", "New York", True),
    ],
)
def test_another_spelling_is_not_other_data(old, new, is_other):
    assert differ(old, new) is is_other


def test_serial_numbers_may_start_again_and_counts_may_all_grow():
    assert not has_another_size([str(number) for number in range(150, 170)], ["1", "2", "3", "4", "5"])
    assert has_another_size([str(number) for number in range(150, 170)], ["4", "2", "3", "1", "5"])
    counts = [5, 80, 12, 300, 41, 9, 150]
    assert not differ_in_rows([(str(count), str(3 * count + 1)) for count in counts], len(counts))
    assert differ_in_rows(list(zip(map(str, counts), map(str, [*counts[1:], 7]), strict=True)), len(counts))


def test_a_regular_price_that_a_sale_strikes_out_is_still_the_regular_price():
    def product(prices):
        return page(f"<h1>Desk lamp</h1><div class='buy'>{prices}</div>{INTRO}")

    on_sale = product("<s class='regular'>$40.00</s><span class='sale'>$32.00</span>")
    assert repair(product("<span class='regular'>$40.00</span>"), on_sale, ".regular::text")["status"] == "ok"
