"""Wrong values in a spider's three samples, and in a page with one record."""

from dataclasses import replace

import pytest
from parsel import Selector

from analysis.items.item_checks import judge_items
from analysis.items.lessons import with_suspects
from analysis.items.output import ScraperOutput
from analysis.items.run_checks import RunExpectation
from tests.analysis.test_item_checks import taught
from tests.analysis.test_place_checks import surveyed
from tests.analysis.test_value_checks import TEAS, tea


def record(number):
    return tea(number) | {"weight": f"{number + 40} kg", "stock": "In stock"}


def samples(numbers, **changes):
    items = [record(number) for number in numbers]
    return ScraperOutput([item | {name: change(item) for name, change in changes.items()} for item in items])


def history(numbers):
    return taught(*[samples(numbers)] * 4)


IN_ANY_RECORD = [
    ("name", lambda item: f"<b>{item['name']}</b>", "it now has markup"),
    ("maker", lambda item: "{{ maker }}" + item["weight"], "an unfilled template"),
    ("link", lambda item: item["link"][17:], "it was a full link"),
    ("price", lambda item: item["price"].replace("$", "€"), "it was of the form “$9”"),
    ("price", lambda item: item["price"].replace(".", ""), "it was about"),
    ("price", lambda _: "$0.00", "“$0.00”"),
    ("packed", lambda item: item["packed"].replace("-", "/"), "it was of the form “9-9-9”"),
    ("packed", lambda item: "1970" + item["packed"][4:], "are now in 1970"),
]
IN_THREE = [
    ("maker", lambda _: "N/A", "it is “N/A” in all 3 places"),
    ("name", lambda item: item["name"][:20] + "…", "a cut-off end"),
    ("weight", lambda item: item["weight"].replace("kg", "lb"), "it was of the form “9kg”"),
]


@pytest.mark.parametrize(("field", "change", "said"), IN_ANY_RECORD + IN_THREE)
def test_three_samples_of_which_two_were_read_before_show_a_wrong_value(field, change, said):
    (problem,) = judge_items(history([1, 2, 3]), samples([1, 2, 9], **{field: change}))
    assert problem.field == field and said in problem.text


@pytest.mark.parametrize(("field", "change", "said"), IN_ANY_RECORD)
def test_one_record_that_has_not_changed_otherwise_shows_a_wrong_value(field, change, said):
    (problem,) = judge_items(history([1]), samples([1], **{field: change}))
    assert problem.field == field and said in problem.text


@pytest.mark.parametrize("numbers", [[1], [1, 2, 3]])
@pytest.mark.parametrize(
    "changes",
    [
        {"price": lambda item: item["price"].replace(".50", ".99")},
        {"stock": lambda _: "Sold out"},
        {"stock": lambda _: "Only 3 left"},
        {"link": lambda item: item["link"].replace("teas.test", "cdn.test")},
        {"packed": lambda item: "2026" + item["packed"][4:]},
    ],
)
def test_other_values_alone_are_no_break(numbers, changes):
    assert judge_items(history(numbers), samples(numbers, **changes)) == []


def test_one_record_may_change_its_unit_and_hand_a_value_on_but_not_swap_two():
    usual = history([1])
    assert judge_items(usual, samples([1], weight=lambda _: "8 lb")) == []
    assert judge_items(usual, samples([1], maker=lambda _: "A new estate", name=lambda item: item["maker"])) == []
    swapped = samples([1], maker=lambda item: item["name"], name=lambda item: item["maker"])
    assert {problem.field for problem in judge_items(usual, swapped)} == {"name", "maker"}


def test_a_field_that_changes_daily_in_the_same_record_may_leap():
    days = [samples([1], height=lambda _, day=day: 20 + day) for day in range(4)]
    assert judge_items(taught(*days), samples([1], height=lambda _: 2300)) == []
    assert judge_items(taught(*[days[-1]] * 4), samples([1], height=lambda _: 2300))


