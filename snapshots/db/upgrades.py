"""Which format a store has, and bringing an older one up to date."""

from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table, text

from analysis.base.errors import DomdriftError, InputError
from snapshots.db import sqlite_copies
from snapshots.db.prepared_statements import Prepared
from snapshots.db.schema import REVISION

_SCRIPTS = "snapshots:migrations"
_REVISION = Prepared(select(table("alembic_version", column("version_num"))))


def revision_of(db: Connection) -> str | None:
    """None for a database that is no store yet. A newer format is refused."""
    return refuse_newer(db) if inspect(db).has_table("alembic_version") else None


def refuse_newer(db: Connection) -> str | None:
    revision: str | None = row.version_num if (row := _REVISION.first(db)) else None
    if revision is not None and revision > REVISION:
        raise InputError(
            f"The store has format {revision}, and this domdrift reads formats up to {REVISION}. "
            "Upgrade domdrift, and restart it if it is running; the store was not changed."
        )
    return revision


def is_current(revision: str | None) -> bool:
    return revision == REVISION


def back_up(file: Path, revision: str) -> None:
    """The name is fixed, so that a migration that keeps failing cannot fill the disk."""
    folder = file.parent / sqlite_copies.BACKUPS_FOLDER
    folder.mkdir(0o700, exist_ok=True)
    with sqlite_copies.partial_file(folder) as partial:
        sqlite_copies.write_copy(file, partial)
        sqlite_copies.put_in_place(partial, folder / f"format-{revision}.db")


def upgrade(db: Connection) -> None:
    """On SQLite, foreign keys must be off: a table is altered by making it anew, and the drop would cascade."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", _SCRIPTS)
    config.attributes["connection"] = db
    command.upgrade(config, "head")
    if db.dialect.name == "sqlite" and (broken := db.execute(text("PRAGMA foreign_key_check")).first()):
        raise DomdriftError(
            f"The store cannot be brought to format {REVISION}: a row of {broken[0]} would refer to a missing one of "
            f"{broken[2]}. It was not changed. Go on with the earlier domdrift, and report this."
        )
