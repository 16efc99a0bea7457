"""A made-up secret goes into each place that can hold one, and every output is searched for it."""

import base64
import json
import logging
import re
import subprocess
from datetime import timedelta
from io import BytesIO
from urllib.parse import quote

import pytest
from pypdf import PdfReader

from monitor.base.logs import start_logging
from monitor.daemon.main_loop import Daemon
from tests.monitor.alerts.conftest import Receiver
from tests.monitor.web.conftest import bearer, configure, visitor
from tests.servers.mail import MailServer
from tests.servers.web import Reply

pytestmark = pytest.mark.slow

# Every secret has this in it, early enough to be left in a text that was cut short.
MARK = "s3cr3t"
FORMATS = ("table", "csv", "json")
VARIABLES = {name: f"{MARK}/{name.lower()}-variable+1" for name in ("IN_PATH", "IN_HEADER", "IN_BODY")}
PLAIN_VARIABLES = {name: f"{MARK}-{name.lower()}" for name in ("IN_CHANNEL", "IN_SIGNATURE")}

READER = f"""import parsel

def read(html, url):
    page = parsel.Selector(html)
    unmarked = "{MARK}-beside-the-patch"
    price, api_key = page.css("span.price::text").get(), dict(api_key="{MARK}-on-the-patched-line")
    return {{"name": page.css("h1::text").get(), "price": price}}
"""
FAILING_READER = f"""def read(html, url):
    if "cost" in html:
        raise ValueError(f"odd answer to {{dict({{'X-Api-Key': '{MARK}-in-an-error'}})}}")
    return {{"length": len(html)}}
"""


def leaks(outputs):
    """Return a line for each output that shows a secret."""
    places = {name: re.search(f".{{0,70}}{MARK}.{{0,30}}", text) for name, text in outputs.items()}
    return "\n".join(f"{name}: {place[0]}" for name, place in places.items() if place)


def shop(price="price", note="Every lamp is packed by hand."):
    return (
        '<html><head><title>Lamps</title></head><body><nav><a href="/">Home</a><a href="/about">About us</a></nav>'
        f'<main><h1>Desk lamp</h1><p class="note">{note}</p><span class="{price}">£4.50</span></main></body></html>'
    )


class EchoingSite:
    """Repeats the credentials of a request, without their names, in whatever it answers."""

    def __init__(self, site):
        self.site = site
        self.state = "well"
        site.reply_to = self._answer

    def _answer(self, handler):
        if handler.path.endswith("/robots.txt"):
            return Reply(status=404)
        login = base64.b64decode(handler.headers.get("Authorization", " ").split(" ")[1]).decode()
        request = f"{handler.path} {handler.headers} {handler.sent.decode()} {login}"
        said = " ".join(re.findall(rf"{MARK}(?:/in_)?[\w%+-]+", request))
        if "/sign-in/" in handler.path:
            return Reply(f"<html><head><title>Access denied: {handler.path}</title></head><body>No.</body></html>")
        if self.state == "moved":
            return Reply(status=302, headers={"Location": f"/sign-in/{quote(said)}?oauth_token={MARK}-new"})
        if self.state == "walled":
            return Reply(f"<html><head><title>Access denied: {said}</title></head><body>No.</body></html>")
        if self.state == "redesigned":
            rows = "".join(f"<tr><td>Lamp {number}</td><td><b>{said}</b></td></tr>" for number in range(30))
            return Reply(f'<html><body><table>{rows}</table><div id="hello">Hello, {said}</div></body></html>')
        return Reply(shop(note=f"Hello, {said}"))


