from datetime import timedelta

import pytest
import requests

from monitor.daemon.main_loop import Daemon
from monitor.demo.shop import REDESIGN_DAY, shop
from monitor.home import SETTINGS_FILE
from monitor.pipeline.push import Push, store_push
from monitor.pipeline.push_watch import watch_pushes
from monitor.web.server import serving
from monitor.web.tokens import PUSH_TOKEN_FILE, push_token_of
from snapshots.tables import scraper_states
from tests.monitor.web.conftest import WRAPPER, configure, stranger, visitor

URL = "https://shop.test/pans?page=2&sort=price"


def pusher(home):
    return {"Authorization": f"Bearer {push_token_of(home)}"}


@pytest.fixture
def push(home):
    client = stranger(home)

    def send(body="<p>a", expected=201, headers=None, **query):
        headers = pusher(home) | {"Content-Type": "text/html"} | (headers or {})
        answer = client.post("/api/v1/captures", query_string={"url": URL} | query, data=body, headers=headers)
        assert answer.status_code == expected, answer.text
        return answer.json

    return send


def unresolved(cli):
    return sorted((one["kind"], one["state"]) for one in cli.json("incidents"))


def test_pushes_take_the_way_of_fetched_captures(push, cli, home, site):
    configure(home, f'[alerts]\nwebhooks = [{{url = "{site.url("/hook")}", secret = "s"}}]\n')
    site["/hook"] = "ok"
    push(shop(REDESIGN_DAY - 1), tag="pans")
    (page,) = cli.json("list")
    assert (page["url"], page["verdict"], page["tags"]) == (URL, "first", ["pans"])
    (home.path / "prices.yaml").write_text(WRAPPER.replace("pages: [shop]", "tags: [pans]"))
    cli("wrapper", "add", home.path / "prices.yaml")
    told = push(shop(REDESIGN_DAY))
    assert told == {"id": 2, "page_id": 1}
    assert unresolved(cli) == [("change", "open"), ("wrapper", "open")]
    assert any(b"span.price" in seen.body for seen in site.seen("/hook"))
    assert cli.json("check", status=1)[0]["broken_fields"]


def test_a_file_that_comes_to_name_a_pushed_page_is_checked_on_it(push, cli, home):
    push(shop(REDESIGN_DAY - 1), tag="pans")
    (file := home.path / "prices.yaml").write_text(WRAPPER.replace("pages: [shop]", "tags: [pots]"))
    cli("wrapper", "add", file)
    file.write_text(WRAPPER.replace("pages: [shop]", "tags: [pans]"))
    push(shop(REDESIGN_DAY))
    assert ("wrapper", "open") in unresolved(cli)


def test_the_bytes_and_their_type_are_kept(push, cli, home):
    body = "<p>café".encode("latin-1")
    push(body, headers={"Content-Type": "text/html; charset=latin-1"}, url="https://me:pw@shop.test/${HOME}")
    assert cli("cat", "1").stdout_bytes == body
    capture = visitor(home).get("/api/v1/captures/1").json
    assert (capture["source"], capture["content_type"]) == ("pushed", "text/html; charset=latin-1")
    page = cli.json("show", cli.json("list")[0]["name"])
    assert (page["url"], page["login"]) == ("https://shop.test/$%7BHOME%7D", None)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_pushed_page_is_never_fetched_or_overdue(new_home, database, cli, site, clock):
    site["/"] = "<p>a"
    with new_home(database) as home:
        store_push(home, Push(site.url(), b"busy", status=503))
        daemon = Daemon(home)
        for _ in range(2):
            daemon.check_due_pages()
            clock.moment += timedelta(hours=20)
        assert unresolved(cli) == [("outage", "open")]
        assert cli.json("check", status=1) == cli.json("check", site.url(), status=1) != []
        assert cli.json("status", status=1)["overdue_pages"] == 0
        assert "--fetched" in cli("add", site.url()).stderr
        assert site.requests == []
        cli("edit", site.url(), "--fetched")
        cli("check")
        assert len(site.seen("/")) == 1


def test_a_fetched_page_takes_pushes_and_stays_fetched(push, cli, site):
    site["/"] = "<p>a"
    cli("add", site.url(), "--cookie", "a=b")
    cli("check")
    push(url=site.url())
    cli("check")
    assert [row["verdict"] for row in cli.json("series", site.url())] == ["first", "unchanged", "unchanged"]


