import gzip
import socket
import threading
import time
import tracemalloc
import zlib

import brotli
import pytest

from tests.monitor.fetch.replies import OK, endless, error_of, raw, redirect
from tests.servers.web import Reply

PAGE = b"<html>" + b"".join(b"<p>%d</p>" % number for number in range(20_000))
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
ENCODERS = {
    "gzip": lambda body: gzip.compress(body, 1),
    "deflate": lambda body: zlib.compress(body, 1),
    "br": lambda body: brotli.compress(body, quality=1),
    "gzip, br": lambda body: brotli.compress(gzip.compress(body, 1), quality=1),
}


def encoded(coding, body):
    return Reply(ENCODERS[coding](body), headers={"Content-Encoding": coding})


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(Reply(PAGE), id="plain"),
        *(pytest.param(encoded(coding, PAGE), id=coding) for coding in ENCODERS),
        pytest.param(Reply(PAGE, headers={"Content-Encoding": "utf-8"}), id="mistaken-coding"),
        pytest.param(Reply(PAGE, headers={"Content-Length": None}), id="no-length"),
        pytest.param(Reply(PAGE, headers={f"X-{number}": "y" for number in range(300)}), id="many-headers"),
        pytest.param(raw(CHUNKED + b"%x\r\n%b\r\n0\r\n\r\n" % (len(PAGE), PAGE)), id="chunked"),
        pytest.param(raw(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + OK + b"\r\n" + PAGE), id="early-hints"),
    ],
)
def test_a_body_of_just_the_limit_comes_whole(site, fetch, reply):
    site["/"] = reply
    answer = fetch(site.url(), max_body=len(PAGE)).response
    assert (answer.status, answer.body == PAGE) == (200, True)


@pytest.mark.parametrize(
    "reply",
    [
        pytest.param(endless(OK + b"\r\n", b"x", 0.02), id="body"),
        pytest.param(endless(OK + b"Content-Length: 9999\r\n\r\n", b"x", 0.02), id="body-with-length"),
        pytest.param(endless(CHUNKED + b"0\r\n", b"X: y\r\n", 0.02), id="trailers"),
        pytest.param(endless(OK + b"X: ", b"y", 0.02), id="headers"),
        pytest.param(lambda handler: handler.rfile.read(1), id="silence"),
        pytest.param(lambda _: time.sleep(0.1) or redirect("/"), id="slow-redirects"),
    ],
)
def test_the_deadline_is_for_the_whole_fetch(site, fetch, reply):
    site["/"] = reply
    began = time.monotonic()
    assert "fetch.timeout (0.25 s)" in error_of(fetch(site.url(), timeout=0.25))
    assert time.monotonic() - began < 3


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(b"x" * 10_001), "fetch.max_body (10 kB)"),
        (endless(OK + b"\r\n", b"x" * 999), "fetch.max_body (10 kB)"),
        (endless(CHUNKED, b"3e7\r\n" + b"x" * 999 + b"\r\n"), "fetch.max_body (10 kB)"),
        (endless(OK, b"X: " + b"y" * 999 + b"\r\n"), "fetch.max_headers (256 kB)"),
        (endless(OK, b"X: y\r\n" * 999), "fetch.max_headers (256 kB)"),
        (endless(OK + b"X: ", b"y" * 999), "fetch.max_headers (256 kB)"),
        (endless(b"", b"HTTP/1.1 100 Continue\r\n\r\n" * 99), "fetch.max_headers (256 kB)"),
        (redirect("/"), "fetch.max_redirects (10)"),
        (Reply(b"x", headers={"Content-Encoding": "compress"}), "compressed with compress"),
    ],
)
def test_a_limit_is_named_and_not_tried_again(site, fetch, reply, reason):
    site["/"] = reply
    fetched = fetch(site.url(), max_body=10_000, retries=2)
    assert reason in error_of(fetched)
    assert len(fetched.attempts) == 1


@pytest.mark.parametrize("coding", ENCODERS)
def test_a_bomb_is_not_inflated(site, fetch, coding):
    bomb = encoded(coding, bytes(20_000_000))
    site["/bomb"], site["/page"] = bomb, "page"
    site["/moved"] = Reply(bomb.body, 302, bomb.headers | {"Location": "/page"})
    tracemalloc.start()
    try:
        assert "fetch.max_body" in error_of(fetch(site.url("/bomb"), max_body=100_000))
        assert fetch(site.url("/moved"), max_body=100_000).response.body == b"page"
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_a_redirects_endless_body_is_not_read(site, fetch):
    site["/"], site["/page"] = endless(b"HTTP/1.1 302 Found\r\nLocation: /page\r\n\r\n", b"x", 0.02), "page"
    assert fetch(site.url()).response.body == b"page"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply("<html>", headers={"Content-Length": 99}), "cut off"),
        (raw(CHUNKED + b"ff\r\n<html>"), "cut off"),
        (raw(CHUNKED + b"6\r\n<html>\r\n"), "cut off"),
        *(
            (Reply(ENCODERS[coding](PAGE)[:5000], headers={"Content-Encoding": coding, "Content-Length": None}), "cut")
            for coding in ("gzip", "deflate", "br")
        ),
        (Reply("<html>", headers={"Content-Encoding": "gzip"}), "corrupt"),
        (raw(b""), "closed connection without response"),
        (raw(b"220 mail ready\r\n"), "not valid HTTP"),
        (raw(OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nxx"), "not valid HTTP"),
    ],
)
def test_a_broken_transfer_is_explained_and_tried_again(site, fetch, reply, reason):
    site["/"] = reply
    fetched = fetch(site.url(), retries=1)
    assert reason in error_of(fetched)
    assert len(fetched.attempts) == 2


def test_a_refused_connection(fetch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "connection refused" in error_of(fetch(f"http://127.0.0.1:{deaf.getsockname()[1]}/"))


def test_an_unknown_host(fetch):
    assert error_of(fetch("http://nowhere.test/")) == "the host name nowhere.test was not found in the DNS"


def test_a_resolver_that_hangs(fetch, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: released.wait(10) and [])
    assert "fetch.timeout" in error_of(fetch("http://slow.test/", timeout=0.1))
    released.set()
