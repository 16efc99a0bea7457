import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.base.page_input import PageInput
from analysis.items.fill_rate import FillRate
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.file_output import run_selectors
from tests.analysis.shop import bare


def learned(*filled, rows=20):
    rate = FillRate()
    for number in filled:
        rate = rate.after(number, rows)
    return rate


@pytest.mark.parametrize(
    ("history", "now", "drops"),
    [
        ([20], (12, 20), True),
        ([20] * 7, (16, 20), True),
        ([20] * 7, (18, 20), False),
        ([20] * 7, (4, 4), False),
        ([20] * 7, (20, 60), True),
        ([20] * 7, (970, 1000), False),
        ([20, 18, 19, 17, 20], (16, 20), False),
        ([20, 18, 19, 17, 20], (8, 20), True),
        ([10, 11, 9, 12, 10, 11], (6, 20), False),
        ([10, 11, 9, 12, 10, 11], (1, 20), True),
        ([2, 1, 3, 2, 2], (0, 20), False),
        ([], (0, 20), False),
        ([20], (0, 0), False),
    ],
)
def test_what_is_a_drop(history, now, drops):
    assert bool(learned(*history).drop(*now)) == drops


def test_a_drop_is_told_in_words():
    assert learned(20).drop(12, 20) == "it has a value in 12 of 20 rows, and used to have one in every row"
    assert learned(15, 15).drop(1, 20).endswith("in 75% of them")


def test_losing_a_row_at_a_time_does_not_become_normal():
    assert learned(20, 20, 20, 19, 19, 18, 18).drop(17, 20)
    assert not learned(20, 20, 20, 19, 19, 18, 18, 20).drop(17, 20)


def test_only_a_rare_field_may_miss_every_row():
    assert learned(1, 2, 1).may_miss(20)
    assert not learned(1, 2, 1).may_miss(400)
    assert not learned(20).may_miss(1)


readings = st.integers(1, 300).flatmap(lambda rows: st.tuples(st.integers(0, rows), st.just(rows)))


@given(st.lists(readings, min_size=1, max_size=8), readings)
def test_fewer_values_are_never_better_and_a_full_list_is_never_a_drop(history, now):
    rate, (filled, rows) = FillRate(), now
    for reading in history:
        rate = rate.after(*reading)
    assert not rate.drop(rows, rows)
    assert not rate.drop(filled, rows) or rate.drop(filled // 2, rows)


ROW = '<li class="item"><a>Lamp</a><b class="price">9</b></li>'


@pytest.mark.parametrize("engine", ["parsel", "html5"])
@pytest.mark.parametrize(
    ("body", "fill"),
    [
        (ROW * 3 + ROW.replace("price", "cost") * 2, (3, 5)),
        (ROW * 3 + ROW.replace("9", "") * 2, (3, 5)),
        (ROW * 3 + ROW.replace("item", "card") * 2, (3, 5)),
        (ROW * 3 + '<li class="advert"><img></li>' * 2, (3, 3)),
        (ROW * 3 + "</ul><h2>More</h2><ul>" + ROW * 2 + ROW.replace("price", "cost"), (5, 6)),
        (ROW + ROW.replace("price", "cost") * 4, (1, 1)),
    ],
    ids=["renamed", "empty", "rows renamed", "adverts are no rows", "two lists", "one value is no list"],
)
def test_the_rows_of_a_field_that_is_not_nested(engine, body, fill):
    wrapper = SelectorFile("w", (Field("price", ".item .price::text"),), engine)
    profile = run_selectors(wrapper, PageInput(bare(f"<ul>{body}</ul>").encode())).lists["price"].profile
    assert (profile.fields["price"].filled, profile.items) == fill
