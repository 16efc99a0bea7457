"""A batch gives each page what it would get alone, and one page's fault costs only that page."""

from unittest.mock import Mock

import pytest

from monitor.fetch.fetcher import Fetcher
from monitor.history.page_history import page_series
from monitor.pages.lookup import page_named
from monitor.pipeline import analyser
from monitor.pipeline.batches import MOST_BYTES, MOST_PAGES, Waiting
from monitor.pipeline.host_holds import HostHolds
from monitor.pipeline.outcomes import finish_backlog, outcomes_of
from monitor.pipeline.page_sources import ChosenPages
from monitor.pipeline.page_turns import store_batch, take_turn
from snapshots.tables import captures
from tests.analysis.shop import INTRO, REDESIGNED, REVIEWS, page, products

DAYS = [page(), page(), page(INTRO + products(9) + REVIEWS), "", REDESIGNED, page()]


@pytest.fixture
def watch(cli, home, site):
    def add(*names):
        for name in names:
            cli("add", site.url(f"/{name}"), f"--name={name}", "--ignore-robots")
        return [page_named(home.store, name) for name in names]

    return add


def check_together(home, batch):
    source, fetcher = ChosenPages(home, {}), Fetcher(home.settings.fetch, home.clock)
    turns = store_batch(home, source, [take_turn(home, fetcher, HostHolds(home), source, one.id) for one in batch])
    captured = {turn.capture_id: watched.id for turn, watched in zip(turns, batch, strict=True) if turn.capture_id}
    return [*(turn.skipped for turn in turns if turn.skipped), *outcomes_of(home, captured)]


def test_a_page_gets_the_same_series_in_a_batch_as_alone(home, site, watch):
    together, alone = watch("a0", "a1", "a2"), watch("b0", "b1", "b2")
    for day in range(len(DAYS)):
        for shift in range(3):
            site[f"/a{shift}"] = site[f"/b{shift}"] = DAYS[(day + shift) % len(DAYS)]
        outcomes = check_together(home, together)
        lone_outcomes = [outcome for watched in alone for outcome in check_together(home, [watched])]
        assert [outcome.verdict for outcome in outcomes] == [outcome.verdict for outcome in lone_outcomes]
    series = [[(row["verdict"], row["strict_matched"]) for row in page_series(home, one)] for one in together + alone]
    assert series[:3] == series[3:] and len({verdict for verdict, _ in series[0]}) >= 5


@pytest.mark.parametrize(("module", "step", "stored"), [(captures, "add", 2), (analyser, "_record", 3)])
def test_a_fault_in_a_batch_costs_only_its_page(home, site, watch, monkeypatch, module, step, stored):
    batch, real = watch("a", "b", "c"), getattr(module, step)
    site["/a"] = site["/b"] = site["/c"] = page()

    def failing(db, *given):
        if (given[0].page_id if step == "add" else given[1].start.page.id) == batch[1].id:
            raise ValueError
        return real(db, *given)

    monkeypatch.setattr(module, step, failing)
    has_fault = {outcome.page.name: "fault of its own" in outcome.reason for outcome in check_together(home, batch)}
    assert has_fault == {"a": False, "b": True, "c": False}
    with home.store.read() as db:
        assert captures.count(db) == stored


def test_a_batch_is_bounded_by_its_pages_and_its_bytes():
    waiting = Waiting()
    for number, size in enumerate([10**8, *[1] * 40]):
        waiting.add(number, size)
    assert [len(waiting.take_batch()) for _ in range(4)] == [1, MOST_PAGES, 40 - MOST_PAGES, 0]


@pytest.mark.parametrize(("padding", "trips"), [(0, [3]), (MOST_BYTES // 2, [2, 1])])
def test_the_backlog_goes_to_the_worker_in_batches_of_bounded_bytes(home, site, watch, monkeypatch, padding, trips):
    batch = watch("a", "b", "c")
    site["/a"] = site["/b"] = site["/c"] = page() + " " * padding
    source, fetcher = ChosenPages(home, {}), Fetcher(home.settings.fetch, home.clock)
    store_batch(home, source, [take_turn(home, fetcher, HostHolds(home), source, one.id) for one in batch])
    monkeypatch.setattr(analyser, "run_each_in_sandbox", spy := Mock(wraps=analyser.run_each_in_sandbox))
    finish_backlog(home)
    assert [len(call.args[-1]) for call in spy.call_args_list] == trips
    assert [row["verdict"] for one in batch for row in page_series(home, one)] == ["first"] * 3
