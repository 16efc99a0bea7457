"""Recovers damaged bodies from a backup, and keeps all that is newer."""

from contextlib import ExitStack
from pathlib import Path

from monitor.base.clock import Clock
from monitor.home import Home
from monitor.maintenance.backup import open_backup
from monitor.maintenance.database_swap import daemon_kept_out, replace_database
from monitor.maintenance.prune import analyse_quietly
from monitor.maintenance.restore import Restored, current_copy
from snapshots.db import sqlite_copies, upgrades
from snapshots.db.store import Store
from snapshots.maintenance import integrity, salvage
from snapshots.tables import pages


def recover_home(path: Path, file: Path, clock: Clock | None = None) -> Restored:
    """It works beside a daemon, unless the database file itself has to be made anew."""
    with ExitStack() as stack:
        backup = stack.enter_context(open_backup(file))
        home = stack.enter_context(Home(path, clock))
        if not upgrades.is_current(backup.found_revision):
            backup = stack.enter_context(current_copy(file, stack.enter_context(sqlite_copies.partial_file(path))))
        before = integrity.damaged_captures(home.store)
        aside = _rebuild_file(home) if integrity.check_file(home.store) else None
        if before:
            salvage.recover_bodies(home.store, backup)
        after = integrity.damaged_captures(home.store) if before else []
        with home.store.read() as db:
            every = pages.listed(db, states=list(pages.State))
        affected = {checked.page for checked in before}
        for page in every:
            if aside or page.name in affected:
                analyse_quietly(home, page)
        return Restored(len({one.capture_id for one in before} - {one.capture_id for one in after}), after, aside)


def _rebuild_file(home: Home) -> Path | None:
    with daemon_kept_out(home.path), sqlite_copies.partial_file(home.path) as partial:
        with Store(partial) as rebuilt:
            salvage.rebuild(home.store, rebuilt)
        home.store.close()  # It connects again, to the new file, when it is next used.
        return replace_database(home.path, partial, home.clock.now())
