import pytest
from sqlalchemy import bindparam, insert, select, update
from sqlalchemy.exc import IntegrityError

from snapshots.db.prepared_statements import Prepared
from snapshots.db.schema import backlog, captures
from tests.snapshots.records import add_capture, add_page, day


def test_it_gives_what_sqlalchemy_gives(db):
    page_id = add_page(db)
    for number in range(4):
        add_capture(db, page_id, number, error="nul \0 and é", status=None if number % 2 else 200)
    query = select(captures).where(captures.c.captured_at >= bindparam("since"), captures.c.source == "imported")
    found = Prepared(query.order_by(captures.c.id).limit(2)).rows(db, since=day(1))
    assert [row.captured_at for row in found] == [day(1), day(2)]
    assert [row._asdict() for row in found] == [row._asdict() for row in db.execute(query, {"since": day(1)})][:2]


def test_it_counts_what_it_changed(db):
    page_id = add_page(db)
    for number in range(3):
        add_capture(db, page_id, number)
    change = Prepared(update(captures).where(captures.c.captured_at > bindparam("since")).values(status=404))
    assert [change.change(db, since=day(number)) for number in (0, 2)] == [2, 0]


def test_it_fails_as_sqlalchemy_does(db):
    with pytest.raises(IntegrityError), db.begin_nested():
        Prepared(insert(backlog)).change(db, capture_id=404, page_id=404)
