import json
from dataclasses import replace
from datetime import timedelta

import pytest

from analysis.base.verdicts import Verdict
from analysis.detection.assessment import Assessment
from monitor.alerts.incident_rules import observe
from monitor.config.settings import load_settings
from monitor.home import SETTINGS_FILE
from monitor.pages.watchlist import add_page, draft_page
from snapshots.tables import captures, incidents, outbox, series
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Options
from tests.conftest import QUICK_SETTINGS
from tests.servers.mail import MailServer
from tests.servers.web import Reply


class Receiver:
    """Takes Apprise's json:// and our webhook, under any path that `url` has named."""

    def __init__(self, site):
        self.site = site
        self.status = 200
        self.taken = []

    def url(self, path="/", scheme="json"):
        self.site[path] = self._answer
        return self.site.url(path).replace("http", scheme, 1)

    def titles(self, path="/"):
        return [message["title"].removeprefix("domdrift: ") for at, message in self.taken if at == path]

    def _answer(self, handler):
        if self.status == 200:
            self.taken.append((handler.path, json.loads(handler.sent)))
        return Reply(status=self.status)


class Watch:
    """Feeds made-up verdicts to the incidents."""

    def __init__(self, home):
        self.home = home
        self._templates = {}

    def settings(self, more="", **alerts):
        lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in alerts.items())
        (self.home.path / SETTINGS_FILE).write_text(f"{QUICK_SETTINGS}[alerts]\n{lines}{more}")
        self.home.settings = load_settings(self.home.path / SETTINGS_FILE)

    def page(self, name="shop", host="shop.test", tags=(), **options):
        draft = draft_page(f"https://{host}/{len(self._templates)}")
        page = add_page(
            self.home.store, self.home.clock, replace(draft, name=name, tags=tags, options=Options(**options))
        )[0]
        self._templates[page.id] = {}
        return page

    def see(self, page, story, minutes=10):
        """A check for each character: a letter is a template, in lower case with the same text, and "-" an outage."""
        for sign in story:
            self.home.clock.moment += timedelta(minutes=minutes)
            with self.home.store.write() as db:
                capture_id = captures.add(db, Capture(page.id, self.home.clock.now(), "fetched", "http"), None)
                captures.clear_backlog(db, capture_id)
                assessment = self._assess(self._templates[page.id], sign, capture_id)
                series.record(db, capture_id, assessment)
                observe(
                    db, self.home.settings.alerts, self.home.clock, page, captures.with_id(db, capture_id), assessment
                )
        return capture_id

    def incidents(self):
        with self.home.store.read() as db:
            return incidents.listed(db)

    def states(self):
        return ", ".join(f"{incident.kind} {incident.state}" for incident in self.incidents())

    def waiting(self):
        with self.home.store.read() as db:
            return outbox.waiting(db)

    def events(self):
        return " ".join(row.event for row in self.waiting())

    @staticmethod
    def _assess(known, sign, capture_id):
        if sign == "-":
            return Assessment(Verdict.OUTAGE, "the server answered 503")
        if sign == "!":  # A new baseline.
            known.clear()
        verdict = Verdict.MINOR if sign.upper() in known else Verdict.MAJOR if known else Verdict.FIRST
        template_id = known.setdefault(sign.upper(), capture_id)
        return Assessment(verdict, f"it became {sign}", {}, 80, ("`main` moved",), template_id, sign.isupper())


@pytest.fixture
def receiver(new_site):
    return Receiver(new_site())


@pytest.fixture
def mail():
    server = MailServer()
    yield server
    server.close()


@pytest.fixture
def watch(home, receiver):
    watching = Watch(home)
    watching.settings(urls=[receiver.url()])
    return watching


@pytest.fixture
def on_both(watch, store):
    """The same, on each database in turn."""
    watch.home.store.close()
    watch.home.store = store
    return watch


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("monitor.alerts.sender.Sender._draw", lambda *_: None)
