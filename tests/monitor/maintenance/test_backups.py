import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from monitor.home import DATABASE_FILE, SETTINGS_FILE, Home, create_home
from snapshots.db import sqlite_copies
from snapshots.maintenance import integrity
from snapshots.tables import captures
from tests.conftest import QUICK_SETTINGS
from tests.monitor.maintenance.conftest import both_databases, fill, priced, spoil, wreck_page

HISTORY = [priced(price) for price in range(4)]


@pytest.fixture
def backup(home, cli):
    fill(home, HISTORY[:2])
    return Path(cli("backup").stdout.strip())


def damaged(cli, status=1):
    return [row["capture_id"] for row in cli.json("verify", status=status)]


def test_a_backup_beside_a_writer_holds_what_was_committed_and_the_settings(home, cli, backup, tmp_path):
    with home.lock("daemon"), home.store.write() as db:
        db.exec_driver_sql("DELETE FROM captures")
        second = Path(cli("backup").stdout.strip())
    assert sorted((home.path / "backups").iterdir()) == [backup, second]
    new = tmp_path / "new ?#%" / "home"
    assert "replaced" not in cli("--home", new, "restore", second).stderr
    assert cli("--home", new, "cat", "shop").stdout_bytes == HISTORY[1]
    assert (new / SETTINGS_FILE).read_text() == QUICK_SETTINGS
    assert not any(path.stat().st_mode & 0o077 for path in (second, second.parent, new, *new.iterdir()))
    assert Path(cli("--home", new, "backup", f"{tmp_path}/usb/").stdout.strip()).parent == tmp_path / "usb"
    assert "overwrites nothing" in cli("backup", backup, status=2).stderr
    assert "Give another DEST" in cli("backup", backup / "under a file", status=2).stderr


def test_a_backup_says_that_it_holds_damage_and_a_failed_one_leaves_nothing(home, cli, tmp_path):
    fill(home, HISTORY)
    spoil(home, HISTORY[2])
    assert "Damaged: 2 captures" in cli("backup", status=1).stderr
    wreck_page(home, root_of="captures")
    assert "domdrift verify" in cli("backup", tmp_path / "usb" / "b.db", status=3).stderr
    assert list((tmp_path / "usb").iterdir()) == []


@pytest.mark.parametrize("ruined", [False, True])
def test_restoring_keeps_what_it_replaces_and_ignores_a_stale_journal(home, cli, backup, ruined):
    fill(home, HISTORY[2:], start=2)
    left = {name: (home.path / name).read_bytes() for name in (DATABASE_FILE, f"{DATABASE_FILE}-wal")}
    home.store.close()
    left |= {DATABASE_FILE: b"rubbish" * 999, SETTINGS_FILE: b"[broken"} if ruined else {}
    for name, data in left.items():  # As after kill -9.
        (home.path / name).write_bytes(data)
    cli("restore", backup)
    assert (len(cli.json("series", "shop")), damaged(cli, 0)) == (2, [])
    (aside,) = home.path.glob("replaced-*")
    assert {name: (aside / name).read_bytes() for name in left} == left
    if not ruined:
        cli("restore", aside / DATABASE_FILE)
        assert len(cli.json("series", "shop")) == 4


