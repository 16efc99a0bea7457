"""Each test kills a command at several steps. DOMDRIFT_ALL_KILLS=1 kills it at every one."""

import os
import shutil
import signal
from random import Random

import pytest
from pypdf import PdfReader

from monitor.daemon.main_loop import Daemon
from monitor.history.page_history import page_series
from monitor.home import Home
from snapshots.maintenance import integrity
from snapshots.tables import captures, outbox
from tests.analysis import shop
from tests.servers.web import Reply

pytestmark = pytest.mark.slow


@pytest.fixture
def killed(launch, tmp_path):
    """Yields copies of a home, in each of which the command was killed at another step."""

    def run(original, *arguments, kills):
        def copy(name):
            return shutil.copytree(original, tmp_path / name) if original.exists() else tmp_path / name

        steps = launch(copy("whole"), *arguments).steps
        # The store changes only at a commit, so most kills go just after one.
        changes = [number for number, name in enumerate(steps) if name in ("committed", "rename")]
        random = Random(arguments[0])
        chosen = random.sample(changes, min(len(changes), kills * 2 // 3))
        chosen += random.sample(sorted(set(range(len(steps))) - set(chosen)), min(kills, len(steps)) - len(chosen))
        assert len(chosen) > 1
        for number in range(len(steps)) if os.environ.get("DOMDRIFT_ALL_KILLS") else chosen:
            path = copy(f"killed-at-{number}")
            assert launch(path, *arguments, kill_at=number).status == -signal.SIGKILL
            yield path

    return run


def test_a_round_is_finished_with_each_capture_once_and_every_alert(killed, home, clock, site, pages, receiver):
    Daemon(home).check_due_pages()
    home.store.close()
    clock.sleep(86_400)
    site["/a"], site["/b"] = shop.REDESIGNED, Reply(status=404)
    for path in killed(home.path, "check", kills=12):
        with Home(path, clock) as after:
            daemon = Daemon(after)
            daemon.check_due_pages()
            daemon.deliver_alerts()
            with after.store.read() as db:
                assert (captures.count(db), captures.backlog_pages(db), outbox.waiting(db)) == (6, [], [])
                queued = [row.alert_id for number in (1, 2, 3) for row in outbox.of_incident(db, number)]
            assert [page_series(after, page)[-1]["verdict"] for page in pages[:2]] == ["major", "outage"]
            assert len(queued) == 2
            assert set(queued) <= {message["id"] for _, message in receiver.taken}
            assert not integrity.check_file(after.store)
            assert not any(checked.damage for checked in integrity.check_captures(after.store))


def test_an_import_is_finished_by_repeating_it(killed, cli, home, configure, receiver, tmp_path):
    (folder := tmp_path / "saved").mkdir()
    for number in range(55):  # More than one transaction's worth.
        (folder / f"20240101T00{number:02}00Z.html").write_text(f"<main>{f'<p>{number}' * (number % 7 + 1)}</main>")
    command = "import", "folder", folder, "--url=https://shop.test/", "--name=shop"
    home.store.close()
    for path in killed(home.path, *command, kills=7):
        cli("--home", path, *command)
        assert cli.json("--home", path, "series", "shop") == cli.json("--home", tmp_path / "whole", "series", "shop")
        assert "55 captures: none damaged" in cli("--home", path, "verify").stderr
    assert not receiver.taken


def test_the_first_migration_is_made_again(killed, cli, tmp_path):
    for path in killed(tmp_path / "none", "init", kills=8):
        cli("--home", path, "add", "https://shop.test/")
        assert len(cli.json("--home", path, "list")) == 1
        cli("--home", path, "verify")


def test_a_report_is_whole_or_absent_and_is_made_again(killed, cli, home, site):
    site["/"] = shop.page()
    cli("add", site.url())
    cli("check")
    home.store.close()
    for path in killed(home.path, "report", kills=2):
        assert all(PdfReader(pdf).pages for pdf in path.glob("reports/*/*.pdf"))
        assert PdfReader(cli("--home", path, "report").stdout.strip()).pages
