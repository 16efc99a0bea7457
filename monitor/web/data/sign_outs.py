"""The dashboard's sessions that have been signed out of. A copy of such a cookie is worth nothing."""

from datetime import timedelta
from hashlib import sha256

from monitor.home import Home
from snapshots.tables import marks
from snapshots.tables.marks import Mark

SESSION_LIFETIME = timedelta(days=30)
_SIGNED_OUT = "signed_out:"


def sign_out(home: Home, session_key: str) -> None:
    """It is remembered for as long as the cookie could last."""
    with home.store.write() as db:
        marks.remove_past(db, _SIGNED_OUT, now := home.clock.now())
        marks.put(db, _name(session_key), Mark(now + SESSION_LIFETIME))


def is_signed_out(home: Home, session_key: str) -> bool:
    with home.store.read() as db:
        return marks.get(db, _name(session_key)) is not None


def _name(session_key: str) -> str:
    return _SIGNED_OUT + sha256(session_key.encode()).hexdigest()[:32]
