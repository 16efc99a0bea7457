import threading
import time
from collections import Counter
from itertools import pairwise

from snapshots.maintenance import integrity
from tests.monitor.cluster.conftest import capture_counts, is_settled, watch
from tests.servers.web import Reply

PATHS = [f"/{number}" for number in range(4)]


def outages(receiver):
    """How many different alerts each page had."""
    opened = {told["id"]: told["incident"] for _, told in receiver.taken if told["event"] == "opened"}
    return Counter(incident["page"]["id"] for incident in opened.values() if incident["kind"] == "outage")


def stall_third_page(site):
    """Returns the event that lets it answer."""
    go_on = threading.Event()
    site[PATHS[2]] = lambda _: go_on.wait(90) and Reply(status=404)
    return go_on


def test_a_worker_and_a_daemon_fetch_each_page_once_and_politely(cluster, new_site, receiver):
    one, two = cluster.home("one", host_delay=0.05), cluster.home("two", host_delay=0.05)
    processes = cluster.start(one), cluster.start(two, "run")
    cluster.until(lambda: all("Watching" in (home.path / "log").read_text() for home in (one, two)))
    large, small, times = new_site("127.0.0.2"), new_site("127.0.0.3"), []
    paths = [f"/{number}" for number in range(30)]  # More than a batch.
    pages = watch(one, large, paths, lambda _: times.append(time.monotonic()) or "<p>Some words")
    failing = watch(one, small, PATHS, Reply(status=404))
    cluster.until(lambda: is_settled(one, 34))
    assert capture_counts(one, pages + failing) == [1] * 34
    assert len(times) == 30 and min(later - earlier for earlier, later in pairwise(times)) >= 0.05
    assert outages(receiver) == {page.id: 1 for page in failing} and len(receiver.taken) == 4
    for process in processes:
        process.terminate()
    assert [process.wait() for process in processes] == [0, 0]


def test_a_killed_workers_batch_is_finished_by_another(cluster, site, receiver):
    one, two = cluster.home("one"), cluster.home("two")
    pages, go_on = watch(one, site, PATHS, Reply(status=404)), stall_third_page(site)
    victim = cluster.start(one)
    cluster.until(lambda: site.seen(PATHS[2]) and capture_counts(one, pages) == [1, 1, 0, 0])
    victim.kill()
    go_on.set()
    cluster.start(two)
    cluster.until(lambda: is_settled(two, 4))
    assert capture_counts(two, pages) == [1] * 4
    assert [len(site.seen(path)) for path in PATHS] == [1, 1, 2, 1]
    assert outages(receiver) == {page.id: 1 for page in pages}


def test_a_round_outlasts_a_crash_of_the_server(cluster, postgres, site, receiver):
    one, two = cluster.home("one"), cluster.home("two")
    pages, go_on = watch(one, site, PATHS, Reply(status=404)), stall_third_page(site)
    receiver.status = 503  # So that alerts are waiting when it comes.
    processes = cluster.start(one), cluster.start(two)
    cluster.until(lambda: site.seen(PATHS[2]) and all("Watching" in (h.path / "log").read_text() for h in (one, two)))
    postgres.crash()
    try:
        receiver.status = 200
        go_on.set()
        cluster.until(lambda: any(told["event"] == "store-failed" for _, told in receiver.taken))
    finally:
        postgres.start()
    cluster.until(lambda: is_settled(one, 4))
    assert capture_counts(one, pages) == [1] * 4 and not integrity.damaged_captures(one.store)
    assert outages(receiver) == {page.id: 1 for page in pages}
    assert [process.poll() for process in processes] == [None, None]
