import json
from functools import reduce

import pytest

from analysis.base.codec import to_json
from analysis.items.item_checks import data_lost, judge_items, learned_from
from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import Failure, FailureKind, ScraperOutput, ScraperRequest


def lamps(count=20, day=0, **changed):
    return ScraperOutput([{"name": f"Lamp {day} {n}", "price": f"${n + day}.50"} | changed for n in range(count)])


def one(**item):
    return ScraperOutput([item])


def taught(*outputs):
    return reduce(ItemExpectation.after, outputs, ItemExpectation())


def symptoms(expectation, output):
    return [(problem.field, problem.symptom) for problem in judge_items(expectation, output)]


def test_an_exception_is_a_problem_without_any_history():
    (problem,) = judge_items(ItemExpectation(), ScraperOutput(failure=Failure(FailureKind.EXCEPTION, "KeyError: 'a'")))
    assert (problem.text, problem.lost) == ("KeyError: 'a'", 1)


def test_an_exception_loses_only_the_items_after_it():
    cut_short = ScraperOutput(lamps(15).items, failure=Failure(FailureKind.EXCEPTION, "KeyError"))
    assert data_lost(judge_items(taught(lamps()), cut_short)) == 0.25
    assert taught(lamps(), cut_short) == taught(lamps())


@pytest.mark.parametrize(
    ("output", "field", "text", "lost"),
    [
        (lamps(0), None, "it gives no items, and used to give 20", 1),
        (lamps(name=" ", price=None), None, "it gives no items that have a value, and used to give 20", 1),
        (lamps(2), None, "it gives 2 items, and used to give 20", 0.9),
        (lamps(price=None), "price", "it has no value in any of 20 rows", 0.5),
        (lamps(price="Add to cart"), "price", "its value was a price, and is now text (“Add to cart”)", 0.5),
        (lamps(name="word " * 200), "name", "it has 999 characters, and used to have 8", 0.496),
        (
            ScraperOutput(lamps(10).items + lamps(10, price="").items),
            "price",
            "it has a value in 10 of 20 rows, and used to have one in every row",
            0.25,
        ),
    ],
)
def test_one_earlier_output_is_enough(output, field, text, lost):
    (problem,) = judge_items(taught(lamps()), output)
    assert (problem.field, problem.text, problem.lost) == (field, text, lost)


def test_losses_combine():
    assert data_lost(judge_items(taught(lamps()), lamps(2, price=None))) == 0.95
    assert data_lost([]) == 0


def test_another_article_may_be_much_shorter_or_longer():
    short, long = one(title="1984", text=["A few words."] * 6), one(title="A title", text=["Some more words."] * 24)
    assert symptoms(taught(long), short) == []
    assert symptoms(taught(one(title="A title", text=short.items[0]["text"])), long) == []
    assert symptoms(taught(long), one(title="A title", text=["Subscribe"])) == [("text", "size")]


def test_history_makes_it_sharper_but_repeats_do_not():
    assert symptoms(taught(*[lamps()] * 9), lamps(6)) == []
    assert symptoms(taught(*(lamps(day=day) for day in range(9))), lamps(6)) == [(None, "few_items")]
    assert symptoms(taught(*(lamps(10 + 5 * day, day) for day in range(9))), lamps(6)) == []


def test_nested_keys_are_fields():
    before = taught(one(name="Lamp", offers=[{"seller": "Ann", "price": 5}, {"seller": "Bo", "price": 0}]))
    (problem,) = judge_items(before, one(name="Lamp", offers=[{"seller": "Ann", "price": None}]))
    assert (problem.field, problem.lost) == ("offers.price", 0.25)
    assert symptoms(before, one(name="Lamp", offers=[])) == [("offers", "missing")]


def test_keys_that_are_data_may_come_and_go():
    assert symptoms(taught(one(specs={"Colour": "red"})), one(specs={"Weight": "heavy"})) == []


def test_a_page_that_is_sometimes_empty_is_not_broken_until_it_stays_so():
    history = [lamps(), lamps(0), lamps(0), lamps()]
    assert symptoms(taught(*history), lamps(0)) == []
    assert symptoms(taught(*history), lamps(1)) == []
    assert symptoms(taught(*history, *[lamps(0)] * 11), lamps(0)) == [(None, "no_items")]


def test_a_lack_that_was_accepted_is_normal():
    assert symptoms(taught(lamps(), lamps(price=None)), lamps(price=None)) == []


def test_a_field_of_few_rows_may_be_missing_from_a_short_list():
    before = taught(ScraperOutput(lamps(18).items + lamps(2, badge="Sale").items))
    assert symptoms(before, lamps(10)) == []


def test_a_callback_that_gets_no_more_requests():
    detail = ScraperRequest("https://shop.test/1", callback="parse_lamp")
    more = ScraperRequest("https://shop.test/?p", callback="parse")
    before = taught(ScraperOutput(requests=[detail, more]))
    (problem,) = judge_items(before, ScraperOutput(requests=[more]))
    assert (problem.text, problem.lost) == ("it no longer leads to any request for parse_lamp", 0.5)
    assert data_lost(judge_items(before, ScraperOutput())) == 1


def test_a_history_teaches_only_the_lacks_that_ended():
    bare = lamps(price=None)
    assert symptoms(learned_from([lamps(), bare, lamps()]), bare) == []
    assert symptoms(learned_from([lamps(0), lamps(0), lamps(), lamps()]), lamps(0)) == [(None, "no_items")]
    assert symptoms(learned_from([lamps(), lamps(), bare, bare]), bare) == [("price", "missing")]
    assert symptoms(learned_from([lamps(0), lamps(0)]), lamps(0)) == []


def test_an_expectation_does_not_grow_with_the_output_or_the_history():
    deep = reduce(lambda inner, _: {"in": [inner]}, range(2000), {})
    outputs = [one(deep=deep, **{f"{day} {key}" * 50: key for key in range(300)}) for day in range(10)]
    early, late = (len(json.dumps(to_json(taught(*outputs[:days])))) for days in (3, 10))
    assert late < min(1.01 * early, 125_000)