class Outputs(dict):
    """Everything that a person or a service was given, by where it came from."""

    def __init__(self, cli, home, folder):
        self.cli, self.home, self.folder = cli, home, folder

    def keep(self, name, text):
        self[name] = self.get(name, "") + text

    def run(self, *arguments, formats=()):
        for options in [("--format", form) for form in formats] or [()]:
            result = self.cli(*arguments, *options, status=None)
            assert result.exit_code in (0, 1), result.output
            self.keep(" ".join(map(str, (*arguments, *options))), result.output)

    def read_commands(self):
        for command in ("list", "series", "status", "incidents --all", "wrapper list", "wrapper check"):
            self.run(*command.split(), formats=FORMATS)
        for page in self.cli.json("list"):
            self.run("show", page["name"], formats=FORMATS)
        for incident in self.cli.json("incidents", "--all"):
            self.run("incidents", incident["id"], formats=FORMATS)
        self.run("export", "pages", formats=("csv", "json", "yaml"))

    def read_report(self):
        self.run("report", "--out", self.folder / "report")
        sheets = PdfReader(BytesIO((self.folder / "report/report.pdf").read_bytes())).pages
        self.keep("the PDF", "\n".join(sheet.extract_text() for sheet in sheets))
        self.keep("pages.csv", (self.folder / "report/pages.csv").read_text())
        self.keep("the report's files", " ".join(file.name for file in (self.folder / "report").iterdir()))

    def read_web(self, **ids):
        """Ask every route that can be read, so that a new one is searched too."""
        client = visitor(self.home)
        client.get(f"/sign-in?token={bearer(self.home)['Authorization'].split()[1]}")
        ids["incident_id"] = [incident["id"] for incident in self.cli.json("incidents", "--all")]
        ids["page_id"] = [page["id"] for page in client.get("/api/v1/pages").json["pages"]]
        for rule in client.application.url_map.iter_rules():
            # A capture's download is its exact bytes, as with `cat`.
            if "GET" not in rule.methods or not rule.arguments <= ids.keys() or rule.rule.endswith("/body"):
                continue
            paths = [rule.rule]
            for name in rule.arguments:
                paths = [re.sub(f"<[^<]*{name}>", str(value), path) for path in paths for value in ids[name]]
            for path in paths:
                query = {"q": "Hello"} if path.endswith("/search") else {"selector": "p, td"}
                answer = client.get(path, query_string=query)
                assert answer.status_code < 500 or path == "/healthz", path
                self.keep(path, answer.text)


@pytest.fixture
def outputs(cli, home, tmp_path):
    return Outputs(cli, home, tmp_path)


@pytest.fixture
def alerts(home, new_site, monkeypatch):
    """Sets a chat, a mailbox and a webhook, and gives a function that returns what each was sent."""
    for name, value in (VARIABLES | PLAIN_VARIABLES).items():
        monkeypatch.setenv(name, value)
    receiver, mail = Receiver(new_site()), MailServer()
    mail.start()
    chat = receiver.url(f"/{MARK}-in_channel").replace(f"{MARK}-in_channel", "${IN_CHANNEL}")
    hook = f'{{url = "{receiver.url(f"/{MARK}-hook", "http")}", secret = "${{IN_SIGNATURE}}"}}'
    configure(
        home, f'[alerts]\nconfirm_after = 0\ngroup_wait = 0\nurls = ["{chat}", "{mail.url}"]\nwebhooks = [{hook}]'
    )
    monkeypatch.setattr("monitor.alerts.sender.Sender._draw", lambda *_: None)  # The PDF has the same sheet.

    def sent():
        channels = {
            "chat": [message for path, message in receiver.taken if path.endswith("channel")],
            "webhook": [message for path, message in receiver.taken if path.endswith("hook")],
            "mail": [[message["subject"], message.get_body().get_content()] for message in mail.messages],
        }
        assert all(channels.values())
        return {name: json.dumps(messages) for name, messages in channels.items()}

    yield sent
    mail.close()


@pytest.fixture
def log(capsys):
    """Gives a function that runs some work, and returns what it logged."""
    logger = logging.getLogger("monitor")
    handlers, level = logger.handlers, logger.level

    def logged(form, work):
        start_logging(logging.INFO, form)
        work()
        logger.handlers = handlers
        return capsys.readouterr().err

    yield logged
    logger.setLevel(level)