def test_restoring_is_refused_while_the_store_is_in_use(home, cli, backup):
    with home.lock("daemon"):
        assert "Stop it first" in cli("restore", backup, status=2).stderr
    code = (
        "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('PRAGMA schema_version'); print(); input()"
    )
    command = [sys.executable, "-Iuc", code, home.path / DATABASE_FILE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert "Another program" in cli("restore", backup, status=2).stderr
        other.communicate(b"\n")
    assert "own database" in cli("restore", home.path / DATABASE_FILE, status=2).stderr
    assert not [*home.path.glob("replaced-*"), *home.path.glob(".[!h]*")]


def test_what_is_no_usable_backup_changes_nothing(cli, backup, tmp_path):
    whole = backup.read_bytes()
    for name, data in {"empty": b"", "text": b"<p>" * 999, "cut": whole[: len(whole) // 2], "newer": whole}.items():
        (tmp_path / name).write_bytes(data)
    with closing(sqlite3.connect(tmp_path / "newer")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    for name in ("empty", "text", "cut", "newer", "absent", "home"):
        said = cli("--home", tmp_path / "new", "restore", tmp_path / name, status=2).stderr
        assert ("Upgrade domdrift" if name == "newer" else "`domdrift backup` wrote") in said
    assert not (tmp_path / "new").exists()


@both_databases
def test_mending_keeps_newer_captures_and_analyses_again(on_both, cli, tmp_path, empty_database):
    create_home(elsewhere := tmp_path / "elsewhere")
    shutil.copy(empty_database, elsewhere)
    with Home(elsewhere) as other:
        fill(other, [b"so that the ids differ", *HISTORY[:2]])
    cli("--home", elsewhere, "backup", backup := tmp_path / "backup.db")
    written, ids = backup.read_bytes(), list(fill(on_both, HISTORY))
    spoil(on_both, HISTORY[1])
    spoil(on_both, HISTORY[3])
    assert [row["verdict"] for row in cli.json("series", "shop")] == ["first", "outage", "outage", "outage"]
    with on_both.lock("daemon"):
        assert "Mended 2 captures" in cli("restore", backup, "--mend", status=1).stderr
    assert (cli.json("list")[0]["verdict"], damaged(cli), backup.read_bytes()) == ("outage", ids[3:], written)
    assert [row["verdict"] for row in cli.json("series", "shop")] == ["first", "content", "content", "outage"]
    if on_both.store.file is None:
        assert "pg_dump" in cli("backup", status=2).stderr
        assert "pg_restore" in cli("restore", backup, status=2).stderr


@pytest.mark.parametrize(
    ("part", "lost"),
    [(None, [2, 3]), ("bodies", [1, 2, 3, 4]), ("captures_by_body", []), ("assessments", []), ("page_states", [])],
)
def test_a_corrupt_page_is_traced_to_its_captures_and_mended(home, cli, tmp_path, part, lost):
    large = priced(0, f"<!--{Random(0).randbytes(20_000).hex()}-->")
    stored = fill(home, HISTORY[:1], "sound") | fill(home, [large])
    cli("backup", backup := tmp_path / "backup.db")
    stored |= fill(home, [large + b"<!--newer-->"], start=1) | fill(home, HISTORY[:1], "sound", start=1)
    cli("reanalyse")
    with home.store.read() as db:
        frame = db.exec_driver_sql("SELECT frame FROM bodies WHERE id = 2").scalar()
    wreck_page(home, holding=frame[10_000:10_016], root_of=part)
    assert damaged(cli) == lost
    with home.lock("daemon"):
        cli("restore", backup, "--mend", status=2)
    # A newer body whose own row was on the page is in no backup.
    remaining = [3] if part == "bodies" else []
    cli("restore", backup, "--mend", status=len(remaining))
    assert (damaged(cli, len(remaining)), integrity.check_file(home.store)) == (remaining, [])
    assert [row["verdict"] for row in cli.json("list")] == ["outage" if remaining else "content", "unchanged"]
    for capture_id in stored.keys() - remaining:
        assert cli("cat", capture_id).stdout_bytes == stored[capture_id]


def test_a_file_that_does_not_open_counts_as_damage(home, cli):
    wreck_page(home, holding=b"SQLite format 3")
    assert "too damaged to open" in cli("verify", status=1).stderr


def test_captures_whose_own_rows_are_lost_are_named(home, cli, backup):
    for age in range(2, 8):
        fill(home, [None], start=age, error=f"failure {age} " * 300)
    wreck_page(home, holding=b"failure 5")
    assert [(row["page"], row["capture_id"]) for row in cli.json("verify", status=1)] == [("shop", 6)]
    assert "without --mend" in cli("restore", backup, "--mend", status=3).stderr
    cli("restore", backup)
    with home.store.read() as db:
        assert (captures.count(db), sqlite_copies.settings_in(home.path / DATABASE_FILE)) == (2, None)
