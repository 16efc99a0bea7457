"""The stylesheets of the captures that people will want to look at. Each is kept once, by its hash."""

from collections.abc import Mapping
from datetime import datetime
from hashlib import sha256

import zstandard
from sqlalchemy import Connection, delete, exists, insert, select

from snapshots.db import locks
from snapshots.db.prepared_statements import upsert
from snapshots.db.schema import capture_stylesheets, captures, stylesheet_backlog, stylesheets
from snapshots.tables.captures import Capture

_LINKS = capture_stylesheets.c


def want(db: Connection, capture: Capture) -> None:
    """We ask a site for nothing on behalf of a capture that was pushed or imported."""
    if capture.source == "fetched" and capture.body_id:
        upsert(db, stylesheet_backlog, {"capture_id": capture.id, "page_id": capture.page_id})


def wanted(db: Connection, most: int) -> list[int]:
    """The ids of captures, the newest first."""
    column = stylesheet_backlog.c.capture_id
    return list(db.scalars(select(column).order_by(column.desc()).limit(most)))


def give_up(db: Connection, before: datetime) -> None:
    old = exists().where(captures.c.id == stylesheet_backlog.c.capture_id, captures.c.captured_at < before)
    db.execute(delete(stylesheet_backlog).where(old))


def save(db: Connection, capture_id: int, sheets: Mapping[str, str]) -> None:
    """`sheets` are by their addresses as the page wrote them. Nothing is saved for a capture that is not wanted."""
    is_wanted = db.execute(delete(stylesheet_backlog).where(stylesheet_backlog.c.capture_id == capture_id)).rowcount
    if not is_wanted or not sheets:
        return
    locks.take(db, "stylesheets")
    db.execute(delete(capture_stylesheets).where(_LINKS.capture_id == capture_id))
    for position, (href, text) in enumerate(sheets.items()):
        digest = sha256(content := text.encode(errors="replace")).hexdigest()
        if not db.scalar(select(exists().where(stylesheets.c.sha256 == digest))):
            db.execute(insert(stylesheets), {"sha256": digest, "frame": zstandard.compress(content, 9)})
        db.execute(
            insert(capture_stylesheets).values(capture_id=capture_id, position=position, href=href, sha256=digest)
        )


def for_capture(db: Connection, capture: Capture) -> dict[str, str]:
    """Its own, or else those of the page's nearest earlier capture that has any, or else of a later one."""
    styled = select(captures.c.id).where(
        captures.c.page_id == capture.page_id, captures.c.id.in_(select(_LINKS.capture_id))
    )
    earlier = styled.where(captures.c.captured_at <= capture.captured_at, captures.c.id <= capture.id)
    nearest = db.scalar(earlier.order_by(captures.c.id.desc()).limit(1)) or db.scalar(
        styled.order_by(captures.c.id).limit(1)
    )
    query = select(_LINKS.href, stylesheets.c.frame).join(stylesheets, stylesheets.c.sha256 == _LINKS.sha256)
    rows = db.execute(query.where(_LINKS.capture_id == nearest).order_by(_LINKS.position))
    try:
        return {row.href: zstandard.decompress(row.frame).decode() for row in rows}
    except (zstandard.ZstdError, ValueError, MemoryError):  # Damage costs only the page's looks.
        return {}


def drop_unused(db: Connection) -> None:
    locks.take(db, "stylesheets")
    db.execute(delete(stylesheets).where(~exists().where(_LINKS.sha256 == stylesheets.c.sha256)))
