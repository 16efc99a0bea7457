"""Two homes on one store, in this process."""

import shutil
import time
from base64 import b64decode
from datetime import timedelta

import pytest

from monitor.alerts.alert_groups import is_round_in_progress, round_in_progress
from monitor.alerts.delivery import deliver
from monitor.cluster.batch_planner import plan_batches
from monitor.cluster.daemon_factory import daemon_for
from monitor.cluster.settings_check import SettingsCheck
from monitor.cluster.worker import Worker
from monitor.daemon.main_loop import CHECKS_LOCK
from monitor.fetch.fetcher import Fetcher
from monitor.health.disk_space import watch_space
from monitor.home import SETTINGS_FILE
from monitor.pages.due_times import rules_of
from monitor.pages.watchlist import add_page, draft_page
from monitor.pipeline.wrapper_work import watch_projects
from monitor.reporting.report_builder import report_if_due
from monitor.wrappers.registration import register_project
from monitor.wrappers.registry import all_projects
from snapshots.tables import batches, captures, incidents, pages
from tests.monitor.cluster.conftest import capture_counts, is_settled, watch
from tests.monitor.pipeline.lone_captures import capture_page
from tests.servers.web import Reply

PAGE = "<p>Some words"


@pytest.fixture
def homes(cluster, clock):
    return cluster.home("one", clock), cluster.home("two", clock)


def work(home):
    plan_batches(home)
    Worker(home).check_due_pages()


def capture(home, page):
    capture_page(home, Fetcher(home.settings.fetch, home.clock), page)


def change_settings(home, old, new):
    (home.path / SETTINGS_FILE).write_text((home.path / SETTINGS_FILE).read_text().replace(old, new))
    home.reload_settings()


def states(home):
    with home.store.read() as db:
        return [f"{incident.kind} {incident.state}" for incident in incidents.listed(db)]


def test_locks_hold_across_homes(homes):
    one, two = homes
    with one.lock("deliver") as first, two.lock("deliver") as second:
        assert (first, second) == (True, False)
    with round_in_progress(one), round_in_progress(one):
        assert is_round_in_progress(two)
    assert not is_round_in_progress(two)


def test_a_hosts_next_batch_waits_for_its_crawl_delay(cluster, site, monkeypatch):
    monkeypatch.setattr("monitor.cluster.batch_planner.BATCH_PAGES", 1)
    one, two, times = cluster.home("one"), cluster.home("two"), []
    site["/robots.txt"] = "User-agent: *\nCrawl-delay: 0.5"
    watch(one, site, ["/a", "/b"], lambda _: times.append(time.monotonic()) or PAGE)
    work(one)
    assert len(times) == 1 and time.monotonic() - times[0] >= 0.5
    work(two)
    assert len(times) == 2


def test_a_host_has_one_batch_taken_and_one_waiting(homes, site, monkeypatch):
    monkeypatch.setattr("monitor.cluster.batch_planner.BATCH_PAGES", 1)
    watch(homes[0], site, ["/a", "/b", "/c"], PAGE)
    taken = []
    for home in homes * 2:
        plan_batches(home)
        with home.store.write() as db:
            taken.append(bool(batches.take(db, batches.enrol(db))))
            queued = batches.listed(db)
    assert taken == [True, False, False, False]
    assert len({batch.page_ids for batch in queued}) == len(queued) == 2


def test_a_full_queue_takes_the_longest_due_first(homes, clock, monkeypatch):
    monkeypatch.setattr("monitor.cluster.batch_planner._MOST_QUEUED", 2)
    home = homes[0]
    ids = [add_page(home.store, clock, draft_page(f"https://{name}.invalid/"))[0].id for name in "abc"]
    with home.store.write() as db:
        for page_id, hours in zip(ids, (1, 3, 2), strict=True):
            pages.set_due(db, page_id, clock.now() - timedelta(hours=hours), rules_of(home.settings.schedule)[0])
    plan_batches(home)
    with home.store.read() as db:
        assert sorted(batch.host for batch in batches.listed(db)) == ["b.invalid", "c.invalid"]


