from collections import Counter

import pytest
from hypothesis import given
from sqlalchemy import delete, func, select, update

from analysis.formats import registry
from analysis.formats.html import html_format
from monitor.pipeline.analyser import analyse_page, analyse_pages
from snapshots.db import schema
from snapshots.tables import pages, series
from tests.analysis.shop import INTRO, REDESIGNED, REVIEWS, page, products
from tests.snapshots.records import add_capture, add_page
from tests.strategies import budget_with_fixtures, reshuffled_sections

DAYS = [page(), page(INTRO + products(9) + REVIEWS), page(INTRO + products(9, price=20)), REDESIGNED, page()]


@pytest.fixture
def parses(monkeypatch):
    """How often each body was parsed. The analysis runs in this process, with nothing cached from one to the next."""
    counts, parse = Counter(), html_format.parse

    def here(_limits, _setting, function, calls):
        registry._parsed.cache_clear()
        return [function(*arguments) for arguments in calls]

    monkeypatch.setattr("monitor.pipeline.analyser.run_each_in_sandbox", here)
    monkeypatch.setattr(html_format, "parse", lambda body, *more: counts.update([body]) or parse(body, *more))
    return counts


def watched(home, name, bodies, between=lambda db: None):
    """The series, after an analysis on each day."""
    with home.store.write() as db:
        watched = pages.with_id(db, add_page(db, name))
    for day, body in enumerate(bodies):
        with home.store.write() as db:
            add_capture(db, watched.id, day, body.encode())
            between(db)
        analyse_page(home, watched)
    return rows_of(home, watched)


def rows_of(home, page):
    with home.store.read() as db:
        return [row | {"capture_id": 0} for row in series.rows(db, page.id)]


def without_packed_trees(db):
    db.execute(delete(schema.packed_trees))


def with_damaged_packed_trees(db):
    db.execute(update(schema.packed_trees).values(frame=b"rubbish"))


def test_a_capture_is_parsed_once_and_unchanged_bytes_not_at_all(home, parses):
    rows = watched(home, "shop", [body for body in DAYS[:4] for _ in range(2)])
    assert [row["verdict"] for row in rows][1::2] == ["unchanged"] * 4
    assert parses == {body.encode(): 1 for body in DAYS[:4]}
    with home.store.read() as db:
        assert db.scalar(select(func.count()).select_from(schema.packed_trees)) == 2


@pytest.mark.parametrize("mishap", [without_packed_trees, with_damaged_packed_trees])
def test_a_lost_outline_costs_only_a_parse(home, parses, mishap):
    expected = watched(home, "sound", DAYS)
    assert [row["verdict"] for row in expected] == ["first", "minor", "minor", "major", "minor"]
    parses.clear()
    assert watched(home, "unlucky", DAYS, mishap) == expected
    assert parses.total() > len(DAYS)


@budget_with_fixtures(0.1)
@given(days=reshuffled_sections())
def test_outlines_change_no_measure_or_verdict(new_home, parses, days):
    bodies = [page(INTRO + sections) for sections in days]
    with new_home() as home:
        assert watched(home, "outlined", bodies) == watched(home, "parsed", bodies, without_packed_trees)


def test_many_histories_come_out_as_one_does(home):
    expected, advanced = watched(home, "alone", DAYS), []
    with home.store.write() as db:
        many = pages.with_ids(db, [add_page(db, f"page{number}") for number in range(6)])
        for one in many:
            for day, body in enumerate(DAYS):
                add_capture(db, one.id, day, body.encode())
    analyse_pages(home, many, 30, advanced.append)
    assert sum(advanced) == 30
    assert [rows_of(home, one) for one in many] == [expected] * 6
