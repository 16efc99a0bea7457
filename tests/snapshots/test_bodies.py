from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select, update

from snapshots.db import schema
from snapshots.tables import bodies, pages
from snapshots.tables.bodies import LONGEST_CHAIN, DamagedBodyError
from tests.snapshots.records import add_capture, add_page, body_of, versions
from tests.strategies import AWKWARD_BODIES, BODY_POOL, body_histories, budget_with_fixtures


def write_chain(db, contents):
    ids = []
    for body in contents:
        ids.append(bodies.write(db, body, ids[-1] if ids else None))
    return ids


def chain_lengths(db):
    lengths = {None: 0}
    for row in db.execute(select(schema.bodies).order_by(schema.bodies.c.id)):
        lengths[row.id] = lengths[row.base_id] + 1
    return list(lengths.values())[1:]


def frame_of(db, body_id):
    return db.scalar(select(schema.bodies.c.frame).where(schema.bodies.c.id == body_id))


def overwrite(db, body_id, **values):
    db.execute(update(schema.bodies).where(schema.bodies.c.id == body_id).values(values))


def test_awkward_bodies_come_back_and_serve_as_bases(db):
    contents = [body for awkward in AWKWARD_BODIES for body in (awkward, awkward + b"more")]
    assert [bodies.read(db, body_id) for body_id in write_chain(db, contents)] == contents


def test_a_full_frame_starts_every_chain(db):
    contents = list(versions(Random(0), LONGEST_CHAIN + 3))
    ids = write_chain(db, contents)
    assert chain_lengths(db) == [*range(1, 33), 1, 2, 3]
    assert [bodies.read(db, body_id) for body_id in ids] == contents
    assert len(frame_of(db, ids[1])) < 100


@pytest.mark.parametrize("size", [1_000_000, 4_000_000])
def test_a_large_pages_delta_is_small(db, size):
    old = Random(0).randbytes(size // 2).hex().encode()
    new = old[:1000] + b"<p>new</p>" + old[1000:]
    _, delta = write_chain(db, [old, new])
    assert bodies.read(db, delta) == new
    assert len(frame_of(db, delta)) < len(new) / 100


@budget_with_fixtures(0.08)
@given(arrivals=body_histories("abc"), purges=st.permutations("abc"))
def test_shared_bodies_are_kept_once_and_outlive_a_purge(db, arrivals, purges):
    with db.begin_nested() as example:
        page_ids, histories = {name: add_page(db, name) for name in "abc"}, {name: {} for name in "abc"}
        for name, day, index in arrivals:
            histories[name][add_capture(db, page_ids[name], day, BODY_POOL[index])] = BODY_POOL[index]
        for name in purges:
            kept = {capture_id: body for history in histories.values() for capture_id, body in history.items()}
            assert {capture_id: body_of(db, capture_id) for capture_id in kept} == kept
            assert len(chain_lengths(db)) == len(set(kept.values()))
            pages.purge(db, page_ids[name])
            del histories[name]
        assert chain_lengths(db) == []
        example.rollback()


def test_no_damaged_byte_gives_wrong_bytes(db):
    contents = list(versions(Random(0), 2))
    _, delta = write_chain(db, contents)
    frame = frame_of(db, delta)
    for at in range(len(frame)):
        for damaged in (frame[:at], frame[:at] + bytes([frame[at] ^ 0xC1]) + frame[at + 1 :]):
            overwrite(db, delta, frame=damaged)
            assert bodies.damage(db, delta) or bodies.read(db, delta) == contents[1]
    overwrite(db, delta, frame=frame)
    assert (bodies.damage(db, delta), bodies.read(db, delta)) == (None, contents[1])


@pytest.mark.parametrize("values", [{"frame": b"lost"}, {"size": 2**60}, {"base_id": 3}], ids=["frame", "size", "loop"])
def test_damage_stops_at_the_next_write_and_the_same_bytes_mend_it(db, values):
    *contents, later = versions(Random(0), 4)
    ids = write_chain(db, contents)
    overwrite(db, ids[1], **values)
    assert [bool(bodies.damage(db, body_id)) for body_id in ids] == [False, True, True]
    with pytest.raises(DamagedBodyError, match="domdrift verify"):
        bodies.read(db, ids[2])
    assert bodies.read(db, bodies.write(db, later, ids[2])) == later
    assert bodies.write(db, contents[1], None) == ids[1]
    assert [bodies.read(db, body_id) for body_id in ids] == contents


def test_a_purge_keeps_a_damaged_body_that_another_page_leans_on(db):
    first, second = versions(Random(0), 2)
    purged, other = add_page(db, "purged"), add_page(db, "other")
    add_capture(db, purged, 0, first)
    add_capture(db, purged, 1, second)
    kept = add_capture(db, other, 0, second)
    overwrite(db, bodies.find(db, first), frame=b"lost")
    pages.purge(db, purged)
    bodies.write(db, first, None)
    assert body_of(db, kept) == second


def test_writers_that_bring_the_same_bytes_at_once_share_them(store):
    def write(number):
        with store.write() as db:
            return bodies.write(db, b"%d" % (number // 4), None)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(write, range(20)))) == 5
    with store.read() as db:
        assert db.scalar(select(func.count()).select_from(schema.bodies)) == 5
