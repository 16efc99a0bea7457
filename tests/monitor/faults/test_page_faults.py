from datetime import timedelta

import pytest

from monitor.daemon.main_loop import Daemon
from monitor.history.page_history import page_series
from monitor.pipeline import analyser
from monitor.pipeline.capture import held_capture
from snapshots.tables import captures
from tests.conftest import QUICK_SETTINGS
from tests.servers.web import Reply


def failing_for(page_id, function, page_of):
    def call(*arguments):
        if page_of(*arguments) == page_id:
            raise ValueError("sesame")
        return function(*arguments)

    return call


@pytest.mark.parametrize("target", ["monitor.pipeline.page_turns.held_capture", "snapshots.tables.captures.add"])
def test_a_capture_that_raises_is_a_fault_of_its_page_only(home, site, pages, receiver, tick, monkeypatch, target):
    faults = {
        "held_capture": failing_for(pages[0].id, held_capture, lambda _, page: page.id),
        "add": failing_for(pages[0].id, captures.add, lambda _, capture, body: body and capture.page_id),
    }
    monkeypatch.setattr(target, faults[target.rpartition(".")[2]])
    tick(Daemon(home), times=10)
    assert [[row["verdict"] for row in page_series(home, page)] for page in pages] == [[], ["first"], ["first"]]
    assert len(site.seen("/a")) == int(target.endswith("add"))  # The other fault comes before the fetch.
    ((_, alert),) = receiver.taken
    assert "a fault of its own (ValueError at" in alert["body"]
    assert "sesame" not in alert["body"]


def test_an_analysis_that_raises_waits_for_the_next_check(home, pages, receiver, tick, monkeypatch):
    daemon, tried = Daemon(home), []
    fault = failing_for(pages[0].id, analyser._start, lambda _, page, *more: tried.append(page.id) or page.id)
    with monkeypatch.context() as patch:
        patch.setattr(analyser, "_start", fault)
        tick(daemon, times=10)
    assert tried.count(pages[0].id) <= 2  # In its batch, and alone.
    tick(daemon, minutes=24 * 60)
    assert receiver.titles() == [f"{pages[0].name}: cannot be analysed", f"{pages[0].name}: analysed again"]
    with home.store.read() as db:
        assert (captures.count(db), captures.backlog_pages(db)) == (6, [])


def test_a_missing_variable_is_told_and_leaves_the_history_alone(configure, site, receiver, cli, monkeypatch):
    site["/"] = "<main><h1>Shop</h1><p>Kettles and pans</p></main>"
    cli("add", site.url(), "--name=shop", "--header=X-Key: ${KEY}")
    monkeypatch.setenv("KEY", "sesame")
    cli("check")
    monkeypatch.delenv("KEY")
    for _ in range(2):
        (row,) = cli.json("check", status=1)
        assert (row["verdict"], "KEY is not set" in row["reason"]) == ("skipped", True)
    assert [incident["kind"] for incident in cli.json("incidents", status=None)] == ["fault"]
    assert "KEY is not set" in receiver.taken[0][1]["body"]

    monkeypatch.setenv("KEY", "sesame")
    cli("check")
    assert [row["verdict"] for row in cli.json("series", "shop")] == ["first", "unchanged"]
    assert receiver.titles() == ["shop: not fetched, through a fault on our side", "shop: fetched again"]


def test_a_fault_does_not_keep_the_daemon_confirming(home, site, receiver, cli, tick, monkeypatch):
    (home.path / "domdrift.toml").write_text(f'{QUICK_SETTINGS}[alerts]\nurls = ["{receiver.url()}"]\n')
    home.reload_settings()
    site["/"] = Reply("down", 503)
    cli("add", site.url(), "--name=shop", "--header=X-Key: ${KEY}")
    monkeypatch.setenv("KEY", "sesame")
    cli("check", status=1)
    monkeypatch.delenv("KEY")
    home.clock.moment += timedelta(hours=1)
    tick(Daemon(home), times=3)
    assert sorted(receiver.titles()) == ["shop: not fetched, through a fault on our side", "shop: outage"]


@pytest.mark.parametrize(
    ("setting", "option", "cause"),
    [
        ('proxy = "${UNSET}"', "--tag=plain", "UNSET is not set"),
        ("", "--proxy=${PROXY}", "not an HTTP proxy"),
        ('ca_bundle = "/missing.pem"', "--tag=plain", "fetch.ca_bundle"),
        ('chromium = "/missing"', "--browser", "Chromium was not found"),
    ],
)
def test_no_mistake_in_our_own_setup_is_stored_as_an_outage(home, site, cli, monkeypatch, setting, option, cause):
    monkeypatch.setenv("PROXY", "ftp://127.0.0.1")
    (home.path / "domdrift.toml").write_text(f"[fetch]\n{setting}\n")
    cli("add", site.url().replace("http", "https"), "--name=shop", option)
    assert cause in cli.json("check", status=1)[0]["reason"]
    assert cli.json("series", "shop") == []
