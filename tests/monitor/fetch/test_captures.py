from dataclasses import replace

import pytest
from sqlalchemy import update

from analysis.base.errors import InputError
from monitor.fetch.http_messages import Request
from monitor.pipeline.capture import fetch_capture
from snapshots.db import schema
from snapshots.tables import captures, pages
from snapshots.tables.pages import Options, Page
from tests.monitor.fetch.replies import raw, redirect
from tests.monitor.pipeline.lone_captures import capture_page
from tests.servers.web import Reply

VALIDATORS = {"ETag": '"one"', "Last-Modified": "Sat, 01 Mar 2025 00:00:00 GMT"}
TAGGED = Reply("<p>page", headers=VALIDATORS)
NOT_MODIFIED = Reply(status=304, headers={"Content-Type": None, "Content-Length": None})


@pytest.fixture
def add(home, site):
    def run(path="/", **options):
        page = Page("page", site.url(path), "site", options=Options(robots=False, **options))
        with home.store.write() as db:
            return replace(page, id=pages.add(db, page, home.clock.now()))

    return run


@pytest.fixture
def capture(home, new_fetcher):
    """Checks the page, and gives the stored capture with its body."""

    def run(page, **settings):
        capture_id = capture_page(home, new_fetcher(**settings), page).id
        with home.store.read() as db:
            stored = captures.with_id(db, capture_id)
            return stored, captures.page_input(db, stored).body

    return run


def conditions(site):
    return [seen.headers.get("if-none-match") for seen in site.requests]


def test_a_check_is_stored_with_its_attempts_and_the_next_is_planned(home, site, add, capture):
    site["/"] = [raw(b""), Reply(status=503), Reply(b"%PDF\0\xff", headers={"Content-Type": "application/pdf\0"})]
    stored, body = capture(add(), retries=2)
    assert (body, stored.status, stored.content_type, stored.error) == (b"%PDF\0\xff", 200, "application/pdf", None)
    assert [(each.status, bool(each.error)) for each in stored.attempts] == [(None, True), (503, False), (200, False)]
    with home.store.read() as db:
        assert pages.with_id(db, stored.page_id).due_at > home.clock.now()


def test_a_304_refers_to_the_held_body_even_after_a_failure(site, add, capture):
    site["/"], page = [TAGGED, NOT_MODIFIED, raw(b""), NOT_MODIFIED], add()
    stored, body = [capture(page) for _ in range(4)][-1]
    assert (stored.status, stored.content_type, stored.error, body) == (304, "text/html", None, b"<p>page")
    assert conditions(site) == [None] + ['"one"'] * 3
    assert site.requests[-1].headers["if-modified-since"] == VALIDATORS["Last-Modified"]


def test_validators_go_only_to_the_url_that_gave_them(site, add, capture):
    site["/"], site["/a"], site["/b"] = [redirect("/a"), redirect("/a"), redirect("/b")], TAGGED, NOT_MODIFIED
    page = add()
    stored, body = [capture(page) for _ in range(3)][-1]
    assert conditions(site) == [None, None, None, '"one"', None, None]
    assert body is None
    assert "not asked for" in stored.error


@pytest.mark.parametrize("earlier", [[], ["<p>no validators"], [Reply("<p>", headers={"ETag": "x" * 999})]])
def test_a_304_that_was_not_asked_for_is_an_error(site, add, capture, earlier):
    site["/"], page = [*earlier, NOT_MODIFIED], add()
    stored, body = [capture(page) for _ in range(len(earlier) + 1)][-1]
    assert body is None
    assert "not asked for" in stored.error


@pytest.mark.parametrize("cause", ["edited", "damaged", "post", "error page"])
def test_when_the_request_is_unconditional(home, site, add, capture, cause):
    site["/"] = replace(TAGGED, status=404 if cause == "error page" else 200)
    page = add(method="POST" if cause == "post" else "GET")
    capture(page)
    if cause == "edited":
        page = replace(page, options=replace(page.options, cookies={"locale": "fr"}))
        with home.store.write() as db:
            pages.save(db, page)
    if cause == "damaged":
        with home.store.write() as db:
            db.execute(update(schema.bodies).values(frame=b"lost"))
    assert capture(page)[1] == b"<p>page"
    assert conditions(site) == [None, None]


@pytest.mark.parametrize(
    ("secret", "in_url"),
    [("hunter2", "hunter2"), ("hunter2 a+b/é=", "hunter2%20a+b/%C3%A9="), ("hunter2|=", "hunter2%7C=")],
)
def test_secrets_are_sent_but_never_stored(site, add, capture, monkeypatch, secret, in_url):
    monkeypatch.setenv("KEY", secret)
    echoes = {"Set-Cookie": "session=hunter2", "Link": f"</?key={in_url}>", "X-Long": "x" * 391 + in_url * 2}
    site[f"/?key={in_url}"] = [raw(b""), Reply("<p>page", headers=VALIDATORS | echoes), NOT_MODIFIED]
    page = add("/?key=${KEY}", headers={"X-Key": "${KEY}"}, cookies={"key": "${KEY}"})
    stored = [capture(page, retries=1)[0] for _ in range(2)]
    assert "hunter" not in repr(stored)
    assert {attempt.url for each in stored for attempt in each.attempts} == {page.url}
    sent = site.requests[-1].headers
    assert [sent[name].encode("latin-1").decode() for name in ("x-key", "cookie")] == [secret, f"key={secret}"]
    assert conditions(site) == [None, None, '"one"']


def test_a_secret_is_kept_out_of_an_error(site, add, capture, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    site["/?key=hunter2"] = redirect("http://hunter2.test/")
    assert "host name ${KEY}.test" in capture(add("/?key=${KEY}"))[0].error


@pytest.mark.parametrize("option", ["headers", "cookies"])
def test_an_unusable_secret_is_neither_sent_nor_quoted(home, site, add, new_fetcher, monkeypatch, option):
    monkeypatch.setenv("KEY", "hunter2\r\nX: y")
    with pytest.raises(InputError, match="has a line break") as failure:
        fetch_capture(home, new_fetcher(), add(**{option: {"key": "${KEY}"}}), None)
    assert "hunter2" not in str(failure.value)
    assert not site.requests


def test_a_secret_is_sent_as_its_bytes(site, add, fetch, monkeypatch):
    monkeypatch.setenv("KEY", "caf\udce9")
    fetch(Request.for_page(add(method="POST", body="${KEY}", login="user:${KEY}", headers={"X-Key": "${KEY}"})))
    assert (site.requests[0].body, site.requests[0].headers["x-key"]) == (b"caf\xe9", "caf\xe9")


@pytest.mark.parametrize(("headers", "sent"), [({}, "Basic dXNlcjp3QHJk"), ({"authorization": "Bearer t"}, "Bearer t")])
def test_a_login_gives_way_to_a_typed_header(site, add, capture, headers, sent):
    capture(add(login="user:w%40rd", headers=headers))
    assert site.requests[0].headers["authorization"] == sent


def test_a_page_purged_during_its_fetch_leaves_nothing(home, site, add, new_fetcher):
    page = add()

    def purge(_):
        with home.store.write() as db:
            pages.purge(db, page.id)
        return "page"

    site["/"] = purge
    assert capture_page(home, new_fetcher(), page) is None
