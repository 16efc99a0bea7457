import select
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime

import pytest
import trustme

from analysis.base.errors import InputError
from monitor.fetch.http_messages import Request
from tests.monitor.fetch.replies import OK, endless, error_of, redirect


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture(scope="module")
def bundle(authority, tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "authority.pem"
    authority.cert_pem.write_to_path(file)
    return str(file)


@pytest.fixture
def secure_site(new_site, authority):
    def start(name="127.0.0.1", issuer=authority, **validity):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issuer.issue_cert(name, **validity).configure_cert(context)
        started = new_site(tls=context, keeps_alive=True)
        started["/"] = "page"
        return started

    return start


def tunnel(proxy, target, monkeypatch):
    """Has the proxy join every CONNECT to the target."""

    def connect(handler):
        with socket.create_connection(("127.0.0.1", int(target.origin.rpartition(":")[2]))) as onward:
            handler.wfile.write(OK + b"\r\n")
            peers = {handler.connection: onward, onward: handler.connection}
            with suppress(OSError):
                while (ready := select.select(list(peers), [], [], 5)[0]) and (data := ready[0].recv(1 << 16)):
                    peers[ready[0]].sendall(data)

    monkeypatch.setattr(proxy._server.RequestHandlerClass, "do_CONNECT", connect, raising=False)


def test_the_authority_comes_from_the_settings_or_the_environment(secure_site, fetch, bundle, monkeypatch):
    url = secure_site().url()
    assert fetch(url, ca_bundle=bundle).response.body == b"page"
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", bundle)
    assert fetch(url).response.body == b"page"


@pytest.mark.parametrize(
    ("certificate", "reason"),
    [
        ({"issuer": trustme.CA()}, "local issuer"),
        ({"name": "other.test"}, "mismatch"),
        ({"not_after": datetime(2020, 1, 1, tzinfo=UTC)}, "expired"),
    ],
)
def test_a_bad_certificate(secure_site, fetch, bundle, certificate, reason):
    site = secure_site(**certificate)
    (attempt,) = fetch(site.url(), ca_bundle=bundle, retries=2).attempts
    assert attempt.error.startswith("the TLS certificate is not trusted")
    assert reason in attempt.error
    assert not site.requests


def test_a_kept_connection_serves_only_the_same_tls_settings(secure_site, fetch, bundle):
    site = secure_site()
    fetch(site.url(), ca_bundle=bundle)
    fetch(site.url(), ca_bundle=bundle)
    assert site.requests[0].connection == site.requests[1].connection
    assert "not trusted" in error_of(fetch(site.url()))


def test_a_server_without_tls(site, fetch, bundle, monkeypatch):
    def answer_in_plain(handler):
        handler.connection.recv(1 << 16)  # Closing with the greeting unread would reset the connection.
        handler.wfile.write(OK)

    monkeypatch.setattr(site._server.RequestHandlerClass, "handle", answer_in_plain)
    assert error_of(fetch(site.url().replace("http", "https"), ca_bundle=bundle)).startswith("TLS failed: ")


def test_the_deadline_holds_under_tls(secure_site, fetch, bundle):
    site = secure_site()
    site["/"] = endless(OK + b"X: ", b"y", 0.02)
    assert "fetch.timeout" in error_of(fetch(site.url(), ca_bundle=bundle, timeout=0.25))


@pytest.mark.parametrize("source", ["page", "settings", "environment"])
def test_a_proxy_carries_the_page_and_its_robots_txt(site, fetch, monkeypatch, source):
    site["http://page.test/"] = "page"
    proxy = site.origin.replace("//", "//user:word@")
    monkeypatch.setenv("http_proxy" if source == "environment" else "PROXY", proxy)
    request = Request("http://page.test/", proxy=proxy if source == "page" else None)
    assert fetch(request, proxy="${PROXY}" if source == "settings" else None).response.body == b"page"
    assert [seen.headers["proxy-authorization"] for seen in site.requests] == ["Basic dXNlcjp3b3Jk"] * 2


def test_the_environments_proxy_is_not_for_loopback_or_exempt_hosts(site, new_site, fetch, monkeypatch, dns):
    proxy = new_site()
    monkeypatch.setenv("http_proxy", proxy.origin)
    monkeypatch.setenv("no_proxy", "page.test")
    dns["page.test"] = ["127.0.0.1"]
    fetch(site.url())
    fetch(site.url().replace("127.0.0.1", "page.test"))
    assert (len(site.requests), len(proxy.requests)) == (2, 0)


@pytest.mark.parametrize("secure_proxy", [False, True])
def test_tls_through_a_proxy(site, secure_site, fetch, bundle, monkeypatch, secure_proxy):
    proxy, target = secure_site() if secure_proxy else site, secure_site("page.test")
    tunnel(proxy, target, monkeypatch)
    settings = {"ca_bundle": bundle, "proxy": proxy.origin.replace("//", "//user:word@")}
    assert fetch("https://page.test/", **settings).attempts[-1].error is None
    assert fetch("https://page.test/", **settings).response.body == b"page"
    assert target.requests[0].connection == target.requests[1].connection
    assert all("proxy-authorization" not in seen.headers for seen in target.requests)
    assert "not trusted" in error_of(fetch("https://other.test/", **settings))


def test_a_proxy_that_refuses_the_tunnel(site, fetch, bundle):
    assert "at the proxy" in error_of(fetch("https://page.test/", proxy=site.origin, ca_bundle=bundle))


@pytest.mark.parametrize("proxy", ["socks5://user:hunter2@proxy.test", "http://user:hunter2@[", "http://user:hunter2@"])
def test_an_unusable_proxy_is_not_quoted(fetch, proxy):
    with pytest.raises(InputError, match="proxy") as failure:
        fetch(Request("http://page.test/", proxy=proxy, robots=False), retries=1)
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.%31", "127.0.0.1\\x", "localhost", "localhost.", "inside.test"])
def test_behind_a_proxy_what_is_known_to_be_private_is_refused(site, fetch, dns, host):
    dns["inside.test"] = ["127.0.0.1"]
    site["http://page.test/"] = redirect(f"http://{host}/")
    assert "not a public address" in error_of(fetch("http://page.test/", proxy=site.origin))
    assert len(site.requests) == 1
