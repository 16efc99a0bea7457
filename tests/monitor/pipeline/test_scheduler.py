"""No page waits for another, and a host that is in trouble is left alone."""

import threading
from datetime import timedelta
from functools import partial
from itertools import chain, count
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.base.urls import host_of
from monitor.daemon.main_loop import Daemon
from monitor.fetch.fetcher import Fetcher
from monitor.pages.lookup import page_named
from monitor.pages.watchlist import set_state
from monitor.pipeline.host_queues import CONFIRMATION, USUAL, HostQueues, Wanted
from monitor.pipeline.page_sources import DuePages
from monitor.pipeline.scheduler import Scheduler
from snapshots.tables.pages import State
from tests.analysis import shop
from tests.conftest import QUICK_SETTINGS
from tests.servers.web import Reply


@pytest.fixture
def gate():
    yield (event := threading.Event())
    event.set()


def add(cli, site, answer, *names):
    for name in names:
        site[f"/{name}"] = answer
        cli("add", site.url(f"/{name}"), f"--name={name}", "--ignore-robots")


def outcomes(home):
    return chain.from_iterable(Scheduler(home, Fetcher(home.settings.fetch, home.clock), DuePages(home)).run())


def test_a_page_that_comes_due_does_not_wait_for_a_host_that_hangs(cli, home, site, new_site, gate):
    add(cli, site, lambda _: gate.wait(60) and shop.page(), "slow1", "slow2")
    add(cli, other := new_site("127.0.0.2"), shop.page(), "quick")
    running = outcomes(home)
    assert next(running).page.name == "quick"
    add(cli, other, shop.page(), "later")
    assert next(running).page.name == "later"
    gate.set()
    assert [outcome.page.name for outcome in running] == ["slow1", "slow2"]


def test_pausing_a_page_that_is_queued_takes_effect_at_once(cli, home, site):
    def pause_the_other(_):
        set_state(home, page_named(home.store, "second"), State.PAUSED)
        return shop.page()

    add(cli, site, pause_the_other, "first", "second")
    assert [outcome.page.name for outcome in outcomes(home)] == ["first"]
    assert not site.seen("/second")


def test_retry_after_holds_the_whole_host(cli, home, site, clock):
    add(cli, site, [Reply(status=429, headers={"Retry-After": "3600"}), shop.page()], "a")
    add(cli, site, shop.page(), "b", "c")
    assert [row["verdict"] for row in cli.json("check", status=1)] == ["outage", "skipped", "skipped"]
    assert "asked us to wait" in cli("check", "b", status=1).output and len(site.requests) == 1
    clock.moment += timedelta(minutes=61)
    assert [row["verdict"] for row in cli.json("check")] == ["first"] * 3


def test_a_host_that_keeps_timing_out_is_backed_off_and_is_one_outage(cli, home, site, gate):
    settings = QUICK_SETTINGS.replace("timeout = 20", "timeout = 0.2\nretries = 0") + "[alerts]\nconfirm_after = 0\n"
    (home.path / "domdrift.toml").write_text(settings)
    add(cli, site, lambda _: gate.wait(60) and shop.page(), *"abcdefgh")
    assert [row["verdict"] for row in cli.json("check", status=1)] == ["outage"] * 3 + ["skipped"] * 5
    assert [incident["kind"] for incident in cli.json("incidents")] == ["outage"]


def test_the_heartbeat_is_called_once_when_all_that_was_due_is_checked(cli, home, site, clock):
    (home.path / "domdrift.toml").write_text(f'{QUICK_SETTINGS}[operations]\nheartbeat = "{site.url("/beat")}"\n')
    site["/beat"] = "ok"
    add(cli, site, shop.page(), "a", "b", "c")
    daemon = Daemon(home)
    for _ in range(30):
        daemon.check_due_pages()
        daemon.send_heartbeat()
        clock.moment += timedelta(hours=1)
    assert len(site.seen("/beat")) == 2


def test_a_round_s_tally_has_all_the_pages_of_its_last_batch(cli, home, site, monkeypatch, caplog):
    add(cli, site, shop.page(), *"abcdefgh")
    # The daemon looks for the round's end at every chance, as it does on a busy machine.
    monkeypatch.setattr("monitor.daemon.main_loop.time", SimpleNamespace(monotonic=partial(next, _ever_later())))
    with caplog.at_level("INFO", "monitor.daemon.main_loop"):
        Daemon(home).check_due_pages()
    assert caplog.messages == ["Checked 8 pages: 8 first."]


def _ever_later():
    """Yield three readings of the clock for each look, so that a look takes no time and the next is due."""
    return (float(reading // 3) for reading in count())


@pytest.mark.parametrize("days", [-30, 400])
def test_checks_go_on_daily_after_the_clock_was_wrong(cli, home, site, clock, days):
    add(cli, site, shop.page(), "a")
    daemon, right = Daemon(home), clock.moment
    jobs = [job for job in daemon.jobs if job.name in ("The watch on the clock", "The round")][::-1]
    for moment in (right, right + timedelta(days=days), *(right + timedelta(days=day) for day in (1, 2, 3))):
        clock.moment, before = moment, len(site.requests)
        for job in jobs:
            job.run()
    assert len(site.requests) == before + 1
    assert cli.json("series", "a")[-1]["captured_at"] == f"{clock.moment:%Y-%m-%dT%H:%M:%SZ}"


pages = st.lists(st.tuples(st.sampled_from([CONFIRMATION, USUAL]), st.integers(0, 9), st.integers(0, 3)), max_size=30)


@given(wanted=pages)
def test_the_most_urgent_page_of_a_free_host_goes_first(wanted):
    queues, busy = HostQueues(), []
    left = {Wanted(rank, due, number, f"http://h{host}/") for number, (rank, due, host) in enumerate(wanted)}
    for one in left:
        queues.add(one)
    while left:
        taken = queues.take()
        assert taken == min((one for one in left if host_of(one.url) not in busy), default=None)
        if taken:
            left.remove(taken)
            busy.append(host_of(taken.url))
        else:
            queues.release(busy.pop(0))


def test_the_queues_do_not_grow_with_the_list():
    queues = HostQueues()
    for number in range(50_000):
        queues.add(Wanted(USUAL, 0, number, f"http://h{number % 20_000}/"))
    assert len(queues) == 10_000
    assert queues.add(Wanted(CONFIRMATION, 0, -1, "http://h0/"))
