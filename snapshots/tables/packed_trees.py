"""The packed trees that a page's state names. One that is missing, or fails its checksum, costs only a parse."""

from zlib import crc32

from sqlalchemy import Connection, bindparam, delete

from snapshots.db.prepared_statements import Prepared, rows_by, upsert
from snapshots.db.schema import packed_trees

_DROP_OTHERS = Prepared(
    delete(packed_trees).where(
        packed_trees.c.page_id == bindparam("page"),
        packed_trees.c.fingerprint != bindparam("one"),
        packed_trees.c.fingerprint != bindparam("other"),
    )
)


def of_page(db: Connection, page_id: int) -> dict[str, bytes]:
    """The sound ones, by fingerprint."""
    rows = rows_by(db, packed_trees, "page_id", page_id)
    return {row.fingerprint: row.frame for row in rows if type(row.frame) is bytes and crc32(row.frame) == row.checksum}


def replace(db: Connection, page_id: int, held: dict[str, bytes], wanted: dict[str, bytes]) -> None:
    """`held` is what `of_page` gave, and `wanted` has one or two."""
    _DROP_OTHERS.change(db, page=page_id, one=min(wanted), other=max(wanted))
    for fingerprint, frame in wanted.items():
        if fingerprint not in held:
            row = {"page_id": page_id, "fingerprint": fingerprint, "checksum": crc32(frame), "frame": frame}
            upsert(db, packed_trees, row)
