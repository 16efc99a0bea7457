"""Locks that hold across machines: PostgreSQL's advisory ones, which end with their transaction."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256

from sqlalchemy import Connection, text

from snapshots.db.store import Store, StoreError

# By default, the server would take two hours to notice that a holder's machine has lost its power.
_WHILE_HELD = text(
    "SELECT set_config('tcp_keepalives_idle', '30', true), set_config('tcp_keepalives_interval', '10', true), "
    "set_config('tcp_keepalives_count', '3', true), set_config('idle_in_transaction_session_timeout', '0', true)"
)


def take(db: Connection, name: str, *, wait: bool = True, shared: bool = False) -> bool:
    """Whether it was had, until the transaction ends. SQLite has one writer, who needs none."""
    if db.dialect.name == "sqlite":
        return True
    function = f"pg_{'' if wait else 'try_'}advisory_xact_lock{'_shared' if shared else ''}"
    key = int.from_bytes(sha256(f"domdrift {name}".encode()).digest()[:8], signed=True)
    return db.scalar(text(f"SELECT {function}(:key)"), {"key": key}) is not False


@contextmanager
def held(store: Store, name: str, *, wait: bool, shared: bool) -> Iterator[bool]:
    """On a connection of its own. A restart of the server ends it early, so a write must not rest on it alone."""
    with ExitStack() as stack:
        db = stack.enter_context(store.write())
        db.execute(_WHILE_HELD)
        had, transaction = take(db, name, wait=wait, shared=shared), stack.pop_all()
    try:
        yield had
    finally:
        with suppress(StoreError):
            transaction.close()
