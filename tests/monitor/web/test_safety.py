import pytest

from monitor.web.tokens import TOKEN_FILE, token_of
from snapshots.tables import pages
from snapshots.tables.pages import Options
from tests.monitor.web.conftest import bearer, configure, stranger, visitor
from tests.snapshots.records import add_capture, add_page


def stored(home):
    with home.store.read() as db:
        return pages.listed(db)


def test_every_write_needs_the_token_or_a_form_of_ours(home, browser):
    anyone, basic = stranger(home), ("", token_of(home))
    rules = [rule for rule in anyone.application.url_map.iter_rules() if rule.endpoint != "sign_in"]
    tried = set()
    for rule in rules:
        action = "pause" if "pages" in rule.rule else "resolve"
        for method in rule.methods - {"GET", "HEAD", "OPTIONS"}:
            path = rule.build(dict.fromkeys(rule.arguments, 1) | {"action": action}, append_unknown=False)[1]
            assert anyone.open(path, method=method, data={"csrf": ""}).status_code == 401
            assert anyone.open(path, method=method, auth=basic).status_code == 401
            assert anyone.open(path, method=method, headers={"Authorization": "Bearer wrong"}).status_code == 401
            assert browser.open(path, method=method, data={"csrf": "wröng"}).status_code == 403
            tried.add(f"{method} {path}")
    assert {"POST /pages/new", "POST /incidents/1/resolve", "POST /api/v1/pages", "PATCH /api/v1/pages/1"} <= tried


def test_on_loopback_only_what_names_no_page_can_be_read_without_the_token(home):
    with home.store.write() as db:
        add_capture(db, add_page(db, "Payroll"), 0, b"<p>Payroll")
    client = stranger(home)
    statuses = {}
    for rule in client.application.url_map.iter_rules():
        if "GET" in rule.methods:
            values = dict.fromkeys(rule.arguments, "1") | {"filename": "style.css", "form": "csv"}
            path = rule.build(values, append_unknown=False)[1]
            with client.get(path) as answer:
                assert "Payroll" not in answer.text
                statuses[path] = answer.status_code
    assert statuses["/captures/1/body"] == statuses["/api/v1/pages"] == statuses["/feed.atom"] == 401
    open_paths = {path: status for path, status in statuses.items() if status != 401}
    assert open_paths == dict.fromkeys(["/healthz", "/metrics", "/sign-in", "/static/style.css"], 200)
    assert "Payroll" in client.get("/captures/1/body", headers=bearer(home)).text


def test_the_sign_in_link_leads_once_to_the_screen_that_was_wanted(home):
    client = stranger(home)
    link = f"/sign-in?token={token_of(home)}"
    assert client.get("/incidents/7?home=abc", headers={"Accept": "text/html,*/*"}).status_code == 401
    client.get("/favicon.ico", headers={"Accept": "text/html,*/*"})
    client.get("/api/v1/pages", headers={"Accept": "*/*"})
    assert client.get("/incidents").status_code == 401
    assert client.get(link).location == "/incidents/7?home=abc"
    assert client.get(link).location == "/"


@pytest.mark.parametrize(
    ("settings", "headers"),
    [('host = "0.0.0.0"', {}), ('url = "https://watch.test"', {}), ("", {"X-Forwarded-For": "127.0.0.9"})],
)
def test_beyond_loopback_the_metrics_need_the_token_too(home, settings, headers):
    configure(home, f"[web]\n{settings}\n")
    client = stranger(home)
    for path in ("/", "/metrics", "/feed.atom", "/api/v1/pages"):
        assert client.get(path, headers=headers).status_code == 401
        assert client.get(path, headers=headers | bearer(home)).status_code == 200
    assert client.get("/feed.atom", headers=headers, auth=("", token_of(home))).status_code == 200
    assert client.get("/healthz", headers=headers).status_code == 200


def test_other_hosts_and_sites_are_refused(home):
    client = visitor(home)
    hosts = {"localhost:1": 200, "127.0.0.1": 200, "[::1]:80": 200, "other.test": 400, "127.0.0.1.test": 400}
    hosts |= {"[": 400, "a b": 400}
    assert {host: client.get("/", environ_overrides={"HTTP_HOST": host}).status_code for host in hosts} == hosts
    for use, status in (("image", 403), ("document", 200)):
        assert client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}).status_code == status