def test_a_late_answer_does_not_double_anothers_capture(homes, site):
    one, two = homes
    (page,) = watch(one, site, ["/"], [lambda _: capture(two, page) or "<p>Late", PAGE])
    work(one)
    assert len(site.seen("/")) == 2 and capture_counts(one, [page]) == [1]


def test_what_a_lost_batch_stored_is_analysed_and_not_fetched_again(homes, site):
    (page,) = watch(homes[0], site, ["/"], PAGE)
    capture(homes[0], page)
    work(homes[1])
    assert is_settled(homes[1], 1) and len(site.seen("/")) == 1


def test_a_pending_incident_gets_its_one_confirming_fetch(cluster, clock, site):
    home = cluster.home("one", clock, confirm_after=600)
    watch(home, site, ["/"], Reply(status=404))
    for seconds in (0, 300, 300, 300):
        clock.sleep(seconds)
        work(home)
    assert states(home) == ["outage open"] and len(site.seen("/")) == 2


def test_a_report_is_made_once_and_sent_by_a_machine_without_the_file(homes, clock, receiver, monkeypatch):
    one, two = homes

    def draw(home, *_):
        assert report_if_due(two) is None
        (home.path / "reports").mkdir()
        (pdf := home.path / "reports" / "report.pdf").write_bytes(b"%PDF")
        return pdf

    monkeypatch.setattr("monitor.reporting.report_builder.make_report", draw)
    report_if_due(one)
    clock.sleep(7 * 86_400)
    assert report_if_due(one) and not report_if_due(two)
    shutil.rmtree(one.path / "reports")
    assert len(deliver(two) + deliver(one)) == 1
    assert [b64decode(told["attachment"]["base64"]) for _, told in receiver.taken] == [b"%PDF"]


def test_only_the_file_of_the_machine_that_added_a_wrapper_counts(homes, tmp_path):
    one, two = homes
    text = "fields:\n  price: {}\n"
    (file := tmp_path / "shop.yaml").write_text(text.format("b"))
    register_project(one, file)
    file.write_text(text.format("i"))
    assert [all_projects(home)[0].selectors.fields[0].selector for home in (two, one, two)] == ["b", "i", "i"]
    file.unlink()
    watch_projects(two)
    assert states(two) == []
    for home in homes * 2:
        watch_projects(home)
    assert states(two) == ["wrapper-file open"]


def test_one_machines_full_disk_is_not_ended_by_another(homes):
    change_settings(homes[0], "min_free = 0", 'min_free = "900000GB"')
    for home in homes * 2:
        watch_space(home)
    assert states(homes[0]) == ["low-space open"]


def test_settings_that_differ_are_warned_of_once(homes, monkeypatch):
    warnings = []
    monkeypatch.setattr("monitor.cluster.settings_check.log.warning", lambda _, machine: warnings.append(machine))
    checks = [SettingsCheck(home) for home in homes]
    for zone in ("UTC", "Asia/Tokyo"):
        change_settings(homes[1], "UTC", zone)
        for check in checks * 3:
            check.look()
    assert warnings == [homes[1].machine]


def test_without_the_extra_a_worker_is_refused_and_a_daemon_takes_turns(homes, site, cli, monkeypatch):
    monkeypatch.setattr("monitor.cluster.daemon_factory.find_spec", lambda _: None)
    one, two = homes
    assert "[cluster] extra" in cli("--home", one.path, "worker", status=2).stderr
    watch(one, site, ["/"], PAGE)
    with two.lock(CHECKS_LOCK, shared=True):
        daemon_for(one).check_due_pages()
    assert not site.requests
    daemon_for(one).check_due_pages()
    with one.store.read() as db:
        assert captures.count(db) == 1


def test_a_worker_on_sqlite_is_refused(home, cli):
    assert "Set store.url" in cli("worker", status=2).stderr
