"""Wrong values in a spider's three samples, and in a page with one record."""

import pytest
from parsel import Selector

from analysis.items.item_checks import judge_items
from analysis.items.output import ScraperOutput
from tests.analysis.test_item_checks import taught
from tests.analysis.test_place_checks import surveyed
from tests.analysis.test_value_checks import tea


def record(number):
    return tea(number) | {"weight": f"{number + 2} kg", "stock": "In stock"}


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
    assert judge_items(taught(*days), samples([1], height=lambda _: 400)) == []
    assert judge_items(history([1]), samples([1], height=lambda _: 400))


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
