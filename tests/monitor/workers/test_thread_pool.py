import os
import threading

import pytest

from monitor.base.body_cache import RecentBodies
from monitor.fetch.fetcher import Fetcher
from monitor.pipeline.host_queues import Fetching
from monitor.workers.process_pool import run_in_sandbox
from monitor.workers.stages import interleave
from monitor.workers.thread_pool import in_parallel, workers_for
from snapshots.tables import pages
from tests.analysis.shop import page
from tests.monitor.workers.test_limits import limit


def test_a_large_round_is_shared_among_workers(cli, home, site, monkeypatch):
    def counting(*arguments):
        asked_for.append(arguments[-1])
        return in_parallel(*arguments)

    asked_for = []
    monkeypatch.setattr("monitor.pipeline.rounds.in_parallel", counting)
    limit(home, "workers = 2")
    for number in range(40):
        site[f"/{number}"] = page(title=str(number))
    cli("add", *(site.url(f"/{number}") for number in range(40)))
    assert [record["verdict"] for record in cli.json("check")] == ["first"] * 40
    assert asked_for == [2]


@pytest.mark.parametrize("workers", [1, 2])
def test_the_spare_thread_starts_no_worker_of_its_own(home, workers):
    used = in_parallel(home, lambda _: run_in_sandbox(home.limits, "timeout", os.getpid), range(200), workers)
    assert len(set(used)) == workers


@pytest.mark.parametrize(("cores", "in_a_round", "in_an_import"), [(1, 1, 1), (2, 1, 2), (4, 2, 4), (64, 2, 8)])
def test_workers_follow_the_cores(home, monkeypatch, cores, in_a_round, in_an_import):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
    assert (workers_for(home, 1000, fetching=True), workers_for(home, 1000)) == (in_a_round, in_an_import)
    assert workers_for(home, 3) == 0


def test_a_long_item_holds_up_no_other_and_keeps_its_place(home):
    last_is_done = threading.Event()

    def work(number):
        if number == 9:
            last_is_done.set()
        return number if number else last_is_done.wait(20)

    assert list(in_parallel(home, work, range(10), 1)) == [True, *range(1, 10)]


def test_an_interruption_stops_the_work_under_way(home):
    stopped = []

    def interrupted():
        yield 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_parallel(home, lambda _: stopped.append(home.clock.stopping.wait(20)), interrupted(), 1))
    assert stopped == [True]


def test_nothing_is_begun_after_a_failure(home):
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(home, lambda _: 1 / 0, items := iter(range(10)), 1))
    assert next(items) <= 2


@pytest.mark.parametrize(("seconds", "order"), [(3600, "a0 c0 a1 c1 a2"), (0, "a0 a1 a2 c0 c1")])
def test_tasks_go_in_step_until_they_are_slow(seconds, order):
    done = []

    def task(name, stages):
        for stage in range(stages):
            done.append(f"{name}{stage}")
            yield
        return name

    assert interleave([task("a", 3), task("b", 0), task("c", 2)], seconds) == ["a", "b", "c"]
    assert done == order.split()


def test_a_stalled_analysis_does_not_stop_the_fetching(cli, home, site, monkeypatch):
    monkeypatch.setattr("monitor.pipeline.host_queues._HOLD_BACK_SECONDS", 0.001)
    last_is_asked = threading.Event()
    site["/49"] = lambda _: last_is_asked.set() or "<p>"
    cli("add", *(site.url(f"/{number}") for number in range(50)))
    with home.store.read() as db:
        urls = dict(sorted(pages.active_urls(db).items()))
    groups = Fetching(home, Fetcher(home.settings.fetch, home.clock), urls).arrivals()
    first = next(groups)
    assert last_is_asked.wait(20)
    assert [page_id for group in (first, *groups) for page_id, _ in group] == list(urls)


@pytest.mark.parametrize(("size", "count"), [(1, 80), (1_000_000, 12), (20_000_000, 2)])
def test_recent_bodies_are_few(size, count):
    recent, body = RecentBodies(), bytes(size)
    for number in range(200):
        recent.put(number, body)
    held = [number for number in range(200) if recent.get(number)]
    assert held == list(range(200 - count, 200))