def test_it_goes_stale_when_pushes_stop_and_learns_their_pace(push, cli, home, clock):
    def after(days):
        clock.moment += timedelta(days=days)
        next(job for job in Daemon(home).jobs if "pushes" in job.name).run()
        return unresolved(cli)

    push()
    assert [after(1.5), after(1), after(4.5)] == [[], [("stale", "open")], [("stale", "open")]]
    assert "nothing has been pushed since 2025-03-03" in cli.json("check", status=1)[0]["reason"]
    push()
    assert [after(0), after(8)] == [[], []]
    cli("edit", URL, "--stale-after=3d")
    assert after(0) == [("stale", "open")]


def test_a_page_that_never_gets_a_push_goes_stale_too(cli, clock):
    cli("add", URL, "--pushed")
    clock.moment += timedelta(days=3)
    cli("check")
    assert unresolved(cli) == [("stale", "open")]


def test_a_sample_expires_quietly_and_can_return(push, cli, home, clock):
    push(parent="https://shop.test/")
    clock.moment += timedelta(days=3)
    watch_pushes(home)
    assert cli.json("list") == cli.json("incidents", "--all") == []
    push(parent="https://shop.test/")
    assert len(cli.json("series", cli.json("list")[0]["name"])) == 2


@pytest.mark.parametrize("command", ["pause", "remove"])
def test_a_push_does_not_undo_what_the_user_decided(push, cli, command):
    push()
    cli(command, URL)
    assert "domdrift resume" in push(expected=400)["error"]
    assert len(cli.json("series", URL)) == 1


@pytest.mark.parametrize(
    ("given", "status", "cause"),
    [
        ({"url": ""}, 400, "no URL"),
        ({"url": "ftp://shop.test/"}, 400, "http"),
        ({"parent": "not a url"}, 400, "URL"),
        ({"status": "999"}, 400, "status"),
        ({"sort": "price"}, 400, "percent-encode"),
        ({"tag": "a\0"}, 400, "tag"),
        ({"headers": {"Content-Encoding": "gzip"}}, 415, "decompressed"),
        ({"body": b"a" * 1001}, 413, "fetch.max_body"),
        ({"headers": {"Authorization": "Bearer wrong"}}, 401, PUSH_TOKEN_FILE),
    ],
)
def test_a_bad_push_is_explained_and_leaves_nothing(push, cli, home, given, status, cause):
    configure(home, "max_body = 1000\n")
    assert cause in push(expected=status, **given)["error"]
    assert cli.json("list", "--all") == []


def test_the_push_token_can_do_nothing_else(home):
    client, refused = stranger(home), 0
    assert (home.path / PUSH_TOKEN_FILE).stat().st_mode & 0o777 == 0o600
    assert client.get(f"/sign-in?token={push_token_of(home)}").status_code == 401
    for rule in client.application.url_map.iter_rules():
        if rule.endpoint not in ("api.push_capture", "monitoring.healthz", "sign_in", "static"):
            action = "pause" if "pages" in rule.rule else "resolve"
            path = rule.build(
                dict.fromkeys(rule.arguments, 1) | {"action": action, "form": "csv"}, append_unknown=False
            )[1]
            for method in rule.methods:
                assert client.open(path, method=method, headers=pusher(home)).status_code == 403, path
                refused += 1
    assert refused > 40


def test_only_a_push_may_be_large(home, cli):
    assert "max_body" not in (home.path / SETTINGS_FILE).read_text()
    body = b"<p>" + b"word " * 100_000
    with serving(home, 0) as port:
        api, token = f"http://127.0.0.1:{port}/api/v1", (home.path / "web-token").read_text().strip()
        assert requests.post(f"{api}/captures", body, params={"url": URL}, headers=pusher(home)).status_code == 201
        assert requests.post(f"{api}/pages", body, headers={"Authorization": f"Bearer {token}"}).status_code == 413
    assert cli("cat", URL).stdout_bytes == body


def test_a_running_daemon_does_the_analysis(push, cli, home):
    with home.lock("daemon"):
        push()
        assert cli.json("status", status=None)["unanalysed_captures"] == 1
    Daemon(home).check_due_pages()
    assert cli.json("status")["unanalysed_captures"] == 0


def test_each_push_teaches_once_even_within_one_second(push, cli, home, site):
    def lessons():
        with home.store.read() as db:
            (state,) = scraper_states.of_scraper(db, "prices").values()
        return state.expectation.lists["price"].seen

    push(shop(0), url=site.url())
    (file := home.path / "prices.yaml").write_text(f"urls: ['{site.url()}*']\nfields: {{price: 'span.price::text'}}")
    cli("wrapper", "add", file)
    for day in (10, 20, 30):
        push(shop(day), url=site.url())
    cli("wrapper", "check")
    assert lessons() == 4
