import signal
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pytest

from monitor.daemon.jobs import Job
from monitor.daemon.main_loop import Daemon
from monitor.fetch.fetcher import Fetcher
from monitor.history.page_history import page_series
from monitor.pages.watchlist import add_page, draft_page, save_page
from monitor.reporting.report_builder import report_if_due
from snapshots.tables import captures
from tests.conftest import QUICK_SETTINGS
from tests.monitor.pipeline.lone_captures import capture_page


@pytest.fixture
def page(home, site):
    site["/"] = "<main><p>a</p></main>"
    return add_page(home.store, home.clock, draft_page(site.url()))[0]


def tick_for(daemon, clock, hours):
    for _ in range(hours):
        clock.moment += timedelta(hours=1)
        daemon.check_due_pages()


def checked_at(home, page):
    return [f"{row['captured_at']:%d %H}" for row in page_series(home, page)]


def test_a_new_page_is_fetched_at_once_and_then_daily(home, clock, page):
    tick_for(Daemon(home), clock, 48)
    assert checked_at(home, page) == ["03 13", "04 03", "05 03"]


def test_downtime_is_caught_up_once(home, clock, page):
    tick_for(Daemon(home), clock, 1)
    clock.moment += timedelta(days=5)
    tick_for(Daemon(home), clock, 14)
    assert checked_at(home, page) == ["03 13", "08 14", "09 03"]


def test_changed_settings_apply_and_broken_ones_are_passed_over(home, clock, page):
    daemon = Daemon(home)
    tick_for(daemon, clock, 1)
    (home.path / "domdrift.toml").write_text(QUICK_SETTINGS.replace("[fetch]", 'check = "2h"\n[fetch]'))
    tick_for(daemon, clock, 2)
    (home.path / "domdrift.toml").write_text("[oops")
    tick_for(daemon, clock, 2)
    assert checked_at(home, page) == ["03 13", "03 15", "03 17"]


def test_a_page_follows_its_own_schedule(home, clock, page):
    save_page(home.store, replace(page, options=replace(page.options, schedule="0 */4 * * *")))
    tick_for(Daemon(home), clock, 9)
    assert checked_at(home, page) == ["03 13", "03 16", "03 20"]


def test_an_edited_schedule_counts_from_the_last_check(home, clock, page):
    daemon = Daemon(home)
    for schedule, hours in ("5d", 1), ("2h", 3), (None, 12):
        save_page(home.store, replace(page, options=replace(page.options, schedule=schedule)))
        tick_for(daemon, clock, hours)
    assert checked_at(home, page) == ["03 13", "03 15", "04 03"]


def test_a_capture_that_was_stored_but_not_analysed_is_finished(home, page):
    capture_page(home, Fetcher(home.settings.fetch, home.clock), page)
    Daemon(home).check_due_pages()
    with home.store.read() as db:
        assert (captures.count(db), captures.backlog_pages(db)) == (1, [])


def test_the_weekly_report_is_made_once_on_its_day(home, clock):
    made = []
    for _ in range(9 * 4):
        if pdf := report_if_due(home):
            made.append((f"{clock.now():%a %H}", pdf.relative_to(home.path).as_posix()))
        clock.moment += timedelta(hours=6)
    assert made == [("Mon 12", "reports/2025-03-10/report.pdf")]


def test_a_job_that_fails_is_postponed(home, clock):
    tries = []
    job = Job(home.clock, "It", lambda: tries.append(1) or 1 / 0)
    for _ in range(60):
        job.run()
        clock.moment += timedelta(seconds=1)
    assert len(tries) == 5


@pytest.mark.slow
def test_a_real_daemon_checks_refuses_a_second_and_stops_cleanly(home, page):
    command = [sys.executable, "-m", "monitor.cli", "--home", home.path, "run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert any("Checked 1 page" in line for line in daemon.stderr)
            second = subprocess.run(command, capture_output=True, text=True, timeout=60)
        finally:
            daemon.send_signal(signal.SIGTERM)
        assert "Stopped." in daemon.stderr.read()
    assert (daemon.returncode, second.returncode) == (0, 2)
    assert "already running" in second.stderr


def test_a_costly_watch_rests_in_proportion(clock):
    runs = []
    job = Job(clock, "It", lambda: runs.append(clock.sleep(2)), pause=30, rest_per_second=50)
    counts = []
    for seconds in (0, 99, 1):
        clock.sleep(seconds)
        job.run()
        counts.append(len(runs))
    assert counts == [1, 1, 2]
