from dataclasses import replace

import pytest
from sqlalchemy import func, select

from analysis.base.verdicts import Verdict
from analysis.detection.assessment import Assessment, PageState
from snapshots.db import schema
from snapshots.tables import pages, series
from snapshots.tables.pages import Options, Page, State
from tests.snapshots.records import add_capture, add_page, day


def test_a_page_is_found_every_way_and_can_be_changed(db):
    options = Options("1h", "POST", {"X-Key": "${KEY}"}, {"locale": "zh"}, "a=b", "user:word", "http://proxy", False)
    page = Page("价格 100%_", "https://page.test/", "page.test", ("a", "b"), 2**40, options)
    page = replace(page, id=pages.add(db, page, day(0)))
    add_page(db, "价格 100 other", tags=("c",))
    assert pages.with_id(db, page.id) == pages.named(db, page.name) == pages.with_request(db, page.request_key) == page
    assert pages.at_url(db, page.url) == pages.with_ids(db, [*range(100, 6000), page.id]) == [page]
    assert pages.count_named_like(db, "价格 100%") == 1
    changed = replace(page, name="new", tags=("b", "z"), rank=None, options=Options(), state=State.PAUSED)
    pages.save(db, changed)
    assert pages.with_request(db, changed.request_key) == changed
    assert sorted(pages.names(db)) == ["new", "价格 100 other"]


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"headers": {"b": "2", "a": "1"}}, True),
        ({"schedule": "1h", "robots": False}, True),
        ({"headers": {"A": "1"}}, False),
        ({"cookies": {"a": "1"}}, False),
        *(({name: "x"}, False) for name in ("method", "body", "login", "proxy")),
    ],
)
def test_what_makes_a_request_the_same(change, same):
    page = Page("page", "https://page.test/", "page.test", options=Options(headers={"A": "1", "B": "2"}))
    assert (
        replace(page, name="other", options=replace(page.options, **change)).request_key == page.request_key
    ) is same


def test_listing_by_state_and_tag(db):
    for name, state, tags in [("c", State.ACTIVE, "xy"), ("a", State.PAUSED, "y"), ("b", State.REMOVED, "x")]:
        add_page(db, name, state=state, tags=tuple(tags))
    assert [page.name for page in pages.listed(db)] == ["a", "c"]
    assert [(page.name, page.tags) for page in pages.listed(db, "x")] == [("c", ("x", "y"))]
    assert [page.name for page in pages.listed(db, "x", list(State))] == ["b", "c"]


def test_due_times(db):
    new, daily, hourly = add_page(db, "new"), add_page(db, "daily"), add_page(db, "hourly", options=Options("1h"))
    add_page(db, "paused", state=State.PAUSED)
    pages.set_due(db, daily, day(1), "03:00 in UTC")
    pages.set_due(db, hourly, day(0), "1h in UTC")
    assert list(pages.active_urls(db)) == [new, daily, hourly]
    assert {row[0] for row in pages.due_by(db, day(0))} == {new, hourly}
    for rules, stale in [
        (("03:00 in UTC", "1h in UTC"), set()),
        (("1h in UTC", "04:00 in UTC"), {daily}),
        (("03:00 in CET", "1h in CET"), {daily, hourly}),
        (("0", "00"), {daily, hourly}),
    ]:
        assert {page.id for page in pages.due_by_other_rule(db, rules, 10)} == stale


def test_a_page_that_is_only_pushed_has_no_due_time(db):
    page = pages.with_id(db, add_page(db))
    pages.set_due(db, page.id, day(1), "rule")
    pages.save(db, replace(page, options=Options(pushed=True)))
    pages.set_due(db, page.id, day(2), "rule")  # As a fetch that was under way would.
    assert [(one.id, one.due_at) for one in pages.only_pushed(db)] == [(page.id, None)]


@pytest.mark.parametrize(
    ("names", "tags", "patterns", "found"),
    [
        (["a"], [], [], "a"),
        (["https://b.test/5%_off"], ["x"], [], "bc"),
        ([], [], ["*.test/5%_*"], "b"),
        ([], [], ["*"], "abc"),
        ([], [], [f"c.test/{number}*" for number in range(1_500)], "abc"),
    ],
    ids=["name", "url and tag", "pattern", "every", "many patterns"],
)
def test_the_pages_that_a_wrapper_may_name(db, names, tags, patterns, found):
    for name, path, own in ("a", "5xxoff", ()), ("b", "5%_off", ()), ("c", "7", ("x",)):
        pages.add(db, Page(name, f"https://{name}.test/{path}", f"{name}.test", own), day(0))
    add_page(db, "removed", tags=("x",), state=State.REMOVED)
    assert "".join(page.name for page in pages.resembling(db, names, tags, patterns)) == found


def test_a_purge_leaves_nothing_and_its_id_is_not_used_again(db):
    page = add_page(db, tags=("a",))
    capture = add_capture(db, page, 0, source="fetched")
    series.record(db, capture, Assessment(Verdict.FIRST, "new"))
    series.save_progress(db, page, "key", (day(0), capture), PageState())
    assert pages.lock(db, page)
    pages.purge(db, page)
    assert not pages.lock(db, page)
    assert {db.scalar(select(func.count()).select_from(table)) for table in schema.metadata.tables.values()} == {0}
    assert add_page(db) > page
