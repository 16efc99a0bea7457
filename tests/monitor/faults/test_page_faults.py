import pytest

from monitor.daemon.main_loop import Daemon
from monitor.pipeline.outcomes import analyse_page
from monitor.services.page_history import page_series
from snapshots.tables import captures


def failing_for(page_id, function, page_of):
    def call(*arguments):
        if page_of(*arguments) == page_id:
            raise ValueError("sesame")
        return function(*arguments)

    return call


@pytest.mark.parametrize("target", ["monitor.pipeline.capture._held_capture", "snapshots.tables.captures.add"])
def test_a_capture_that_raises_is_an_outage_of_its_page_only(home, site, pages, receiver, tick, monkeypatch, target):
    from monitor.pipeline.capture import _held_capture

    faults = {
        "_held_capture": failing_for(pages[0].id, _held_capture, lambda _, page: page.id),
        "add": failing_for(pages[0].id, captures.add, lambda _, capture, body: body and capture.page_id),
    }
    monkeypatch.setattr(target, faults[target.rpartition(".")[2]])
    tick(Daemon(home), times=10)
    assert [[row["verdict"] for row in page_series(home, page)] for page in pages] == [["outage"], ["first"], ["first"]]
    assert len(site.seen("/a")) == int(target.endswith("add"))  # The other fault comes before the fetch.
    ((_, alert),) = receiver.taken
    assert "a fault of its own (ValueError at" in alert["body"]
    assert "sesame" not in alert["body"]


def test_an_analysis_that_raises_waits_for_the_next_check(home, pages, receiver, tick, monkeypatch):
    daemon, tried = Daemon(home), []
    fault = failing_for(pages[0].id, analyse_page, lambda _, page, advance: tried.append(page.id) or page.id)
    with monkeypatch.context() as patch:
        patch.setattr("monitor.pipeline.outcomes.analyse_page", fault)
        tick(daemon, times=10)
    assert tried == [page.id for page in pages]
    tick(daemon, minutes=24 * 60)
    assert receiver.titles() == [f"{pages[0].name}: cannot be analysed", f"{pages[0].name}: analysed again"]
    with home.store.read() as db:
        assert (captures.count(db), captures.backlog_pages(db)) == (6, [])
