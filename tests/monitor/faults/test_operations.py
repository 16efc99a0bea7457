import json
import signal
import socket
import subprocess
import sys
import tempfile
import threading

import pytest

from monitor.daemon.jobs import Job
from monitor.daemon.main_loop import Daemon
from monitor.daemon.overdue_watch import OverdueWatch
from monitor.daemon.systemd import Watchdog
from monitor.health.status import home_status
from monitor.pages.watchlist import add_page, draft_page
from snapshots.queries import health
from snapshots.tables import incidents
from tests.analysis import shop
from tests.servers.web import Reply


@pytest.fixture
def systemd(monkeypatch):
    """The socket that systemd would listen on. Its folder is not the test's, whose path can be too long for one."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
        line.bind(f"{folder}/notify")
        line.settimeout(60)
        monkeypatch.setenv("NOTIFY_SOCKET", f"{folder}/notify")
        monkeypatch.setenv("WATCHDOG_USEC", "120000000")
        monkeypatch.delenv("WATCHDOG_PID", raising=False)
        yield line


def test_status_says_what_needs_attention(cli, clock, site, pages, receiver):
    assert cli.json("status")["last_round"] is None
    clock.sleep(3600)
    late = cli.json("status", status=1)
    assert (late["overdue_pages"], late["daemon_running"], len(late["attention"])) == (3, False, 1)
    site["/a"], receiver.status = Reply(status=404), 503
    cli("check", status=1)
    now = cli.json("status", status=1)
    assert [now[key] for key in ("overdue_pages", "undelivered_alerts", "open_incidents")] == [0, 1, 1]
    assert (now["last_round"], len(now["attention"])) == ("2025-03-03T13:00:00Z", 2)
    receiver.status = 200
    cli("ack", 1)
    cli("check", status=1)
    assert "none needed" in cli("status").stdout


def test_health_is_read_from_either_database(home, store, clock):
    home.store.close()
    home.store = store
    add_page(home.store, home.clock, draft_page("https://shop.test/"))
    clock.sleep(3600)
    health.probe(store, clock.now())
    status = home_status(home, {}, [])
    assert status["longest_overdue"] == ["shop.test, due at 2025-03-03T12:00:00Z"]
    assert status["store_bytes"] > 0


def test_the_heartbeat_follows_each_round(cli, home, site, pages, configure, tick, monkeypatch):
    monkeypatch.setenv("BEAT", site.url("/sesame"))
    configure(heartbeat="${BEAT}")
    site["/sesame"] = "OK"
    tick(Daemon(home), times=3)
    assert len(site.seen("/sesame")) == 1
    cli("check")
    assert len(site.seen("/sesame")) == 2


@pytest.mark.parametrize("cause", ["answered 500", "alerts.timeout", "BEAT is not set"])
def test_a_failing_heartbeat_is_only_mentioned(cli, site, configure, monkeypatch, cause):
    over = threading.Event()
    site["/sesame"] = Reply(status=500) if "500" in cause else lambda _: over.wait(30) and None
    monkeypatch.setenv("OTHER" if "BEAT" in cause else "BEAT", site.url("/sesame"))
    configure(heartbeat="${BEAT}", timeout=0.1 if "timeout" in cause else 30)
    said = cli("check").output
    over.set()
    assert cause in said
    assert "sesame" not in said


def test_a_stuck_round_makes_one_alert_and_a_recovery(home, pages, receiver, tick):
    tick(daemon := Daemon(home), times=6, without=["The round"])
    assert not receiver.taken
    tick(daemon, times=20, without=["The round"])
    assert "3 pages are due" in receiver.taken[0][1]["body"]
    tick(Daemon(home), times=2)
    assert receiver.titles() == ["this monitor: pages are overdue", "this monitor: pages are checked again"]


def test_catching_up_after_downtime_or_sleep_alerts_nothing(home, clock, pages, receiver, tick):
    clock.sleep(5 * 86_400)
    tick(daemon := Daemon(home), without=["The round"])
    tick(daemon, minutes=600, without=["The round"])
    tick(daemon)
    assert not receiver.taken


def test_pages_that_wait_behind_a_round_that_advances_are_not_overdue(home, clock, pages):
    def long_round():
        for _ in range(20):
            clock.sleep(300)
            job.advance()
            watch.look()

    job = Job(home.clock, "The round", long_round)
    watch = OverdueWatch(home, job)
    job.run()
    with home.store.read() as db:
        assert (job.failure, incidents.listed(db)) == (None, [])


def test_the_watchdog_is_fed_only_while_jobs_advance(home, clock, systemd):
    def is_fed(after):
        clock.sleep(after)
        watchdog.feed()
        try:
            return systemd.recv(99) == b"WATCHDOG=1"
        except BlockingIOError:
            return False

    def work():
        fed.extend([is_fed(3600), is_fed(3601)])
        job.advance()
        fed.append(is_fed(60))

    systemd.setblocking(False)
    fed, job = [], Job(home.clock, "It", work)
    watchdog = Watchdog(home, [job])
    job.run()
    assert [*fed, is_fed(86_400)] == [True, False, True, True]


@pytest.mark.slow
def test_a_real_daemon_notifies_logs_json_and_lets_commands_work(cli, home, site, pages, systemd):
    command = [sys.executable, "-m", "monitor.cli", "--home", home.path, "run", "--log-format=json"]
    site["/new"] = shop.page()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        # Reading its log has no deadline of its own, and ends when the daemon does.
        (deadline := threading.Timer(120, daemon.kill)).start()
        try:
            assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
            rounds = (entry["verdicts"] for entry in map(json.loads, daemon.stderr) if "verdicts" in entry)
            assert next(rounds) == {"first": 3}
            cli("add", site.url("/new"))
            for words in (["list"], ["verify"], ["pause", pages[0].name], ["series", pages[1].name]):
                cli(*words)
            assert next(rounds) == {"first": 1}
            cli("check")
            assert cli.json("status")["daemon_running"]
        finally:
            deadline.cancel()
            daemon.send_signal(signal.SIGTERM)
        assert json.loads(daemon.stderr.readlines()[-1])["message"] == "Stopped."
    assert b"STOPPING=1" in iter(lambda: systemd.recv(99), None)
