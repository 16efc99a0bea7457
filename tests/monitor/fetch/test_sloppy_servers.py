"""What a browser or Scrapy reads, we read."""

import gzip
import ssl

import pytest
import trustme
import zstandard

from analysis.base.content_types import media_type_of
from monitor.fetch.http_messages import Request
from tests.analysis import shop
from tests.monitor.fetch.replies import OK, error_of, raw, redirect
from tests.servers.web import Reply


@pytest.mark.parametrize("odd", [b"X-Frame : DENY", b"no colon here", b"Bad Name: 1", b": empty", b"X: a\rb"])
def test_a_malformed_header_hides_none_that_follow(site, fetch, odd):
    site["/"] = raw(OK + odd + b"\r\nContent-Encoding : gzip\r\n\r\n" + gzip.compress(b"page"))
    assert fetch(site.url()).response.body == b"page"


@pytest.mark.parametrize(
    ("coding", "body"),
    [("zstd", zstandard.compress(b"page")), (", gzip", gzip.compress(b"page")), ("utf-8", b"page")],
    ids=["zstd", "an empty coding", "a charset"],
)
def test_codings(site, fetch, coding, body):
    site["/"] = Reply(body, headers={"Content-Encoding": coding})
    assert fetch(site.url()).response.body == b"page"


def test_bad_compression_names_its_cure_which_works(site, fetch):
    site["/"] = lambda handler: Reply("page", headers={"Content-Encoding": handler.headers["accept-encoding"][:4]})
    assert "Accept-Encoding: identity" in error_of(fetch(site.url()))
    assert fetch(Request(site.url(), headers={"accept-encoding": "identity"}, robots=False)).response.body == b"page"


@pytest.mark.parametrize(
    ("header", "expected"),
    [("text/plain, Text/HTML; charset=x", "text/html"), ("text/html charset=x", ""), ("text/html, junk", "text/html")],
)
def test_the_last_valid_content_type_counts(header, expected):
    assert media_type_of(header) == expected


def test_xhtml_closes_its_own_elements(cli, home, site):
    page = shop.page().replace("<title>", '<script src="/menu.js"/><title>')
    site["/"] = Reply(page, headers={"Content-Type": "application/xhtml+xml"})
    cli("add", site.url(), "--name=shop")
    assert cli.json("check")[0]["verdict"] == "first"
    assert cli.json("series", "shop")[0]["structure_nodes"] > 50


@pytest.mark.parametrize(("agent", "is_ours"), [("dom", False), ("domdrifter", False), ("DomDrift/2.0", True)])
def test_a_group_in_robots_txt_is_ours_by_its_whole_token(site, fetch, agent, is_ours):
    site["/robots.txt"], site["/"] = f"User-agent: {agent}\nDisallow: /\n", "page"
    assert (fetch(Request(site.url())).response is None) == is_ours


@pytest.mark.parametrize(
    ("stub", "is_followed"),
    [
        ('<meta http-equiv="Refresh" content="0; URL=\'/real\'">', True),
        (Reply("wait", headers={"Refresh": "2;url=/real"}), True),
        ('<noscript><meta http-equiv="refresh" content="0; url=/real"></noscript>', False),
        ('<meta http-equiv="refresh" content="900; url=/real">', False),
        ('<meta http-equiv="refresh" content="5; url=/?again">', False),
        ('<meta http-equiv="refresh" content="0; url=javascript:go()">', False),
    ],
)
def test_a_refresh(site, fetch, stub, is_followed):
    site["/"], site["/real"] = stub, "page"
    assert (fetch(site.url()).response.body == b"page") == is_followed


def test_a_permanent_redirect_to_the_front_page_is_an_incident(cli, home, site, clock):
    site["/lamps"], site["/"] = shop.page(), shop.page(title="Bestsellers")
    cli("add", site.url("/lamps"))
    cli("check")
    site["/lamps"] = redirect("/", 301)
    for status in (1, None):
        clock.sleep(3_600)
        cli("check", status=status)
    assert [(one["state"], one["reason"]) for one in cli.json("incidents")] == [
        ("open", f"the page now redirects to {site.url()}")
    ]


def test_old_ciphers_and_a_missing_issuer_name_their_settings(new_site, fetch, tmp_path):
    authority, context = trustme.CA(key_type=trustme.KeyType.RSA), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA).configure_cert(context)
    authority.cert_pem.write_to_path(bundle := str(tmp_path / "authority.pem"))
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers("AES128-GCM-SHA256")
    (old := new_site(tls=context))["/"] = "page"
    assert "fetch.legacy_tls" in error_of(fetch(old.url(), ca_bundle=bundle))
    assert "fetch.ca_bundle" in error_of(fetch(old.url(), legacy_tls=["127.0.0.1"]))
    assert fetch(old.url(), ca_bundle=bundle, legacy_tls=["127.0.0.1"]).response.body == b"page"


PACKED = gzip.compress(b"page" * 500)


@pytest.mark.parametrize(
    ("length", "body", "is_whole"),
    [(2_000, PACKED, True), (None, PACKED + b"\n", True), (2_000, PACKED[:-12], False), (2_000, b"", False)],
    ids=["the length before packing", "a newline after it", "cut", "cut before its first byte"],
)
def test_gzip_marks_its_own_end(site, fetch, length, body, is_whole):
    stated = b"Content-Length: %d\r\n" % length if length else b""
    site["/"] = raw(OK + stated + b"Content-Encoding: gzip\r\n\r\n" + body)
    fetched = fetch(site.url())
    assert fetched.response.body == b"page" * 500 if is_whole else "cut off" in error_of(fetched)


@pytest.mark.parametrize("option", ["--cookie=sid=${SID}", "--header=Cookie: sid=${SID}"])
def test_a_cookie_that_the_site_renews_is_sent_until_the_user_gives_another(cli, home, site, monkeypatch, option):
    site["/"] = lambda _: redirect("/account", **{"Set-Cookie": f"sid=a{len(site.seen('/'))}"})
    site["/account"] = Reply(shop.page(), headers={"Set-Cookie": "visits=1"})
    cli("add", site.url(), option)
    for typed in ("first", "first", "second"):
        monkeypatch.setenv("SID", typed)
        cli("check")
    sent = [seen.headers["cookie"] for seen in site.requests if seen.path != "/robots.txt"]
    assert sent == ["sid=first", "sid=a1", "sid=a1", "sid=a2", "sid=second", "sid=a3"]
