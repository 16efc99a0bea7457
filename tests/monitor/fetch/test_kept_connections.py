import gzip
import threading

import pytest

from monitor.fetch import exchange, idle_connections
from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.http_messages import Request
from monitor.fetch.idle_connections import IdleConnections
from tests.monitor.fetch.replies import OK, endless, error_of, raw, redirect
from tests.servers.web import Reply


@pytest.fixture(autouse=True)
def idle(monkeypatch):
    """Replaces the idle connections with others under these limits. At first, none is closed for its time."""
    made = []

    def replace(seconds=3600, **limits):
        made.append(IdleConnections(seconds, **limits))
        monkeypatch.setattr(exchange, "_idle", made[-1])

    replace()
    yield replace
    for connections in made:
        for origin in list(connections._idle):
            connections._close(origin)


@pytest.fixture
def site(new_site):
    site = new_site(keeps_alive=True)
    site["/"] = "page"
    return site


def connections_of(site):
    return len({seen.connection for seen in site.requests})


def closing_of(site):
    """Return an event that is set when the client closes the connection on which it asks for `/`."""
    closed = threading.Event()

    def answer(handler):
        handler.wfile.write(OK + b"Content-Length: 0\r\n\r\n")
        handler.rfile.read()
        closed.set()

    site["/"] = answer
    return closed


def test_robots_txt_pages_and_a_scrapers_requests_share_a_connection(site, new_fetcher):
    site["/packed"] = Reply(gzip.compress(b"page"), headers={"Content-Encoding": "gzip"})
    site["/chunks"] = Reply("4\r\npage\r\n0\r\n\r\n", headers={"Content-Length": None, "Transfer-Encoding": "chunked"})
    site["/moved"] = redirect("/")
    fetcher = new_fetcher()
    for path in ("/packed", "/chunks", "/moved"):
        assert fetcher.fetch(Request(site.url(path))).response.body == b"page"
    assert fetcher.send(Request(site.url()), 0).address == "127.0.0.1"
    assert (len(site.requests), connections_of(site)) == (6, 1)


@pytest.mark.parametrize(
    "answer",
    [Reply("unread", 302, {"Location": "/"}), Reply(status=503), Reply("page", headers={"Connection": "close"})],
    ids=["an unread body", "an error", "asked to close"],
)
def test_what_ends_a_connection(site, fetch, answer):
    site["/first"] = answer
    fetch(site.url("/first"))
    assert fetch(site.url()).response.body == b"page"
    assert connections_of(site) == 2


def test_an_old_connection_is_replaced(site, fetch, monkeypatch):
    monkeypatch.setattr(idle_connections, "_LONGEST_LIFE_SECONDS", 0)
    fetch(site.url())
    fetch(site.url())
    assert connections_of(site) == 2


@pytest.mark.parametrize("farewell", [raw(b""), raw(b"junk\r\n"), Reply(status=408)], ids=["nothing", "junk", "408"])
def test_a_connection_that_closes_as_the_request_arrives_is_no_failure(site, fetch, farewell):
    site["/"] = ["page", farewell, "again"]
    fetch(site.url())
    fetched = fetch(site.url())
    assert (fetched.response.body, len(fetched.attempts)) == (b"again", 1)


def test_what_the_server_sent_unasked_is_not_taken_for_an_answer(site, fetch):
    handlers = []
    site["/first"] = lambda handler: handlers.append(handler) or "page"
    fetch(site.url("/first"))
    handlers[0].wfile.write(OK + b"Content-Length: 5\r\n\r\nstale")
    assert fetch(site.url()).response.body == b"page"


def test_a_post_has_a_new_connection_and_is_sent_once(site, fetch):
    site["/order"] = raw(b"")
    fetch(site.url())
    assert "the connection failed" in error_of(fetch(Request(site.url("/order"), "POST", b"a=1", robots=False)))
    assert (len(site.requests), connections_of(site)) == (2, 2)


def test_the_address_rule_applies_to_a_kept_connection(site, fetch):
    fetch(site.url())
    assert "not a public address" in error_of(fetch(Request(site.url(), robots=False, reach=AddressPolicy.PUBLIC)))
    assert len(site.requests) == 1


def test_the_deadline_is_that_of_the_present_fetch(site, fetch):
    site["/slow"] = endless(OK + b"X: ", b"y", 0.02)
    fetch(site.url(), timeout=3600)
    assert "fetch.timeout" in error_of(fetch(site.url("/slow"), timeout=0.25))
    assert (len(site.requests), connections_of(site)) == (2, 1)


def test_each_login_has_its_own_connection(site, fetch):
    for headers in ({"Authorization": "a"}, {"Authorization": "a"}, {"Authorization": "b"}, {}):
        fetch(Request(site.url(), headers=headers, robots=False))
    assert connections_of(site) == 3


def test_each_proxy_login_has_its_own_connection(site, fetch):
    for login in ("a:1@", "a:1@", "b:2@"):
        fetch(site.url(), proxy=site.origin.replace("//", "//" + login))
    fetch(site.url())
    assert connections_of(site) == 3


def test_an_idle_connection_is_closed_when_its_time_is_up(site, fetch, idle):
    idle(seconds=0.01)
    closed = closing_of(site)
    fetch(site.url())
    assert closed.wait(20)


def test_the_oldest_idle_connection_makes_room(site, new_site, fetch, idle):
    idle(most=1)
    closed = closing_of(site)
    fetch(site.url())
    assert not closed.is_set()
    fetch(new_site(keeps_alive=True).url())
    assert closed.wait(20)


def test_a_compressed_body_with_too_great_a_length_is_not_waited_for(site, fetch, monkeypatch):
    monkeypatch.setattr(exchange, "_SECONDS_AFTER_THE_END", 0.01)
    site["/packed"] = Reply(gzip.compress(b"page" * 500), headers={"Content-Encoding": "gzip", "Content-Length": 2000})
    assert fetch(site.url("/packed")).response.body == b"page" * 500
    assert fetch(site.url()).response.body == b"page"
    assert connections_of(site) == 2
