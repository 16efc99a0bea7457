import os
import threading

import pytest

from monitor.base.body_cache import RecentBodies
from monitor.workers.process_pool import run_in_sandbox
from monitor.workers.thread_pool import in_parallel, workers_for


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


@pytest.mark.parametrize(("size", "count"), [(1, 80), (1_000_000, 12), (20_000_000, 2)])
def test_recent_bodies_are_few(size, count):
    recent, body = RecentBodies(), bytes(size)
    for number in range(200):
        recent.put(number, body)
    held = [number for number in range(200) if recent.get(number)]
    assert held == list(range(200 - count, 200))
