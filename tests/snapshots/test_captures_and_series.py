from dataclasses import replace
from datetime import timedelta, timezone
from random import Random

from sqlalchemy import select, update

from analysis.base.verdicts import Verdict
from analysis.detection.assessment import ANALYSIS_VERSION, Assessment, PageState
from snapshots.db import schema
from snapshots.queries.page_list import listed_pages
from snapshots.tables import bodies, captures, series
from snapshots.tables.captures import Attempt, Capture
from snapshots.tables.series import Progress
from tests.snapshots.records import add_capture, add_page, day, versions

ANALYSIS_KEY = f"{ANALYSIS_VERSION}:fast"
NO_PROGRESS = Progress(None, PageState())


def test_a_capture_comes_back_as_stored_to_the_second(db):
    attempts = Attempt("then", 1.5, "url", error="refused"), Attempt("now", 0.5, "url", 200, {"etag": "é\0"})
    moment = day(0).astimezone(timezone(timedelta(hours=9))).replace(microsecond=999_999)
    capture = Capture(add_page(db), moment, "fetched", "http", "key", 200, "text/html", None, attempts)
    stored = captures.with_id(db, captures.add(db, capture, b"<p>"))
    assert stored == replace(capture, captured_at=day(0), id=stored.id, body_id=bodies.find(db, b"<p>"))
    assert captures.page_input(db, stored).headers == {"etag": "é\0"}
    assert captures.holds(db, capture.page_id, moment, b"<p>")
    assert not captures.holds(db, capture.page_id, moment, b"other")
    assert not captures.holds(db, capture.page_id, day(1), b"<p>")
    assert [captures.with_id(db, unknown) for unknown in (99, 2**40, 10**30, -(10**30))] == [None] * 4


def test_the_order_is_by_time_then_by_arrival(db):
    page = add_page(db)
    add_capture(db, add_page(db, "other"), 9)
    last = add_capture(db, page, 5, None)
    second, first, third = (add_capture(db, page, number) for number in (3, -30_000, 3))
    history = captures.following(db, page, None, 9)
    assert [capture.id for capture in history] == [first, second, third, last]
    assert captures.following(db, page, history[1].position, 1) == [history[2]]
    assert captures.latest(db, page).id == last
    assert captures.latest(db, page, with_body=True).id == captures.latest(db, page, day(3)).id == third
    assert captures.latest(db, page, day(-30_001)) is None
    assert (captures.count(db, page), captures.count(db)) == (4, 5)


def test_an_error_page_is_no_base(db):
    page, (old, new) = add_page(db), versions(Random(0), 2)
    for number, (body, status) in enumerate([(old, 200), (b"oops", 500), (None, None), (new, 200)]):
        add_capture(db, page, number, body, status=status)
    base = db.scalar(select(schema.bodies.c.base_id).where(schema.bodies.c.id == bodies.find(db, new)))
    assert base == bodies.find(db, old)


def test_only_a_fetched_capture_waits_in_the_backlog(db):
    page = add_page(db)
    fetched, imported = add_capture(db, page, 0, source="fetched"), add_capture(db, add_page(db, "other"), 0)
    assert captures.backlog_pages(db) == [page]
    assert [captures.clear_backlog(db, each) for each in (imported, fetched, fetched)] == [False, True, False]


def test_progress_lasts_until_a_capture_slots_in_before_it(db):
    page = add_page(db)
    saved = Progress((day(5), add_capture(db, page, 5)), PageState(1, 1))
    series.save_progress(db, page, ANALYSIS_KEY, saved.position, saved.page_state)
    for number, expected in [(6, saved), (5, saved), (4, NO_PROGRESS)]:
        add_capture(db, page, number)
        assert series.progress(db, page, ANALYSIS_KEY) == series.progress(db, page) == expected


def test_progress_of_another_analysis_key_or_damaged_or_forgotten_is_none(db):
    page = add_page(db)
    saved = Progress((day(0), 1), PageState(1, 1))
    series.save_progress(db, page, ANALYSIS_KEY + "er", saved.position, saved.page_state)
    assert series.progress(db, page, ANALYSIS_KEY) == NO_PROGRESS
    frame = db.scalar(select(schema.page_states.c.frame))
    for at in range(len(frame)):
        db.execute(update(schema.page_states).values(frame=frame[:at] + bytes([frame[at] ^ 0xC0]) + frame[at + 1 :]))
        assert series.progress(db, page) in (NO_PROGRESS, saved)
    series.save_progress(db, page, ANALYSIS_KEY, saved.position, saved.page_state)
    series.forget(db, page)
    assert series.progress(db, page) == NO_PROGRESS


def test_a_series_has_a_row_for_every_capture(db):
    page, other = add_page(db), add_page(db, "other")
    add_page(db, "never checked")
    last, first, middle = (add_capture(db, page, number) for number in (2, 0, 1))
    add_capture(db, other, 7)
    series.record(db, first, Assessment(Verdict.FIRST, "new", {"structure_nodes": 3, "mean_depth": 1.6667}))
    series.record(db, last, Assessment(Verdict.MINOR, "moved", {"structure_nodes": 4}))
    series.record(db, last, Assessment(Verdict.OUTAGE, "empty"))
    rows = list(series.rows(db, page))
    assert [(row["capture_id"], row["verdict"], row["structure_nodes"], row["mean_depth"]) for row in rows] == [
        (first, "first", 3, 1.6667),
        (middle, None, None, None),
        (last, "outage", None, None),
    ]
    assert list(series.rows(db, page, day(1), day(1))) == [rows[1]] == [series.row_of(db, middle)]
    newest = {row["id"]: (row["checked_at"], row["verdict"]) for row in listed_pages(db) if row["checked_at"]}
    assert newest == {page: (day(2), "outage"), other: (day(7), None)}