def test_three_new_records_with_one_value_need_a_long_history_of_distinct_ones():
    def after(days):
        usual = taught(*(samples(range(3 * day, 3 * day + 3)) for day in range(days)))
        return [problem.field for problem in judge_items(usual, samples([50, 51, 52], link=lambda _: "https://a.test"))]

    assert (after(4), after(10)) == ([], ["link"])


def test_a_term_of_a_description_list_is_a_label():
    def product(*terms):
        sizes = {"Weight": "12 kg", "Max load": "35 kg"}
        page = "<h1>Oak shelf</h1><p>By Ann Ray</p><dl>"
        page += "".join(f"<dt>{term}</dt><dd>{sizes[term]}</dd>" for term in terms) + "</dl>"
        return surveyed(page, [{tag: Selector(page).css(f"{tag}::text").get() for tag in ("h1", "p", "dd")}])

    (problem,) = judge_items(taught(*[product("Weight")] * 3), product("Max load", "Weight"))
    assert problem.text == "it now reads “35 kg” under “Max load”, though “Weight” is still in the page"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("128.0", "128.0.1"),
        ("4 in stock", "120 in stock"),
        ("980 KB", "1.1 MB"),
        ("$19.99", "$1.99"),
        ("+0.25%", "-0.25%"),
        ("$20.00", "$18.00 - $22.00"),
        ("Nov 23", "Dec 1"),
        ("Make the parser faster", "Fix undefined behaviour in the parser"),
    ],
)
def test_the_first_real_change_of_a_slow_field_is_no_break(old, new):
    usual = taught(*[samples([1], note=lambda _: old)] * 14)
    assert judge_items(usual, samples([1], note=lambda _: new)) == []


def test_three_samples_may_enter_a_new_month_or_all_sell_out():
    def on(month, left):
        return samples([1, 2, 3], due=lambda item: f"{month} {item['link'][-1]}", left=left)

    usual = taught(*[on("Nov", lambda item: item["link"][-1])] * 14)
    assert judge_items(usual, on("Dec", lambda _: "0")) == []


def test_a_symptom_goes_on_counting_in_other_records_but_no_other_does():
    usual = RunExpectation({"tea": history([1, 2, 3])})
    (problem,) = judge_items(usual.callbacks["tea"], samples([1, 2, 3], maker=lambda _: "N/A"))
    broken = with_suspects(usual, [replace(problem, callback="tea")]).callbacks["tea"]
    nearly_all = samples([7, 8, 9], maker=lambda item: item["maker"] if item["link"][-1] == "9" else "N/A")
    assert "“N/A” in 2 of 3 places" in judge_items(broken, nearly_all)[0].text
    assert judge_items(broken, samples([7, 8, 9], maker=lambda item: item["maker"] + "…")) == []
    assert judge_items(broken.after(samples([7, 8, 9])), samples([4, 5, 6], maker=lambda _: "N/A")) == []


@pytest.mark.parametrize(("values", "is_break"), [(TEAS, True), (range(3, 80, 11), False)])
def test_a_steady_column_of_words_under_a_new_heading_is_another_column(values, is_break):
    def table(heading, ending):
        items = [{"tea": tea(row)["name"], "cell": f"{value}{ending}"} for row, value in enumerate(values)]
        rows = "".join(f"<tr><td>{item['tea']}</td><td>{item['cell']}</td></tr>" for item in items)
        return surveyed(f"<table><tr><th>Tea</th><th>{heading}</th></tr>{rows}</table>", items)

    usual = taught(*[table("November", " a" if is_break else ".5")] * 3)
    assert bool(judge_items(usual, table("December", " b" if is_break else ".7"))) is is_break


@pytest.mark.parametrize(("sale_class", "is_break"), [("price", True), ("sale", False)])
def test_a_struck_out_amount_is_wrong_only_beside_another_of_its_class(sale_class, is_break):
    def product(prices):
        page = f"<h1>Oak shelf</h1><div>{prices}</div>"
        return surveyed(page, [{"name": "Oak shelf", "price": Selector(page).css(".price::text").get()}])

    on_sale = product(f"<s class='price'>$40.00</s><b class='{sale_class}'>$32.00</b>")
    assert bool(judge_items(taught(product("<i class='price'>$40.00</i>")), on_sale)) is is_break
