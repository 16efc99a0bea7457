import shutil
import socket
import sqlite3
import threading
from contextlib import closing
from random import Random

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text, update

from analysis.base.errors import InputError
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import Assessment
from snapshots.db import schema
from snapshots.db.store import Store, StoreError
from snapshots.maintenance import integrity
from snapshots.tables import bodies, captures, marks, pages, series
from snapshots.tables.marks import Mark
from tests.snapshots.records import add_capture, add_page, day, versions


@pytest.fixture
def file(tmp_path, empty_database):
    return shutil.copy(empty_database, tmp_path / "store.db")


def test_the_migrations_give_the_schema(db):
    # The full-text index is made in each database's own SQL.
    context = MigrationContext.configure(db, opts={"include_name": lambda name, *_: "page_index" not in (name or "")})
    assert compare_metadata(context, schema.metadata) == []
    assert context.get_current_revision() == schema.REVISION


def test_a_newer_format_is_refused(store):
    with store.write() as db:
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match=r"format 9999.*Upgrade domdrift"):
        Store(store.file or db.engine.url.render_as_string())


def test_a_write_is_whole_or_absent_and_a_read_sees_one_state(store):
    with pytest.raises(StoreError, match=r"(?i)unique"), store.write() as db:
        add_page(db, "twice")
        add_page(db, "twice")
    with store.read() as reader:
        assert pages.names(reader) == []
        with store.write() as db:
            add_page(db)
        assert pages.names(reader) == []
    with store.read() as reader:
        assert pages.names(reader) == ["page"]


def test_marks(db):
    assert marks.get(db, "report") is None
    for mark in (Mark(day(0), "weekly"), Mark(day(1).replace(microsecond=5000))):
        marks.put(db, "report", mark)
        assert marks.get(db, "report") == mark


def test_text_that_a_database_cannot_hold_is_replaced_alike_in_both(db):
    awkward, kept = "a\0b\udce9", "a\ufffdb\ufffd"
    capture = add_capture(db, add_page(db), 0, content_type=awkward, error=awkward)
    series.record(db, capture, Assessment(Verdict.OUTAGE, awkward))
    marks.put(db, "report", Mark(day(0), awkward))
    stored = captures.with_id(db, capture)
    assert stored.content_type == stored.error == series.row_of(db, capture)["reason"] == kept
    assert marks.get(db, "report").note == kept
    assert (pages.named(db, awkward), pages.at_url(db, awkward), pages.listed(db, awkward)) == (None, [], [])


def test_a_new_file_that_another_program_is_setting_up_is_waited_for(tmp_path):
    with closing(sqlite3.connect(tmp_path / "new.db", isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.1, other.rollback).start()
        with Store(tmp_path / "new.db") as store, store.read() as db:
            assert db.scalar(text("PRAGMA journal_mode")) == "wal"


def test_a_full_disk_is_explained_and_damages_nothing(file):
    with Store(file) as store:
        with pytest.raises(StoreError, match="disk has room"), store.write() as db:
            db.execute(text("PRAGMA max_page_count = 1"))
            add_capture(db, add_page(db), 0, Random(0).randbytes(100_000))
        with store.write() as db:
            add_page(db)
        assert integrity.check_file(store) == []


def test_a_file_that_is_no_database(file):
    file.write_bytes(b"<html>" * 1000)
    with pytest.raises(StoreError, match="restore it from a backup"):
        Store(file)


@pytest.mark.parametrize("url", ["mysql://user@db.test/x", "no url", "postgresql://db.test:port/x"])
def test_a_url_that_is_not_postgresql(url):
    with pytest.raises(InputError, match="not a PostgreSQL URL"):
        Store(url)


def test_an_absent_server_is_named_without_the_password():
    with socket.socket() as deaf, pytest.raises(StoreError, match=r"127\.0\.0\.1") as raised:
        deaf.bind(("127.0.0.1", 0))
        Store(f"postgresql://user:hunter2@127.0.0.1:{deaf.getsockname()[1]}/x?password=hunter2")
    assert "hunter2" not in str(raised.value)


def test_exactly_the_damaged_captures_are_named(store, monkeypatch):
    monkeypatch.setattr(integrity, "_CAPTURES_PER_READ", 2)
    before, lost, leaning = versions(Random(0), 3)
    with store.write() as db:
        page, other = add_page(db), add_page(db, "other")
        ids = [add_capture(db, page, number, body) for number, body in enumerate([before, lost, None, leaning, before])]
        ids += [add_capture(db, other, 0, b"apart"), add_capture(db, other, 1, lost)]
    assert [(each.capture_id, each.damage) for each in integrity.check_captures(store)] == [(one, None) for one in ids]
    with store.write() as db:
        db.execute(update(schema.bodies).where(schema.bodies.c.id == bodies.find(db, lost)).values(frame=b"lost"))
    damaged = [(each.page, each.capture_id) for each in integrity.check_captures(store) if each.damage]
    assert damaged == [("page", ids[1]), ("page", ids[3]), ("other", ids[6])]
    assert integrity.check_file(store) == []


def test_damage_to_the_file_is_found_and_traced_to_its_capture(file):
    lost = Random(0).randbytes(50_000)
    with Store(file) as store, store.write() as db:
        add_capture(db, add_page(db, "sound"), 0)
        add_capture(db, add_page(db, "damaged"), 0, lost)
    data = bytearray(file.read_bytes())
    start = data.index(lost[25_000:25_016]) // 4096 * 4096
    data[start : start + 4096] = b"\xff" * 4096
    file.write_bytes(data)
    with Store(file) as store:
        assert integrity.check_file(store)
        assert [each.page for each in integrity.check_captures(store) if each.damage] == ["damaged"]