def add_pages(cli, site, proxy):
    typed = ["--header", f"X-Api-Key: {MARK}-header", "--cookie", f"visitor={MARK}-cookie"]
    typed += ["--body", f"user=ann&password={MARK}-field"]
    url = site.url(f"/typed?appid={MARK}-parameter&page=2").replace("//", f"//ann:{MARK}-login@")
    cli("add", url, "--name", "typed", *typed)
    variables = ["--header", "X-Shop: ${IN_HEADER}", "--body", f"id=${{IN_BODY}}&client_secret={MARK}-beside"]
    cli("add", site.url("/variables/${IN_PATH}"), "--name", "variables", *variables)
    named = site.url(f"/named?api_key={MARK}-name")
    cli("add", named, "--name", named, "--proxy", proxy.origin.replace("//", f"//ann:{MARK}-proxy@"))


def test_no_output_holds_a_pages_secret(cli, home, clock, site, outputs, alerts, log, tmp_path):
    echo = EchoingSite(site)
    add_pages(cli, site, proxy=site)
    wrapper = tmp_path / "notes.yaml"
    wrapper.write_text('version: 1\npages: [typed, variables]\nfields:\n  note: "p.note::text"\n')
    outputs.run("check", formats=FORMATS)
    outputs.run("wrapper", "add", wrapper)
    outputs.run("extract", "notes", formats=FORMATS)
    outputs.run("search", "Hello", formats=FORMATS)
    daemon = Daemon(home)
    for echo.state, form in (("redesigned", "plain"), ("walled", "json"), ("moved", "plain")):
        clock.moment += timedelta(days=1)
        outputs.keep(f"the {form} log", log(form, lambda: (daemon.check_due_pages(), daemon.deliver_alerts())))
        outputs.run("check")
        outputs.run("wrapper", "check")
    captures = [row["capture_id"] for name in ("typed", "variables") for row in cli.json("series", name)]
    old, new = captures[2:4]
    outputs.run("diff", old, new, "--html", tmp_path / "diff.html", formats=FORMATS)
    outputs.keep("diff.html", (tmp_path / "diff.html").read_text())
    outputs.read_commands()
    outputs.read_report()
    outputs.read_web(capture_id=[*captures[2:9:2], *captures[11::2]], old_id=[old])
    outputs.update(alerts())

    assert not leaks(outputs), leaks(outputs)
    # The secrets were there to be leaked, and what is no secret stays readable.
    assert cli("cat", "typed", "--at", old).stdout.count(MARK) == 5
    assert cli("cat", "variables", "--at", captures[-7]).stdout.count(MARK) == 4
    for name in ("chat", "mail", "webhook", "the PDF", "pages.csv", "list --format csv", "/", "/api/v1/pages"):
        assert re.search(r"/typed\?appid=\*\*\*&(amp;)?page=2", outputs[name]), name
    for name in ("chat", "the plain log", "the json log", "extract notes --format csv"):
        assert "${IN_PATH}" in outputs[name], name


def test_no_output_holds_a_secret_of_a_scrapers_source(cli, site, outputs, alerts, tmp_path, scrapy_python):
    source = tmp_path / "source"
    source.mkdir()
    site["/"] = shop()
    cli("add", site.url(), "--name", "lamp")
    cli("check")
    for name, text in (("reader", READER), ("failing", FAILING_READER)):
        (source / f"{name}.py").write_text(text)
        code = f"--call={name}:read", "--source", source, "--python", scrapy_python
        outputs.run("wrapper", "add", tmp_path / f"{name}.yaml", *code, "--page", "lamp")
    (tmp_path / "old.html").write_text(shop())
    (tmp_path / "new.html").write_text(shop("cost"))
    site["/"] = shop("cost")
    outputs.run("check")
    outputs.read_commands()
    outputs.read_report()
    outputs.read_web(name=["reader", "failing"], run_id=range(1, 5), form=["csv", "json"])
    outputs.update(alerts())
    code = "--call=reader:read", "--source", source, "--python", scrapy_python
    whole = cli.json("fix", tmp_path / "old.html", tmp_path / "new.html", *code, status=1)["patch"]
    subprocess.run(["git", "apply", "--check"], input=whole.encode(), cwd=source, check=True)
    outputs.run("wrapper", "accept", "reader")

    assert not leaks(outputs), leaks(outputs)
    for name in ("chat", "mail", "webhook", "/scrapers/reader", "wrapper accept reader"):
        assert re.search(r"\+ +price, api_key = .*span\.cost", outputs[name]), name
    assert "'X-Api-Key': '***'" in outputs["chat"]
    patched = (source / "reader.py").read_text()
    assert "span.cost" in patched
    assert patched.count(MARK) == READER.count(MARK)


