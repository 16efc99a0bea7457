"""The maintainer's word, and the user's own rules."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce

import pytest

from analysis.base.errors import InputError
from analysis.items.lessons import after_mending, taught
from analysis.items.output import Failure, FailureKind, ScraperOutput, ScraperRequest, Step
from analysis.items.run_checks import RunExpectation, judge_run
from analysis.items.run_summary import summary_of
from analysis.items.scraper_state import ScraperState
from analysis.items.user_rules import UserRules, read_schema
from tests.analysis.test_item_checks import lamps


def run(output):
    return replace(output, steps=[Step(ScraperRequest(""), output)])


def problems(usual, output, rules=None):
    return judge_run(usual, run(output), rules).problems


def without_price(output):
    return ScraperOutput([{"name": item["name"]} for item in output.items])


def half_priced(day):
    return ScraperOutput(lamps(10, day).items + lamps(10, day + 1, price=None).items)


USUAL = reduce(RunExpectation.after, (run(lamps(day=day)) for day in range(9)), RunExpectation())
CRASH = ScraperOutput(failure=Failure(FailureKind.EXCEPTION, "KeyError"))
NUMBERS = ScraperOutput([item | {"price": n} for n, item in enumerate(lamps().items)])


@pytest.mark.parametrize("odd", [lambda day: lamps(3, day), half_priced, lambda day: lamps(day=day, price="Ask us")])
def test_what_was_called_right_stays_right_and_a_later_break_is_told(odd):
    assert problems(USUAL, odd(9))
    usual = taught(USUAL, run(odd(9)), problems(USUAL, odd(9)))
    assert problems(usual, odd(12)) == problems(usual, lamps(day=12)) == []
    assert "name" in [problem.field for problem in problems(usual, lamps(day=12, name=None))]


def test_a_crash_or_a_broken_rule_teaches_nothing():
    assert taught(USUAL, run(CRASH), problems(USUAL, CRASH)) is None
    assert taught(USUAL, run(lamps()), problems(USUAL, lamps(), UserRules(min_items=30))) is None


@pytest.mark.parametrize(
    ("broken", "edited", "is_cured"),
    [
        (CRASH, NUMBERS, True),
        (lamps(price="Add to cart"), NUMBERS, True),
        (lamps(price=None), without_price(lamps()), True),
        (lamps(price="Add to cart"), lamps(price="Sold out"), False),
        (without_price(lamps()), without_price(lamps()), False),
        (lamps(price=None), half_priced(9), False),
        (CRASH, lamps(price=None), False),
        (CRASH, lamps(2), False),
        (lamps(price=None), lamps(price="unknown"), False),
        (lamps(price=None), ScraperOutput([item | {"price": item["name"]} for item in lamps().items]), False),
    ],
)
def test_an_edit_is_learned_from_only_if_it_cures_the_symptom(broken, edited, is_cured):
    state = ScraperState(datetime.now(UTC), summary_of(broken, ""), problems=problems(USUAL, broken))
    assert problems(USUAL, edited)
    usual = after_mending(USUAL, state, run(edited), problems(USUAL, edited))
    assert (usual is not None and not problems(usual, edited)) == is_cured


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        (UserRules(min_items=21), "it gives 20 items, and `min_items` is 21"),
        (UserRules(required=("name", "price")), "it is `required`, and has no value in 10 of 20 items"),
        (UserRules(schema={"properties": {"price": {"type": "string"}}}), "its `schema` fails for 10 of 20 items"),
        (UserRules(schema={"$ref": "other.json"}), "leads nowhere inside that file"),
    ],
)
def test_a_rule_holds_with_no_history_and_whatever_the_history(rules, said):
    for usual in (RunExpectation(), RunExpectation().after(run(half_priced(0)))):
        (problem,) = problems(usual, half_priced(1), rules)
        assert said in problem.text


def test_a_required_key_may_be_nested_and_may_be_zero():
    rules = UserRules(required=("offers.price",))
    assert not problems(RunExpectation(), ScraperOutput([{"offers": [{"price": 0}]}]), rules)
    assert problems(RunExpectation(), ScraperOutput([{"offers": [{"price": 1}, {"price": " "}]}]), rules)


@pytest.mark.parametrize(("links", "is_good"), [(12, True), (8, False)])
def test_a_sampled_crawl_counts_the_pages_that_it_left_out(links, is_good):
    requests = [ScraperRequest(f"https://shop.test/{n}", callback="lamp") for n in range(links)]
    steps = [Step(ScraperRequest("https://shop.test/", callback="parse"), ScraperOutput([], requests), is_start=True)]
    steps += [Step(request, lamps(1)) for request in requests[:3]]
    crawl = ScraperOutput(lamps(3).items, requests, steps=steps, start_requests=1)
    assert judge_run(RunExpectation(), crawl, UserRules(min_items=10)).is_good == is_good


@pytest.mark.parametrize("text", ["{", "[]", '{"type": "thing"}', '{"pattern": "("}', '{"$schema": 1}'])
def test_a_file_that_is_no_schema(text):
    with pytest.raises(InputError, match=r"item\.json is not"):
        read_schema(text, "item.json")
