import json
import sqlite3
import zipfile
from contextlib import closing
from hashlib import sha1

import brotli
import msgpack
import pytest

from monitor.config.settings import load_settings
from snapshots.tables import pages
from snapshots.tables.pages import Options
from tests.analysis.feeds import api, feed
from tests.monitor.importers.conftest import shop

JOBS = """
name: Shop
url: https://example.org/shop
tags: [lamps]
headers: {Accept-Language: de}
cookies: {consent: 1}
max_tries: 3
filter:
  - css: {selector: div.product, exclude: a.buy}
  - html2text
  - shellpipe: touch RAN
---
url: https://example.org/shop#again
headers: {Accept-Language: de}
cookies: {consent: 1}
filter: element-by-id:main,strip
---
name: Whole
url: https://example.org/whole
---
name: App
navigate: https://example.org/app#/route
wait_for: main
enabled: no
---
name: Shop
url: https://example.org/post?k=${HOME}
data: {q: a b}
headers: {X-Key: "${HOME}"}
---
command: touch RAN
---
url: [1]
"""
HOOK, OWN_HOOK = "json://127.0.0.1/hunter2", "json://127.0.0.1/hunter3"


def by_name(home):
    with home.store.read() as db:
        return {page.name: page for page in pages.listed(db)}


def database(file):
    rows = [("whole", 1_700_000_000, shop("é"), 0), ("whole", 1_700_000_100, shop("é"), 1), ("shop", 1, b"<p>1", 0)]
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(
            "CREATE TABLE CacheEntry (guid, timestamp, data, tries)"
            if file.name == "cache.db"
            else "CREATE TABLE webchanges (uuid, timestamp, msgpack_data)"
        )
        for path, at, body, tries in rows:
            key = sha1(f"https://example.org/{path}".encode()).hexdigest()
            if file.name == "cache.db":
                db.execute("INSERT INTO CacheEntry VALUES (?, ?, ?, ?)", (key, at, body.decode(), tries))
            else:
                packed = msgpack.packb({"d": body.decode(), "t": tries})
                db.execute("INSERT INTO webchanges VALUES (?, ?, ?)", (key, at, packed))
    return file


@pytest.mark.parametrize(("command", "cache"), [("urlwatch", "cache.db"), ("webchanges", "snapshots.db")])
def test_jobs_and_their_history(cli, home, tmp_path, monkeypatch, bodies, command, cache):
    monkeypatch.chdir(tmp_path)
    (jobs := tmp_path / "jobs.yaml").write_text(JOBS)
    files = jobs, database(tmp_path / cache)
    assert "4 pages, 1 capture" in cli("import", command, *files, "--dry-run").stderr
    assert by_name(home) == {} and not (home.path / "wrappers").exists()
    told = cli("import", command, *files).stderr
    for left in ("max_tries, the filter shellpipe", "never run", "header X-Key", "should be text", "filtered text"):
        assert left in told
    found = by_name(home)
    assert found["Shop"].options == Options(
        headers={"Accept-Language": "de"}, cookies={"consent": "1"}, ignore=["a.buy"]
    )
    assert (found["App"].url[-7:], found["App"].options.wait_for, found["App"].state) == ("#/route", "main", "paused")
    post = found["Shop-2"]
    assert (post.url[-12:], post.options, post.state) == (
        "=$%7BHOME%7D",
        Options(method="POST", body="q=a+b"),
        "paused",
    )
    assert (found["Shop"].tags, bodies("Shop"), bodies("Whole")) == (("lamps",), [], [shop("é")])
    assert [wrapper["pages"] for wrapper in cli.json("wrapper", "list")] == [1, 1]
    assert "Added 0 pages, 0 captures" in cli("import", command, *files).stderr
    assert by_name(home) == found and not (tmp_path / "RAN").exists()


def test_a_database_alone_and_a_configuration(cli, home, tmp_path, bodies):
    cache = database(tmp_path / "cache.db")
    assert "Give the job file" in cli("import", "urlwatch", cache, status=2).stderr
    cli("add", "https://example.org/whole", "--name=whole")
    reporters = {"pushover": {"enabled": True, "user": "u", "app": "a"}, "email": {"enabled": True}}
    (configuration := tmp_path / "urlwatch.yaml").write_text(json.dumps({"report": reporters}))
    assert "The email reporter" in cli("import", "urlwatch", cache, configuration).stderr
    assert bodies("whole") == [shop("é")]
    assert load_settings(home.path / "domdrift.toml").alerts.urls == ("pover://u@a",)


@pytest.mark.parametrize("text", ["", "just words", "url: 'hunter2", "url: !!python/name:os.getcwd"])
def test_a_file_that_holds_no_jobs(cli, tmp_path, text):
    (file := tmp_path / "urls.yaml").write_text(text)
    told = cli("import", "urlwatch", file, status=2).stderr
    assert "urls.yaml" in told and "hunter2" not in told and not (tmp_path / "home").exists()


