import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import Engine, event, inspect

from analysis.base.errors import DomdriftError, InputError
from monitor.home import DATABASE_FILE
from snapshots.db import upgrades
from snapshots.db.schema import REVISION
from snapshots.db.store import Store
from snapshots.tables import captures
from tests.monitor.maintenance.conftest import both_databases, fill, priced, spoil

FIXTURES = Path(__file__).parents[2] / "fixtures"
MIGRATIONS = Path(upgrades.__file__).parents[1] / "migrations"
NEXT = f"{int(REVISION) + 1:04}"
# On SQLite this makes `pages` anew, which must not take the captures with it.
THROWAWAY = f"""
import sqlalchemy as sa
from alembic import op
revision, down_revision = {NEXT!r}, {REVISION!r}
def upgrade():
    op.create_table("throwaway", sa.Column("id", sa.Integer))
    with op.batch_alter_table("pages", table_kwargs=dict(sqlite_autoincrement=True)) as pages:
        pages.alter_column("site", nullable=True)
"""


@pytest.fixture
def upgrade_domdrift(monkeypatch, tmp_path):
    def upgrade(more=""):
        scripts = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
        (scripts / "versions" / f"{NEXT}_throwaway.py").write_text(THROWAWAY + more)
        monkeypatch.setattr(upgrades, "_SCRIPTS", str(scripts))
        monkeypatch.setattr(upgrades, "REVISION", NEXT)

    return upgrade


def standing(location):
    with Store(location, read_only=True) as store, store.read() as db:
        return store.found_revision, inspect(db).has_table("throwaway"), captures.count(db)


def opens_unless_killed(location, statements):
    if (child := os.fork()) == 0:
        try:
            seen = count(1)

            @event.listens_for(Engine, "before_cursor_execute")
            def die(_db, _cursor, statement, *_):
                if statement.split()[0] not in ("SELECT", "PRAGMA") and next(seen) == statements:
                    os.kill(os.getpid(), signal.SIGKILL)

            Store(location).close()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status == 0


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("format-*.db")), ids=lambda file: file.stem)
def test_every_format_opens_whole(cli, tmp_path, fixture):
    (tmp_path / "home").mkdir()
    shutil.copy(fixture, tmp_path / "home" / DATABASE_FILE)
    stored = json.loads(fixture.with_suffix(".json").read_text())
    assert cli.json("verify") == []
    (incident,) = cli.json("incidents")
    assert (incident["page"], incident["kind"], incident["state"]) == ("shop", "change", "open")
    assert [alert["incident"] for alert in cli.json("alerts", "list")] == [incident["id"]]
    assert "planned work" in cli.json("show", "café")["decisions"][0]
    assert [(one["name"], one["pages"], one["broken"]) for one in cli.json("wrapper", "list")] == [("lamps", 1, [])]
    series = [row for name in ("shop", "café") for row in cli.json("series", name)]
    assert [row["capture_id"] for row in series] == [one["capture_id"] for one in stored]
    assert " ".join(row["verdict"] for row in series) == "first content content content major first unchanged outage"
    for one in filter(lambda one: one["sha256"], stored):
        assert sha256(cli("cat", one["capture_id"]).stdout_bytes).hexdigest() == one["sha256"]
    assert "8 captures" in cli("--home", tmp_path / "new", "restore", fixture).stderr


@both_databases
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_migration_is_whole_or_absent_wherever_it_is_killed(on_both, upgrade_domdrift):
    fill(on_both, [priced(1), priced(2)])
    on_both.store.close()
    location = on_both.store.file or on_both.settings.store.url
    upgrade_domdrift()
    for statements in count(1):
        if opens_unless_killed(location, statements):
            break
        assert standing(location) == (REVISION, False, 2)
    assert statements > 4 and standing(location) == (NEXT, True, 2)
    if on_both.store.file:
        (backup,) = (on_both.path / "backups").iterdir()
        assert standing(backup) == (REVISION, False, 2)


def test_the_backup_from_before_a_migration_mends_and_restores(home, cli, upgrade_domdrift):
    fill(home, [priced(1)])
    upgrade_domdrift()
    cli("list")
    spoil(home, priced(1))
    backup = home.path / "backups" / f"format-{REVISION}.db"
    assert "Mended 1 capture" in cli("restore", backup, "--mend").stderr
    home.store.close()
    cli("restore", backup)
    assert (standing(home.store.file), standing(backup)) == ((NEXT, True, 1), (REVISION, False, 1))


def test_a_migration_that_loses_rows_is_undone(home, upgrade_domdrift):
    fill(home, [priced(1)])
    upgrade_domdrift('    op.execute("DELETE FROM bodies")')
    with pytest.raises(DomdriftError, match="was not changed"):
        Store(home.store.file)
    assert standing(home.store.file) == (REVISION, False, 1)


def test_nothing_is_written_to_a_newer_store(home, cli):
    with home.store.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="restart it"):  # As for a daemon that was running already.
        fill(home, [priced(1)])
    home.store.close()
    with closing(sqlite3.connect(home.store.file)) as db:
        db.execute("PRAGMA journal_mode = DELETE")
    before = {file: file.read_bytes() for file in home.path.iterdir()}
    for command in (["init"], ["verify"], ["backup"], ["prune", "--older-than=1d"]):
        assert "format 9999" in cli(*command, status=2).stderr
    assert {file: file.read_bytes() for file in home.path.iterdir()} == before
