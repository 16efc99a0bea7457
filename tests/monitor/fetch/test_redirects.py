import pytest

from monitor.fetch import addresses, fetcher
from monitor.fetch.addresses import AddressPolicy, is_public
from monitor.fetch.http_messages import Request, Response
from monitor.fetch.redirects import next_hop
from tests.monitor.fetch.replies import error_of, raw, redirect

PRIVATE = {"headers": {"X-Api-Key": "key", "Authorization": "Bearer token"}, "cookies": {"locale": "fr"}}


@pytest.fixture
def public_site(new_site, monkeypatch):
    """A loopback site that the guard takes for a public one."""
    for module in (addresses, fetcher):
        monkeypatch.setattr(module, "is_public", lambda address: address == "127.0.0.2")
    return new_site("127.0.0.2")


@pytest.mark.parametrize(
    ("location", "path"),
    [
        (b"../b?c=d#e", "/b?c=d"),
        (b"/a b", "/a%20b"),
        ("/café".encode(), "/caf%C3%A9"),
        (b"/caf\xe9", "/caf%E9"),
        (b"/go?to=//me@there", "/go?to=//me@there"),
        (b"/twice\r\nLocation: /twice", "/twice"),
    ],
)
def test_locations(site, fetch, location, path):
    site["/"], site[path] = raw(b"HTTP/1.1 301 Moved\r\nLocation: %b\r\n\r\n" % location), "page"
    (attempt,) = fetch(site.url(), max_redirects=1).attempts
    assert (attempt.url, attempt.status) == (site.url(path), 200)


@pytest.mark.parametrize(
    ("location", "reason"),
    [
        *((f"{scheme}://page.test/", f"scheme {scheme}:") for scheme in ("file", "ftp", "gopher")),
        ("javascript:void(0)", "scheme javascript:"),
        ("http://[", "not a URL"),
        ("http://page.test:port/", "not a URL"),
        ("https://", "not valid"),
    ],
)
def test_locations_that_are_refused(site, fetch, location, reason):
    site["/"] = redirect(location)
    assert reason in error_of(fetch(site.url(), retries=2))
    assert len(site.requests) == 1


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.2"], ids=["other-port", "other-host"])
def test_headers_and_cookies_go_to_their_own_origin_only(site, new_site, fetch, address):
    other = new_site(address)
    site["/"], other["/"] = redirect(other.url().replace("//", "//user:word@")), redirect(site.url("/back"))
    fetch(Request(site.url(), **PRIVATE))
    (first,), (back,) = site.seen("/"), site.seen("/back")
    for seen in (first, back):
        sent = [seen.headers[name] for name in ("x-api-key", "authorization", "cookie")]
        assert sent == ["key", "Bearer token", "locale=fr"]
    assert [seen.path for seen in other.requests] == ["/robots.txt", "/"]
    assert not any(seen.headers.keys() & {"x-api-key", "authorization", "cookie"} for seen in other.requests)


@pytest.mark.parametrize(("own", "other", "kept"), [("http", "https", True), ("https", "http", False)])
def test_headers_follow_an_upgrade_but_no_downgrade(own, other, kept):
    first = Request(f"{own}://page.test/", **PRIVATE)
    answer = Response(first.url, 301, {"location": f"{other}://page.test/"}, None, None, 0)
    assert bool(next_hop(first, first, answer).headers) is kept


def test_a_cookie_set_on_the_way_returns_to_its_host_within_the_fetch(site, new_site, new_fetcher):
    other, fetching = new_site("127.0.0.2"), new_fetcher()
    site["/"], site["/next"] = redirect("/next", **{"Set-Cookie": "visit=1"}), redirect(other.url())
    for _ in range(2):
        fetching.fetch(Request(site.url(), robots=False))
    assert [seen.headers.get("cookie") for seen in site.requests + other.requests] == [None, "visit=1"] * 2 + [None] * 2


@pytest.mark.parametrize(("status", "method", "body"), [(302, "GET", b""), (303, "GET", b""), (307, "POST", b"{}")])
def test_a_redirected_post(site, fetch, status, method, body):
    site["/"] = redirect("/next", status)
    fetch(Request(site.url(), "POST", b"{}", robots=False))
    assert [(seen.method, seen.body) for seen in site.requests] == [("POST", b"{}"), (method, body)]
    assert site.requests[0].headers["content-type"] == "application/json"


def test_a_body_is_not_sent_on_to_another_site(site, new_site, fetch):
    other = new_site("127.0.0.2")
    site["/"] = redirect(other.url(), 308)
    assert "another site" in error_of(fetch(Request(site.url(), "POST", b"word=secret")))
    assert not other.requests


@pytest.mark.parametrize(
    ("listed", "public", "link_local"),
    [
        ("8.8.8.8 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808", True, False),
        ("127.0.0.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 100.64.0.1 224.0.0.1 255.255.255.255", False, False),
        (":: ::1 fc00::1 fec0::1 ff0e::1 64:ff9b:1::1", False, False),
        ("::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::", False, False),
        ("169.254.0.1 fe80::1 fe80::1%eth0 ::ffff:169.254.0.1", False, True),
    ],
)
def test_kinds_of_address(listed, public, link_local):
    for address in listed.split():
        admitted = is_public(address), AddressPolicy.NOT_LINK_LOCAL.admits(address), AddressPolicy.ANY.admits(address)
        assert admitted == (public, not link_local, True), address


@pytest.mark.parametrize("host", ["127.0.0.1", "inside.test"])
@pytest.mark.parametrize("path", ["/", "/robots.txt"])
def test_a_public_page_cannot_lead_to_a_private_address(public_site, site, fetch, dns, host, path):
    dns["inside.test"] = ["127.0.0.1"]
    public_site[path] = redirect(site.url().replace("127.0.0.1", host))
    assert "fetch.allow_private" in error_of(fetch(Request(public_site.url())))
    assert not site.requests
    fetch(Request(public_site.url()), allow_private=True)
    assert site.seen("/")


def test_a_private_page_can_lead_to_another_but_not_by_way_of_a_public_one(public_site, site, new_site, fetch):
    inside = new_site("127.0.0.3")
    site["/direct"] = public_site["/"] = redirect(inside.url())
    site["/detour"], inside["/"] = redirect(public_site.url()), "page"
    assert fetch(site.url("/direct")).response.body == b"page"
    assert "not a public address" in error_of(fetch(site.url("/detour")))


def test_a_name_that_turns_private_is_refused(public_site, fetch, dns):
    dns["page.test"] = ["127.0.0.2"]
    public_site["/"] = lambda _: dns.update({"page.test": ["127.0.0.1"]}) or redirect("/next")
    assert "not a public address" in error_of(fetch(public_site.url().replace("127.0.0.2", "page.test")))


def test_only_a_names_public_addresses_are_used(public_site, fetch, dns):
    dns["page.test"] = ["127.0.0.1", "127.0.0.2"]
    request = Request(public_site.url().replace("127.0.0.2", "page.test"), reach=AddressPolicy.PUBLIC)
    assert fetch(request).response.address == "127.0.0.2"


def test_the_settings_can_allow_a_private_url_that_a_page_supplied(site, fetch):
    request = Request(site.url(), reach=AddressPolicy.PUBLIC)
    assert "fetch.allow_private" in error_of(fetch(request))
    assert fetch(request, allow_private=True).attempts[-1].status == 404