def test_signing_in(home, monkeypatch):
    client, token = stranger(home), token_of(home)
    assert (home.path / TOKEN_FILE).stat().st_mode & 0o777 == 0o600
    assert client.get("/sign-in?token=wrong").status_code == 401
    for onward, place in {"/incidents": "/incidents", "//other.test": "/", "/\\other.test": "/", "/\t/x": "/"}.items():
        assert client.post("/sign-in", data={"token": token, "next": onward}).location == place
    monkeypatch.setenv("TOKEN", "a token from the environment")
    configure(home, '[web]\ntoken = "${TOKEN}"\n')
    assert token_of(home) == "a token from the environment"


@pytest.mark.parametrize("passed", ["/watch", ""])
def test_under_a_prefix(home, passed):
    configure(home, '[web]\nurl = "https://tools.test/watch/"\n')
    client = stranger(home)
    answer = client.get(f"https://tools.test{passed}/sign-in?token={token_of(home)}")
    assert answer.location == "/watch/" and "Secure; HttpOnly; Path=/watch" in answer.headers["Set-Cookie"]
    text = client.get(f"https://tools.test{passed}/incidents", headers=bearer(home)).text
    assert text.count('href="/') == text.count('href="/watch/') > 5


def test_captured_markup_is_only_ever_text(home):
    markup = "<script>alert(1)</script>"
    with home.store.write() as db:
        page = add_page(db, markup, tags=(markup,))
        add_capture(db, page, 0, b"<p>a")
        add_capture(db, page, 1, f'<p class="`{markup}`">a</p>{markup}<xmp>{markup}</xmp>'.encode())
    client = visitor(home)
    for path in ("/", "/pages/1", "/pages/1/change", "/captures/2?selector=xmp", "/search?q=alert"):
        answer = client.get(path)
        assert answer.status_code == 200 and markup not in answer.text
        assert "&lt;script&gt;alert(1)" in answer.text, path
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
    assert "&lt;script&gt;<mark>alert</mark>" in client.get("/search?q=alert").text
    body = client.get("/captures/2/body")
    assert body.mimetype == "application/octet-stream" and body.headers["Content-Disposition"].startswith("attachment")


@pytest.mark.parametrize(
    "given",
    [
        {"url": "https://page.test/${HOME}"},
        {"url": "https://me:%24%7BHOME%7D@page.test/"},
        {"url": "http://127.0.0.1/"},
        {"url": "file:///notes.html"},
        {"url": None},
        {"proxy": "http://page.test:1"},
        {"login_state": "state.json"},
        {"headers": {"X-Key": "k"}},
        {"reach": "any"},
    ],
)
def test_what_the_web_may_not_set(home, given):
    with home.store.write() as db:
        add_page(db)
    client, before = visitor(home), stored(home)
    added = client.post("/api/v1/pages", json={"url": "https://page.test/new"} | given, headers=bearer(home))
    assert added.status_code == client.patch("/api/v1/pages/1", json=given, headers=bearer(home)).status_code == 400
    assert stored(home) == before


@pytest.mark.parametrize(
    "options",
    [
        {"login": "me:pw"},
        {"headers": {"X-Key": "k"}},
        {"cookies": {"a": "b"}},
        {"body": "${KEY}"},
        {"login_state": "s"},
    ],
)
def test_secrets_do_not_follow_a_page_to_another_url(home, options):
    with home.store.write() as db:
        add_page(db, options=Options(**options))
    answer = visitor(home).patch("/api/v1/pages/1", json={"url": "https://page.test/other"}, headers=bearer(home))
    assert answer.status_code == 400 and "domdrift edit" in answer.json["error"]


def test_pages_from_the_web_are_fetched_from_public_addresses_only(cli, home, site):
    configure(home, "allow_private = true\n")
    cli("add", site.url("/old"), site.url("/removed"))
    cli("remove", site.url("/removed"))
    client = visitor(home)
    client.patch("/api/v1/pages/1", json={"url": site.url("/edited")}, headers=bearer(home))
    for path in ("/removed", "/added"):
        client.post("/api/v1/pages", json={"url": site.url(path)}, headers=bearer(home))
    configure(home, "")
    for number in (1, 2, 3):
        assert (
            "not a public address" in client.post(f"/api/v1/pages/{number}/check", headers=bearer(home)).json["reason"]
        )
    assert site.requests == []
