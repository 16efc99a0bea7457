"""Takes a home's SQLite store to PostgreSQL."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.base.errors import InputError
from monitor.base.secrets import expand
from monitor.home import SETTINGS_FILE, Home
from snapshots.db.store import Store
from snapshots.maintenance import integrity, postgres_copy
from snapshots.maintenance.integrity import Checked


@dataclass(frozen=True)
class Copied:
    rows: dict[str, int]  # By table.
    damaged: list[Checked]


def copy_home(home: Home, url: str, advance: Callable[[int], None]) -> Copied:
    """The home is left as it is, so going back is a matter of one setting."""
    if home.store.file is None:
        raise InputError(
            f"This home's store is in PostgreSQL already. To copy its SQLite file, take store.url out of "
            f"{home.path / SETTINGS_FILE} first. Between two servers, use pg_dump and pg_restore."
        )
    if not (url := expand(url)).startswith(("postgres://", "postgresql://", "postgresql+")):
        raise InputError("URL is not a PostgreSQL URL. Write it as postgresql://USER@HOST/DATABASE.")
    with home.lock("daemon") as held:
        if not held:
            raise InputError(f"A daemon is running on {home.path}, and its next captures would be left. Stop it first.")
        with Store(url) as target:
            return Copied(postgres_copy.copy_store(home.store, target, advance), integrity.damaged_captures(target))
