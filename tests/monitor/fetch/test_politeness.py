import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from monitor.base.clock import StoppingError
from monitor.fetch.http_messages import Request
from tests.conftest import START
from tests.monitor.fetch.replies import raw
from tests.servers.web import Reply


def waited(clock):
    return (clock.now() - START).total_seconds()


@pytest.mark.parametrize(("chosen", "sent"), [(None, "domdrift/"), ("acme-watch/2", "acme-watch/2")])
def test_user_agent(site, fetch, chosen, sent):
    fetch(Request(site.url()), user_agent=chosen)
    assert [seen.headers["user-agent"][: len(sent)] for seen in site.requests] == [sent, sent]


def test_the_pause_is_for_each_host(site, new_site, new_fetcher, clock):
    other, fetcher = new_site("127.0.0.2"), new_fetcher(host_delay=10)
    for target, idle, total in [(site, 0, 0), (other, 0, 0), (site, 4, 10), (other, 0, 10), (site, 0, 20)]:
        clock.sleep(idle)
        fetcher.begin_round(fetcher.settings)
        fetcher.fetch(Request(target.url(), robots=False))
        assert waited(clock) == total


def test_one_request_at_a_time_for_a_host_but_hosts_together(site, new_site, new_fetcher):
    other, fetcher = new_site("127.0.0.2"), new_fetcher()
    both_hosts = threading.Barrier(2, timeout=10)
    busy = {site: threading.Lock(), other: threading.Lock()}

    def answer(handler):
        if not busy[handler.server.site].acquire(blocking=False):
            return "overlapped"
        both_hosts.wait()
        busy[handler.server.site].release()
        return "alone"

    site["/"] = other["/"] = answer
    with ThreadPoolExecutor(6) as pool:
        fetches = pool.map(fetcher.fetch, [Request(url, robots=False) for url in [site.url()] * 3 + [other.url()] * 3])
    assert [fetched.response.body for fetched in fetches] == [b"alone"] * 6


def busy_for(retry_after, status=429):
    return Reply(status=status, headers={"Retry-After": retry_after})


@pytest.mark.parametrize(
    ("replies", "statuses", "seconds"),
    [
        ([Reply(status=503), "page"], [503, 200], 1),
        ([Reply(status=500)], [500] * 4, 1 + 2 + 4),
        ([raw(b""), "page"], [None, 200], 1),
        ([Reply(status=404), "page"], [404], 0),
        ([busy_for(30), "page"], [429, 200], 30),
        ([busy_for("Mon, 03 Mar 2025 12:01:00 GMT", 503), "page"], [503, 200], 60),
        ([busy_for("Mon Mar  3 12:01:00 2025"), "page"], [429, 200], 60),
        ([busy_for("Mon, 03 Mar 2025 11:00:00 GMT"), "page"], [429, 200], 1),
        *(([busy_for(nonsense), "page"], [429, 200], 1) for nonsense in ("soon", "-5", "nan", "")),
        *(([busy_for(too_long), "page"], [429], 0) for too_long in (121, "9" * 400)),
    ],
)
def test_retries(site, fetch, clock, replies, statuses, seconds):
    site["/"] = list(replies)
    fetched = fetch(site.url(), retries=3)
    assert [attempt.status for attempt in fetched.attempts] == statuses
    assert (fetched.response.status, waited(clock)) == (statuses[-1], seconds)


def test_a_stop_ends_the_retries(site, fetch, clock):
    site["/"] = lambda _: clock.stopping.set() or Reply(status=503)
    with pytest.raises(StoppingError):
        fetch(site.url(), retries=3)
    assert len(site.requests) == 1
