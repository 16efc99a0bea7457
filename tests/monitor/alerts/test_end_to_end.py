import re
import shlex
import subprocess
import sys
import threading
from datetime import timedelta

import pytest

from monitor.daemon.main_loop import Daemon
from monitor.demo.shop import REDESIGN_DAY, shop
from monitor.history.page_history import page_series
from monitor.pages.watchlist import add_page, draft_page
from tests.servers.web import Reply

pytestmark = pytest.mark.slow

PAGE = "<main><h1>Shop</h1><p>Kettles and pans</p></main>"
DOWN = Reply("down", 503)


def test_check_confirms_an_outage_and_mails_it_with_its_plot(watch, mail, site, cli, clock):
    mail.start()
    watch.settings(urls=[mail.url])
    site["/"] = PAGE
    cli("add", site.url(), "--name=shop")
    cli("check")
    site["/"] = DOWN
    for sent in (0, 1, 1):
        clock.moment += timedelta(minutes=10)
        cli("check", status=1)
        assert len(mail.messages) == sent
    assert all(part in mail.messages[0].get_body().get_content() for part in (site.url(), "503", "show shop"))
    assert next(mail.messages[0].iter_attachments()).get_content().startswith(b"\x89PNG")


def test_a_redesign_alerts_once_and_its_command_shows_it(watch, receiver, site, cli, clock, no_plots):
    def serve(day, status=0):
        site["/"] = shop(day)
        clock.moment += timedelta(hours=1)
        cli("check", status=status)

    old, new = REDESIGN_DAY - 1, REDESIGN_DAY
    cli("add", site.url(), "--name=Ana's shop")
    serve(old)
    serve(new, status=1)
    serve(old)
    assert receiver.titles() == []
    serve(new)
    cli("reanalyse")
    for day in (new, old, new, new):
        serve(day)
    assert receiver.titles() == ["Ana's shop: major change"]
    command = shlex.split(re.search("See more: (.*)", receiver.taken[0][1]["message"])[1])
    assert "major" in cli(*command[1:], status=1).stdout
    cli("accept", "Ana's shop")
    assert watch.states() == "change dismissed, change resolved"


def test_a_page_whose_scripts_alone_change_goes_stale(watch, receiver, site, cli, clock, no_plots):
    cli("add", site.url(), "--name=shop", "--stale-after=2d")
    for day in range(5):
        site["/"] = f"<script>token = {day}</script>" + (PAGE if day < 4 else PAGE.replace("pans", "pots"))
        cli("check")
        clock.moment += timedelta(days=1)
    assert receiver.titles() == ["shop: content stopped changing", "shop: content is changing again"]


def test_a_plot_that_fails_does_not_block_its_alert(watch, receiver, site, cli, monkeypatch):
    monkeypatch.setattr("reports.pdf.page_sheet.page_png", lambda *_: 1 / 0)
    watch.settings(urls=[receiver.url()], confirm_after=0)
    cli("add", site.url(), "--name=shop")
    cli("check", status=1)
    assert receiver.titles() == ["shop: outage"]


def test_the_daemon_confirms_without_moving_the_schedule(watch, receiver, site, home, clock, cli, no_plots):
    site["/"] = DOWN
    page = add_page(home.store, home.clock, draft_page(site.url()))[0]
    cli("edit", page.name, "--schedule=1h", "--name=shop")
    daemon = Daemon(home)
    for step in range(26):
        daemon.check_due_pages()
        daemon.deliver_alerts()
        clock.moment += timedelta(minutes=5)
        site["/"] = DOWN if step < 15 else PAGE
    assert [f"{row['captured_at']:%H:%M}" for row in page_series(home, page)] == ["12:00", "12:10", "13:00", "14:00"]
    assert receiver.titles() == ["shop: outage", "shop: recovered"]


def test_an_alert_survives_kill_9_between_commit_and_delivery(watch, receiver, site, home, cli, no_plots):
    reached, killed = threading.Event(), threading.Event()
    watch.settings(f'[[alerts.webhooks]]\nurl = "{receiver.url(scheme="http")}"\nsecret = "key"', confirm_after=1)
    receiver.site["/"] = lambda _: reached.set() or (killed.wait(60) and None)
    cli("add", site.url(), "--name=shop")
    with subprocess.Popen([sys.executable, "-m", "monitor.cli", "--home", home.path, "run"]) as daemon:
        try:
            assert reached.wait(60)
        finally:
            daemon.kill()
    killed.set()
    receiver.url()
    cli("pause", "shop")
    cli("check")
    assert (receiver.titles(), watch.events()) == (["shop: outage"], "")
