import gzip

import pytest

from monitor.fetch.addresses import AddressPolicy
from monitor.lists.sources import address_policy_of
from tests.servers.web import Reply


def sitemap(*urls, outer="urlset", inner="url"):
    return f"<{outer}>{''.join(f'<{inner}><loc>{url}</loc></{inner}>' for url in urls)}</{outer}>"


def index(*urls):
    return sitemap(*urls, outer="sitemapindex", inner="sitemap")


@pytest.fixture
def as_if_public(monkeypatch):
    """Lists on loopback are taken to have come from a public address."""
    monkeypatch.setattr("monitor.lists.sources.address_policy_of", lambda _: AddressPolicy.PUBLIC)


def by_name(site, path):
    """A spelling of loopback that is known only once it is resolved."""
    return site.url(path).replace("127.0.0.1", "127.1")


def test_an_index_is_followed_once_and_a_missing_part_stops_a_sync(cli, home, site):
    site["/index"] = index(site.url("/a.gz"), site.url("/b"), site.url("/index"))
    site["/a.gz"] = gzip.compress(sitemap("https://a.example/", "ftp://a.example/").encode())
    site["/b"] = [sitemap("https://b.example/"), Reply("", 404)]
    assert "ftp://" in cli("sync", site.url("/index")).stderr
    assert "answered 404" in cli("sync", site.url("/index"), status=2).stderr
    assert [page["state"] for page in cli.json("list")] == ["active", "active"]


def test_a_list_reaches_as_far_as_a_redirect():
    assert [address_policy_of(known) for known in ([], ["93.184.216.34"], ["10.0.0.1"])] == [
        AddressPolicy.PUBLIC,
        AddressPolicy.PUBLIC,
        AddressPolicy.NOT_LINK_LOCAL,
    ]


def test_a_public_index_cannot_lead_to_loopback(cli, home, site, as_if_public):
    site["/index"] = index(site.url("/inner"), by_name(site, "/inner"))
    assert cli("add", "--from", site.url("/index"), status=2).stderr.count("not a public address") == 2
    assert site.seen("/inner") == []


def test_nor_can_its_pages_later_until_the_operator_types_one(cli, home, site, as_if_public):
    site["/list"], site["/inner"] = sitemap(url := by_name(site, "/inner")), "<p>a"
    cli("add", "--from", site.url("/list"))
    assert "not a public address" in cli.json("check", status=1)[0]["reason"]
    assert [request.path for request in site.requests] == ["/list"]
    cli("add", url)
    assert cli.json("check")[0]["verdict"] == "first"


@pytest.mark.parametrize(
    "row",
    [
        "url: 'a.example/${HOME}'",
        "url: 'https://me:pw@a.example'",
        "url: a.example, headers: {A: b}",
        "url: a.example, cookies: a=b",
        "url: a.example, proxy: 'http://b.example'",
        "url: a.example, login_state: a.json",
        "url: a.example, robots: false",
    ],
)
def test_a_remote_list_cannot_shape_the_request(cli, home, site, row):
    site["/list"] = f"- {{{row}}}"
    assert "A remote list" in cli("add", "--from", site.url("/list"), status=2).stderr
    assert cli.json("list") == []


def test_a_remote_list_cannot_steer_the_operators_secrets(cli, home, site):
    site["/list"] = ["url,name\na.example,a", "url,name\nb.example,a"]
    cli("sync", site.url("/list"))
    cli("edit", "a", "--header=X-Key: ${KEY}")
    assert "is taken" in cli("sync", site.url("/list"), status=2).stderr
    assert "another site" in cli("add", "--from", site.url("/list"), "--header=X-Key: ${KEY}", status=2).stderr


def test_the_lists_own_secret_is_sent_and_not_shown(cli, home, site, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    assert "hunter2" not in cli("sync", site.url("/list?key=${KEY}"), status=2).output
    assert site.seen("/list?key=hunter2")
