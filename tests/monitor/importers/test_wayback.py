"""The real client, against a loopback server that answers as the CDX and Memento documents say."""

import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.monitor.importers.conftest import shop
from tests.servers.web import Reply, Site

URL = "https://example.org/shop"
MEMENTO = {"Memento-Datetime": "Wed, 01 Jan 2025 00:00:00 GMT"}


class Archive(Site):
    def __init__(self):
        super().__init__()
        self.rows = []

    def keep(self, stamp, answer=None, status=200, url=URL):
        self.rows.append((url, stamp, status))
        self[f"/web/{stamp}id_/{url}"] = answer or Reply(shop(stamp), status if status != "-" else 200, MEMENTO)

    def reply_to(self, handler):
        if urlsplit(handler.path).path != "/cdx/search/cdx":
            return super().reply_to(handler)
        query = dict(parse_qsl(urlsplit(handler.path).query))
        if "withheld" in query["url"]:
            return Reply("AdministrativeAccessControlException: Blocked Site Error", 403)
        lines = [
            f"key {stamp} {url} text/html {status} DIGEST 100"
            for url, stamp, status in sorted(self.rows, key=lambda row: row[1])
            if url == query["url"] and query["from"] <= stamp <= query["to"]
            if re.fullmatch(query["filter"].removeprefix("statuscode:"), str(status))
        ]
        end = int(query.get("resumeKey", 0)) + 2
        return Reply("\n".join(lines[end - 2 : end] + (["", str(end)] if lines[end:] else [])))

    @property
    def downloads(self):
        return [request.path[5:13] for request in self.requests if request.path.startswith("/web/")]


@pytest.fixture
def archive(cli, home):
    server = Archive()
    server.run = lambda *words, status=0: (
        cli("import", "wayback", "--since=2025-01-01", "--server", server.origin, *words, status=status).stderr
    )
    cli("add", URL, "--name=shop", "--tag=shops")
    yield server
    server.close()


def test_one_capture_for_each_week_and_then_each_day(archive, bodies, clock):
    stamps = ["20241231000000", "20250101010000", "20250101150000", "20250105000000", "20250106000000"]
    for stamp in stamps:
        archive.keep(stamp, status="-" if stamp == stamps[3] else 200)
    archive.keep("20250102000000", status=503)
    began = clock.now()
    archive.run("--every=week")
    assert bodies("shop") == [shop(stamps[1]), shop(stamps[4])]
    assert (clock.now() - began).total_seconds() >= 2.5
    assert "1 new capture of 1 page." in archive.run("--tag=shops")
    assert archive.downloads == ["20250101", "20250106", "20250105"]


def test_redirects_stay_in_the_archive_and_a_bad_copy_is_passed_over(archive, bodies, new_site):
    elsewhere = new_site()
    archive.keep("20250101000000", Reply("", 500))
    archive.keep("20250101120000")
    archive.keep("20250102000000", Reply("", 301, MEMENTO | {"Location": f"/web/20250102000001id_/{URL}/"}), 301)
    archive.keep("20250102000001", url=URL + "/")
    archive.keep("20250103000000", Reply("", 302, MEMENTO | {"Location": elsewhere.url()}), 302)
    told = archive.run("shop", "example.org/withheld", "example.org/never")
    assert bodies("shop") == [shop("20250101120000"), shop("20250102000001")]
    assert "could not play" in told and "withholds" in told and "no copy" in told
    assert elsewhere.requests == []


def test_a_rate_limit_is_waited_out_or_stops_the_run_and_it_resumes(archive, bodies, clock):
    busy, good = Reply("", 429, {"Retry-After": "30"}), Reply(shop(1), 200, MEMENTO)
    archive.keep("20250101000000", [busy, good])
    archive.keep("20250102000000", [busy, busy, busy, good])
    began = clock.now()
    assert "run the command again" in archive.run(URL, status=3)
    assert (len(bodies("shop")), (clock.now() - began).total_seconds() >= 90) == (1, True)
    assert "1 new capture" in archive.run(URL)


@pytest.mark.parametrize(
    "entry",
    [
        {"url": "https://example.org/mine?api_key=made-up"},
        {"headers": {"Authorization": "Bearer made-up"}},
        {"cookies": {"session": "made-up"}},
        {"pushed": True},
    ],
)
def test_a_private_page_is_asked_for_only_when_it_is_named(cli, archive, entry):
    def asked_urls():
        return {dict(parse_qsl(urlsplit(request.path).query))["url"] for request in archive.requests}

    entry = {"url": "https://example.org/mine", "name": "mine", "tags": ["shops"]} | entry
    cli("add", "--from=-", stdin=json.dumps([entry]))
    cli("edit", "shop", "--header=Accept-Language: de")
    assert "Name the page" in archive.run()
    assert "Name the page" in archive.run("--tag=shops")
    assert asked_urls() == {URL}
    archive.run("mine")
    assert asked_urls() == {URL, entry["url"]}


def test_a_page_with_a_login_is_never_asked_for_and_bad_dates_are_refused(cli, archive):
    cli("add", "https://me:pass@example.org/mine", "--name=mine")
    assert "needs a login" in archive.run("mine")
    assert "earlier date" in archive.run("--until=2024-01-01", status=2)
    assert archive.requests == []