def test_pages_that_differ_only_in_a_secret_stay_two_and_are_restored(cli, home, site, tmp_path):
    urls = [site.url(f"/prices?api_key={MARK}-{number}") for number in (1, 2)]
    shown = site.url("/prices?api_key=***")
    cli("add", *urls)
    cli("check", status=None)
    assert all(site.seen(url.removeprefix(site.origin)) for url in urls)
    assert [page["url"] for page in cli.json("list")] == [shown, shown]
    assert "Several pages" in cli("show", shown, status=2).stderr

    hidden, whole = tmp_path / "hidden.csv", tmp_path / "whole.csv"
    cli("export", "pages", "--out", hidden)
    cli("export", "pages", "--out", whole, "--with-secrets")
    assert "2 already watched" in cli("add", "--from", hidden).stderr
    assert "match the list" in (cli("sync", hidden) and cli("sync", hidden)).stderr
    other = "--home", tmp_path / "other"
    assert "stands for a secret" in cli(*other, "add", "--from", hidden, status=2).stderr
    cli(*other, "add", "--from", whole)
    for place in ((), other):
        assert [page["url"] for page in cli.json(*place, "export", "pages", "--with-secrets")] == urls


def test_a_page_is_found_and_edited_by_its_url_as_shown(cli, home, site):
    url, shown = site.url(f"/prices?key={MARK}&page=1"), site.url("/prices?key=***&page=1")
    cli("add", url, "--name", "prices")
    assert cli.json("show", shown)["name"] == "prices"
    client = visitor(home)

    assert client.patch("/api/v1/pages/1", json={"url": shown, "rank": 3}, headers=bearer(home)).json["rank"] == 3
    refused = client.patch("/api/v1/pages/1", json={"url": shown + "0"}, headers=bearer(home))
    assert "stands for a secret" in refused.json["error"]
    assert cli.json("export", "pages", "--with-secrets")[0]["url"] == url


def test_a_warc_file_has_a_urls_key_only_on_request(cli, home, site, tmp_path):
    site[f"/?key={MARK}"] = shop()
    cli("add", site.url(f"/?key={MARK}"), "--name", "lamp")
    cli("check")
    cli("export", "warc", tmp_path / "hidden.warc")
    cli("export", "warc", tmp_path / "whole.warc", "--with-secrets")
    assert MARK not in (tmp_path / "hidden.warc").read_text()
    assert MARK in (tmp_path / "whole.warc").read_text()

    other = "--home", tmp_path / "other"
    for place, state in (((), "active"), (other, "paused")):
        cli(*place, "import", "warc", tmp_path / "hidden.warc")
        assert [(page["name"], page["state"]) for page in cli.json(*place, "list")] == [("lamp", state)]


def test_hiding_changes_no_verdict_selector_or_data(cli, home, site, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP", "123456")
    monkeypatch.setenv("KIND", "price")
    site["/api?shop=123456"] = Reply('{"shop": 123456, "lamps": [1, 2]}', headers={"Content-Type": "application/json"})
    site["/?key=london&kind=price"] = shop(note='<a id="london" href="/game?appid=440">BTC</a>')
    cli("add", site.url("/api?shop=${SHOP}"), "--name", "api")
    cli("add", site.url("/?key=london&kind=${KIND}"), "--name", "lamp", "--region", "#london")
    assert {row["verdict"] for row in cli.json("check")} == {"first"}

    selector = 'a[href$="?appid=440"]::text'
    fields = {"token": selector, "cost": "span.price::text"}
    (tmp_path / "coins.yaml").write_text(json.dumps({"version": 1, "pages": ["lamp"], "fields": fields}))
    cli("wrapper", "add", tmp_path / "coins.yaml")
    assert cli.json("wrapper", "check")[0]["selector"] == selector
    assert cli.json("extract", "coins")[0]["values"] == {"token": ["BTC"], "cost": ["£4.50"]}
