from random import Random

import pytest
from sqlalchemy import event

from monitor.alerts.delivery import deliver
from monitor.daemon.main_loop import Daemon
from snapshots.tables import captures, outbox
from tests.analysis import shop
from tests.servers.web import Reply

pytestmark = pytest.mark.slow

BULKY = shop.page(f"{shop.INTRO}{shop.products()}{shop.REVIEWS}<!--{Random(0).randbytes(100_000).hex()}-->")
FAILED, BACK = "this monitor: store cannot be written", "this monitor: store can be written again"


@pytest.fixture
def pragma(home):
    """Sets a pragma on each of the store's connections, from now on."""
    current = []
    event.listen(home.store._engine, "checkout", lambda db, *_: current and db.execute(f"PRAGMA {current[-1]}"))
    return current.append


def stored(home):
    with home.store.read() as db:
        return captures.count(db)


@pytest.mark.parametrize("room", [0, 64_000], ids=["to open the store", "for a capture"])
def test_check_without_room_alerts_once_and_then_resumes(launch, cli, home, site, pages, receiver, room):
    site["/a"] = site["/b"] = site["/c"] = BULKY
    home.store.close()
    for _ in range(2):
        result = launch(home.path, "check", file_limit=room)
        assert result.status == 3
        assert "Check that the disk has room" in result.output
    assert receiver.titles() == [FAILED]
    assert "The store has been failing" in cli("status", status=1).stdout
    cli("check")
    assert receiver.titles() == [FAILED, BACK]
    assert "3 captures: none damaged" in cli("verify").stderr
    cli("status")


def test_the_daemon_alerts_once_fetches_no_more_and_resumes(home, site, pages, receiver, pragma, tick):
    site["/a"] = site["/b"] = site["/c"] = BULKY
    daemon = Daemon(home)
    pragma("max_page_count = 1")  # No more than it has.
    tick(daemon, times=12)
    assert (receiver.titles(), len(site.seen("/a")), stored(home)) == ([FAILED], 1, 0)
    pragma("max_page_count = 1000000")
    tick(daemon, times=3)
    assert (receiver.titles(), stored(home)) == ([FAILED, BACK], 3)


def test_a_channel_that_was_down_hears_of_the_failure_afterwards(home, pages, receiver, pragma, tick):
    receiver.status, daemon = 503, Daemon(home)
    pragma("query_only = ON")
    tick(daemon)
    receiver.status = 200
    pragma("query_only = OFF")
    tick(daemon, times=3)
    assert receiver.titles() == [FAILED, BACK]


@pytest.mark.parametrize("takes_empty_files", [True, False])
def test_an_alert_that_cannot_be_marked_is_sent_once(
    home, site, pages, receiver, pragma, tick, monkeypatch, takes_empty_files
):
    site["/a"], daemon = Reply(status=404), Daemon(home)
    daemon.check_due_pages()
    pragma("query_only = ON")
    if not takes_empty_files:
        monkeypatch.setattr("monitor.alerts.flag_files.Flags._file", lambda flags, name: home.path / "none" / name)
    for _ in range(3):
        tick(daemon := Daemon(home) if takes_empty_files else daemon)
    pragma("query_only = OFF")
    tick(daemon, times=3)
    deliver(home, everything=True)
    # The first two come from jobs of their own, in either order.
    assert (sorted(receiver.titles()[:2]), receiver.titles()[2:]) == ([f"{pages[0].name}: outage", FAILED], [BACK])
    with home.store.read() as db:
        assert not outbox.waiting(db)
    assert not list(home.path.glob("*.flag"))


def test_low_space_is_told_once_and_so_is_its_end(cli, home, configure, receiver, tick):
    configure(min_free="9000000GB")
    tick(daemon := Daemon(home), times=3)
    assert "The disk has" in cli("status", status=1).stdout
    configure(min_free=1)
    tick(daemon, times=3)
    assert receiver.titles() == ["this monitor: disk is nearly full", "this monitor: disk has room again"]
