"""What the page says about a scraper's values."""

import json
from dataclasses import replace

from parsel import Selector

from analysis.base.page_input import PageInput
from analysis.items.item_checks import judge_items
from analysis.items.output import ScraperOutput
from analysis.items.surveying import survey_page
from tests.analysis.test_item_checks import symptoms, taught

TREES = ["Alder", "Birch", "Cedar", "Damson", "Elder", "Hazel", "Larch"]


def surveyed(page, items, content_type="text/html"):
    output = ScraperOutput(items)
    return replace(output, survey=survey_page(PageInput(page.encode(), 0, content_type), output.profile.values_to_find))


def court(day, headings=("Docket", "Case"), rows="//tr[td]"):
    def row(n):
        cells = {"Docket": f"No. A{n}", "Judge": f"Hon. {TREES[n % 7]}"}
        case = f"{TREES[n % 7]} v. {TREES[n // 7 % 7]}"
        return "<tr>" + "".join(f"<td>{cells.get(heading, case)}</td>" for heading in headings) + "</tr>"

    head = "".join(f"<th>{heading}</th>" for heading in headings)
    page = f"<table><tr>{head}</tr>{''.join(map(row, range(20 + day)))}</table>"
    read = (found.css("td::text").getall() for found in Selector(page).xpath(rows))
    return surveyed(page, [{"docket": cells[0], "case": cells[1]} for cells in read])


def shop(day, count=20, row=lambda n: "tea", price=lambda n, cost: f'<b class="price">{cost}</b>', box="teas", by=1):
    rows = "".join(
        f'<li class="{row(n)}"><a>Tea of lot {day + n}</a>{price(n, (100 + day + n) * by)}</li>' for n in range(count)
    )
    page = f'<main><h1>Teas</h1><ul class="{box}">{rows}</ul></main>'
    found = Selector(page).css("li.tea")
    return surveyed(page, [{"name": li.css("a::text").get(), "price": li.css("b::text").get()} for li in found])


SHOP = taught(*map(shop, range(6)))


def test_values_under_another_heading_while_the_old_one_is_there():
    (problem,) = judge_items(taught(court(0)), court(1, ("Docket", "Judge", "Case")))
    assert problem.text == "it now reads “Hon. Alder” under “Judge”, though “Case” is still in the page"


def test_a_heading_may_be_reworded_and_a_column_added():
    assert symptoms(taught(court(0)), court(1, ("Docket", "Parties", "Judge"))) == []


def test_one_value_beside_another_label():
    def totals(day, labels):
        numbers = {"Cases": 500 + day, "Tests": 600 + day}
        page = "<dl>" + "".join(f"<dt>{label}</dt><dd>{numbers[label]}</dd>" for label in labels) + "</dl>"
        return surveyed(page, [{"cases": numbers[labels[0]]}])

    usual = taught(*(totals(day, ["Cases"]) for day in range(4)))
    assert symptoms(usual, totals(4, ["Cases", "Tests"])) == []
    assert symptoms(usual, totals(4, ["Tests", "Cases"])) == [("cases", "label")]


def test_a_first_match_that_is_a_new_element():
    with_old_price = shop(6, price=lambda n, cost: f'<b class="was">{cost + 30}</b><b class="price">{cost}</b>')
    assert [field for field, _ in symptoms(SHOP, with_old_price)] == ["price"]
    assert symptoms(SHOP, shop(6, price=lambda n, cost: f'<b class="cost">{cost}</b>')) == []


def test_a_new_element_of_the_same_kind_is_a_break_only_if_it_is_the_one_that_is_read():
    def two_prices(first, second):
        return shop(6, price=lambda n, cost: "".join(f'<b class="price">{cost + more}</b>' for more in (first, second)))

    assert symptoms(SHOP, two_prices(30, 0)) == [("price", "element")]
    assert symptoms(SHOP, two_prices(0, 30)) == []


def test_a_shift_in_the_values_needs_a_second_sign():
    assert symptoms(SHOP, shop(6, by=2)) == []
    assert symptoms(SHOP, shop(6, by=2, price=lambda n, cost: f'<b class="pair">{cost}</b>')) == [("price", "range")]


def test_rows_that_go_unread():
    assert ("name", "unread") in symptoms(SHOP, shop(6, row=lambda n: "tea" if n % 2 else "offer"))
    assert symptoms(SHOP, shop(6, count=10)) == []


def test_the_first_row_of_a_table_is_skipped():
    (problem, *_) = judge_items(taught(court(0)), court(1, rows="(//tr[td])[position() > 1]"))
    assert problem.text == "it no longer reads “No. A0”, which is still in the table"


def test_a_few_blank_cells_are_no_loss_unless_their_values_stand_unread():
    def without(first, instead):
        return shop(6, price=lambda n, cost: instead.format(cost) if n < first else f'<b class="price">{cost}</b>')

    assert symptoms(SHOP, without(6, '<b class="price"></b>')) == []
    assert symptoms(SHOP, without(6, '<i class="sale">{}</i>')) == [("price", "fill_rate")]
    assert symptoms(SHOP, without(20, '<b class="price"></b>')) == [("price", "missing")]


def test_a_few_blank_keys_are_no_loss_but_renamed_ones_are():
    def feed(odd):
        records = [{"id": n} | (odd if n < 6 and odd else {"price": 100 + n}) for n in range(20)]
        items = [{"id": record["id"], "price": record.get("price")} for record in records]
        return surveyed(json.dumps(records), items, "application/json")

    assert symptoms(taught(feed({})), feed({"price": None})) == []
    assert symptoms(taught(feed({})), feed({"cost": 5})) == [("price", "fill_rate")]


def test_a_list_that_has_dwindled_may_be_empty_for_a_time_while_its_container_is_there():
    history = [shop(day, count) for day, count in enumerate([8, 6, 4, 2])]
    assert symptoms(SHOP, shop(6, 0)) == [(None, "no_items")]
    assert symptoms(taught(*history), shop(6, 0)) == []
    assert symptoms(taught(*history), shop(6, 0, box="grid")) == [(None, "no_items")]
    assert symptoms(taught(*history), shop(6, 5, row=lambda n: "offer")) == [(None, "no_items")]
    assert symptoms(taught(*history, *[shop(6, 0)] * 10), shop(6, 0)) == [(None, "no_items")]


def test_a_page_that_cannot_be_read_has_no_survey():
    assert survey_page(PageInput(b'{"a": [1, ', 0, "application/json"), {"a": ["1"]}) is None
