"""How much disk the store takes, and giving back what it no longer needs."""

from collections.abc import Callable

from sqlalchemy import text

from snapshots.db.schema import assessments, bodies, captures, outbox
from snapshots.db.store import Store

# SQLite looks for the writer's place ten times a second, so a pause this long lets a waiting daemon in.
WRITERS_PAUSE_SECONDS = 0.11
_PAGES_PER_STEP = 2_000
_INCREMENTAL = 2


def size(store: Store) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with store.read() as db:
        return int(db.scalar(text(query if store.file else "SELECT pg_database_size(current_database())")))


def give_back(store: Store, sleep: Callable[[float], None]) -> None:
    with store.outside_transaction() as db:
        if store.file is None:  # It frees the space for new rows. VACUUM FULL would lock the daemon out.
            db.exec_driver_sql(f"VACUUM {', '.join(table.name for table in (assessments, bodies, captures, outbox))}")
            return
        free = db.scalar(text("PRAGMA freelist_count"))
        if free and db.scalar(text("PRAGMA auto_vacuum")) != _INCREMENTAL:  # One rewrite, and steps ever after.
            db.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
            db.exec_driver_sql("VACUUM")
            free = 0
        for _ in range(0, free, _PAGES_PER_STEP):
            # As an ordinary statement it would stop after one page.
            db.connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
            sleep(WRITERS_PAUSE_SECONDS)
        db.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()
