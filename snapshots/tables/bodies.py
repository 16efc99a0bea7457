"""Bodies: exact bytes, kept once each, as zstd deltas against the page's previous body."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import zstandard
from sqlalchemy import Connection, Row, bindparam, delete, exists, func, insert, literal, select, update
from sqlalchemy.exc import DBAPIError

from analysis.base.errors import DomdriftError
from snapshots.db.prepared_statements import Prepared
from snapshots.db.schema import bodies, captures

# Bounds both the cost of a read and the reach of one damaged frame.
LONGEST_CHAIN = 32
_LEVEL = 9
# A delta is written at every change. This level takes a third of the time of level 6, for 10% more bytes.
_QUICK_LEVEL = 3
# Its tables are too small to find all of a larger base.
_LARGEST_QUICK_BASE = 1_000_000

_last = select(bodies.c.id, bodies.c.base_id, literal(1).label("step")).where(bodies.c.id == bindparam("body"))
_links = _last.cte("links", recursive=True)
_links = _links.union_all(
    select(bodies.c.id, bodies.c.base_id, _links.c.step + 1)
    .join(_links, bodies.c.id == _links.c.base_id)
    .where(_links.c.step < LONGEST_CHAIN)
)
_CHAIN = Prepared(select(bodies).join(_links, bodies.c.id == _links.c.id).order_by(_links.c.step.desc()))
_WITH_DIGEST = select(bodies.c.id).where(bodies.c.sha256 == bindparam("digest"))
# On PostgreSQL, these two locks keep a body from being dropped just as a new capture takes it up.
_HELD_WITH_DIGEST = Prepared(_WITH_DIGEST.with_for_update(read=True, key_share=True))
_LOCKED_LINK = select(bodies.c.base_id).where(bodies.c.id == bindparam("body")).with_for_update()
_IS_USED = select(exists().where(captures.c.body_id == bindparam("body")))
_DEPENDANTS = select(bodies.c.id).where(bodies.c.base_id == bindparam("body"))
_ADD = Prepared(insert(bodies).returning(bodies.c.id))


class DamagedBodyError(DomdriftError):
    """The stored bytes cannot be read back as they were written."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"A stored body is damaged ({cause}). Run `domdrift verify` to see which captures it affects.")
        self.cause = cause


def read(db: Connection, body_id: int) -> bytes:
    return _unpack(_CHAIN.rows(db, body=body_id))


def find(db: Connection, body: bytes) -> int | None:
    return with_digest(db, sha256(body).digest())


def write(db: Connection, body: bytes, base_id: int | None) -> int:
    digest = sha256(body).digest()
    if db.dialect.name == "postgresql":  # Two writers may bring the same new bytes; SQLite has one writer only.
        db.execute(select(func.pg_advisory_xact_lock(int.from_bytes(digest[:8], signed=True))))
    if known := _HELD_WITH_DIGEST.first(db, digest=digest):
        if damage(db, known.id):  # These are the very bytes that were lost.
            make_full(db, known.id, body)
        return int(known.id)
    base = None if base_id is None else _usable_base(db, base_id)
    row = {"sha256": digest, "size": len(body), "base_id": base_id if base else None, "frame": _compress(body, base)}
    return int(_ADD.first(db, **row).id)


def damage(db: Connection, body_id: int) -> str | None:
    """Return what is wrong with the body, if anything."""
    try:
        read(db, body_id)
    except DamagedBodyError as error:
        return error.cause
    return None


def drop_unused(db: Connection, candidates: set[int]) -> None:
    """Delete those of the bodies that no capture uses, first rewriting the deltas that lean on them."""
    unused: dict[int, int | None] = {}  # Each with its base.
    for body_id in sorted(candidates):
        link = db.execute(_LOCKED_LINK, {"body": body_id}).first()
        if link and not db.scalar(_IS_USED, {"body": body_id}):
            unused[body_id] = link.base_id
    needed: set[int] = set()
    for body_id in unused:
        for dependant in set(dependants(db, body_id)) - unused.keys():
            passed, base_id = _nearest_staying(body_id, unused)
            try:
                _rebase(db, dependant, base_id)
            except DamagedBodyError:
                needed |= passed  # They stay, so that a backup can still recover the chain.
    for body_id in sorted(unused.keys() - needed, reverse=True):
        db.execute(delete(bodies).where(bodies.c.id == body_id))


def dependants(db: Connection, body_id: int) -> list[int]:
    """Return the bodies that are deltas against this one."""
    return list(db.scalars(_DEPENDANTS, {"body": body_id}))


def with_digest(db: Connection, digest: bytes) -> int | None:
    body_id: int | None = db.scalar(_WITH_DIGEST, {"digest": digest})
    return body_id


def make_full(db: Connection, body_id: int, body: bytes) -> None:
    values = {"base_id": None, "size": len(body), "frame": _compress(body, None)}
    db.execute(update(bodies).where(bodies.c.id == body_id).values(values))


def _nearest_staying(body_id: int | None, going: dict[int, int | None]) -> tuple[set[int], int | None]:
    """Go up the chain from a body, and return those that are going, and the first that is not."""
    passed = set()
    while body_id in going and body_id not in passed:
        passed.add(body_id)
        body_id = going[body_id]
    return passed, body_id


def _rebase(db: Connection, body_id: int, base_id: int | None) -> None:
    body, base = read(db, body_id), None if base_id is None else _usable_base(db, base_id)
    values = {"base_id": base_id if base else None, "frame": _compress(body, base)}
    db.execute(update(bodies).where(bodies.c.id == body_id).values(values))


def _usable_base(db: Connection, base_id: int) -> bytes | None:
    try:
        chain = _CHAIN.rows(db, body=base_id)
        return _unpack(chain) if len(chain) < LONGEST_CHAIN else None
    except DamagedBodyError:
        return None
    except DBAPIError as error:  # A corrupt page of SQLite's file must not cost the new capture too.
        if "malformed" not in str(error.orig):
            raise
        return None


def _unpack(chain: Sequence[Row[Any]]) -> bytes:
    if not chain or chain[0].base_id is not None:
        raise DamagedBodyError("a frame that it needs is missing")
    body = b""
    for link in chain:
        try:
            # The size in a frame is trusted for allocation, so a damaged one must be caught first.
            if zstandard.frame_content_size(link.frame) != link.size:
                raise DamagedBodyError("a frame has the wrong size")
            body = zstandard.ZstdDecompressor(dict_data=_dictionary(body)).decompress(link.frame)
        except (zstandard.ZstdError, TypeError):
            raise DamagedBodyError("a frame does not decompress") from None
    if sha256(body).digest() != chain[-1].sha256:
        raise DamagedBodyError("its checksum does not match")
    return body


def _compress(body: bytes, base: bytes | None) -> bytes:
    level = _QUICK_LEVEL if base and len(base) <= _LARGEST_QUICK_BASE else _LEVEL
    # The window must span the base and the body, or the delta cannot refer back to the base.
    span = len(body) + len(base or b"")
    parameters = zstandard.ZstdCompressionParameters.from_level(
        level, source_size=span, window_log=max(zstandard.WINDOWLOG_MIN, span.bit_length())
    )
    return zstandard.ZstdCompressor(dict_data=_dictionary(base), compression_params=parameters).compress(body)


def _dictionary(base: bytes | None) -> zstandard.ZstdCompressionDict | None:
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT) if base else None