def backup(file, layout="new"):
    watches = {
        "a": {
            "url": "https://example.org/shop",
            "title": "Shop",
            "tags": ["t"],
            "time_between_check": {"days": 1, "hours": None},
            "include_filters": ["span.price", "xpath1://h1", "json:$..a", "p[["],
            "notification_urls": [OWN_HOOK, "json://127.0.0.1/${HOME}", "nonsense://hunter4"],
        },
        "b": {"url": "source:https://example.org/source", "title": "Source", "time_between_check_use_default": True},
        "c": {"url": "https://example.org/{{ 1 + 1 }}"},
        "d": {"url": "https://example.org/app", "title": "App", "fetch_backend": "html_webdriver", "paused": True},
    }
    application, tag = {"notification_urls": [HOOK]}, {"title": "lamps"}
    settings = {"requests": {"time_between_check": {"hours": 3}}, "application": application}
    if layout == "old":
        application["tags"] = {"t": tag}
        members = {"url-watches.json": {"watching": watches, "settings": settings}}
    else:
        members = {"changedetection.json": {"settings": settings}, "t/tag.json": tag}
        members |= {f"{key}/watch.json": watch for key, watch in watches.items()}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
        archive.writestr("a/1700000000.html.br", brotli.compress(shop(1)))
        archive.writestr("a/1700000001.html.br", brotli.compress(b" " * 26_000_000, quality=1))
        archive.writestr("b/history.txt", "1700000000,/datastore/b/x.txt\n1700000001,lost.txt\n")
        archive.writestr("b/x.txt", shop(2))
    return file


@pytest.mark.parametrize("layout", ["old", "new"])
def test_a_backup(cli, home, tmp_path, bodies, layout):
    file = backup(tmp_path / "backup.zip", layout)
    result = cli("import", "changedetection", file)
    for left in ("URL is a template", "JSON filters", "'p[['", "holds a variable", "Apprise", "max_body", "lost.txt"):
        assert left in result.stderr
    assert "hunter" not in result.output
    found = {name: (p.tags, p.options.schedule, p.options.browser, p.state) for name, p in by_name(home).items()}
    assert found == {
        "App": ((), "3h", True, "paused"),
        "Shop": (("lamps",), "1d", False, "active"),
        "Source": ((), "3h", False, "active"),
    }
    assert (bodies("Shop"), bodies("Source")) == ([shop(1)], [shop(2)])
    assert [wrapper["fields"] for wrapper in cli.json("wrapper", "list")] == [2]
    assert "0 pages, 0 captures and 0 notification URLs" in cli("import", "changedetection", file).stderr


@pytest.mark.parametrize(
    "text",
    [
        "# mine\n",
        "[alerts]\n# mine\n# urls = []\n\n[fetch]\nretries = 1\n",
        "[alerts]\nurls = [\n  'json://127.0.0.1/a',  # mine\n]\nroutes = []\n",
        "[[alerts.routes]]  # mine\ntags = ['a']\nurls = ['json://127.0.0.1/a']\n",
    ],
)
def test_notification_urls_join_the_settings(cli, home, tmp_path, text):
    (file := home.path / "domdrift.toml").write_text(text)
    cli("import", "changedetection", backup(tmp_path / "backup.zip"))
    alerts = load_settings(file).alerts
    assert (alerts.urls[-1], alerts.routes[-1].urls, alerts.routes[-1].pages) == (HOOK, (OWN_HOOK,), ("Shop",))
    assert "# mine" in file.read_text()


def test_a_file_that_is_no_backup(cli, tmp_path):
    (file := tmp_path / "a.zip").write_text("words")
    assert "not a whole zip" in cli("import", "changedetection", file, status=2).stderr
    zipfile.ZipFile(file, "w").close()
    assert "holds no changedetection.json" in cli("import", "changedetection", file, status=2).stderr


def test_every_setting_of_changedetection_is_carried_over_or_listed(cli, home, tmp_path):
    proxies = [{"proxy_name": "office", "proxy_url": "http://proxy.test:3128"}]
    requests = {"extra_proxies": proxies, "default_ua": {"html_requests": "Own/1"}, "jitter_seconds": 5, "timeout": 45}
    members = {
        "changedetection.json": {"settings": {"requests": requests, "application": {"all_paused": True, "novel": 1}}},
        "a/watch.json": {"url": "https://example.org/teas", "title": "a", "sort_text_alphabetically": True},
        "b/watch.json": {"url": "https://example.org/b", "title": "b", "proxy": "no-proxy", "last_checked": 7},
        "t/tag.json": {"title": "API", "url_match_pattern": "*/teas", "include_filters": ["json:$.items[*].price"]},
    }
    with zipfile.ZipFile(file := tmp_path / "backup.zip", "w") as archive:
        for name, value in members.items():
            archive.writestr(name, json.dumps(value))
        archive.writestr("a/headers.txt", "# ours\nX-Key: abc\n")
        archive.writestr("headers-api.txt", "Accept: application/json\n")
    left = [line for line in cli("import", "changedetection", file).stderr.splitlines() if "Not carried" in line]
    assert [line.split()[-1] for line in left] == ["sort_text_alphabetically.", "novel.", "jitter_seconds."]
    a, b = by_name(home).values()
    assert (a.state, a.tags, a.options.proxy, b.options.proxy) == ("paused", ("API",), "http://proxy.test:3128", None)
    assert a.options.headers == {"User-Agent": "Own/1", "X-Key": "abc", "Accept": "application/json"}
    assert "jmespath:items[].price" in next((home.path / "wrappers").iterdir()).read_text()


def test_jobs_on_json_and_xml_keep_their_filters(cli, home, site, tmp_path):
    site["/api"], site["/feed"] = api(), feed()
    xpath = "{path: '//a:entry/a:title', method: xml, namespaces: {a: 'urn:atom'}}"
    jobs = f"url: {site.url('/api')}\nfilter: [jq: '.items[] | .name']\n---\n"
    jobs += f"url: {site.url('/feed')}\nfilter: [xpath: {xpath}]"
    (file := tmp_path / "urls.yaml").write_text(jobs)
    assert "filter" not in cli("import", "urlwatch", file).stderr
    assert [row["verdict"] for row in cli.json("check")] == ["first", "first"]
    assert [row["values"][0] for row in cli.json("wrapper", "check")] == ["Assam tea 0"] * 2
