import json
import re
import shlex
import threading
from base64 import b64decode
from datetime import timedelta
from pathlib import Path

import pytest

from analysis.base.errors import InputError
from monitor.alerts.alert_groups import round_in_progress
from monitor.alerts.delivery import deliver
from monitor.reporting.report_builder import report_if_due
from snapshots.tables import pages
from tests.servers.web import Reply

pytestmark = pytest.mark.usefixtures("no_plots")
MANUAL = (Path(__file__).parents[3] / "docs" / "alerts.md").read_text()


def webhook(url, secret="key"):
    return f'[[alerts.webhooks]]\nurl = "{url}"\nsecret = "{secret}"\n'


def see_all(watch, chosen, story):
    for sign in story:
        watch.home.clock.moment += timedelta(hours=1)
        for page in chosen:
            watch.see(page, sign, minutes=0)


def test_a_sites_fifty_pages_make_one_message(watch, receiver, home):
    chosen = [watch.page(f"item {number}") for number in range(50)]
    see_all(watch, [*chosen, watch.page("news", "news.test")], "ABB")
    deliver(home)
    assert receiver.titles() == ["shop.test: major change on 50 pages", "news: major change"]
    assert all(page.url in receiver.taken[0][1]["message"] for page in chosen)


def test_when_nearly_all_hosts_fail_our_network_is_blamed(on_both, receiver, home):
    chosen = [on_both.page(f"page {number}", f"host{number}.test") for number in range(6)]
    for story, failing in (("A", 0), ("--A", 2), ("--A", 5)):
        for sign in story:
            see_all(on_both, chosen[:failing], sign)
            for page in chosen[failing:]:
                on_both.see(page, "A", minutes=0)
    deliver(home)
    assert receiver.titles() == [
        *(f"page {number}: {what}" for what in ("outage", "recovered") for number in (0, 1)),
        "outage on 5 pages; our own network is the likely cause",
        "recovered on 5 pages; our own network was the likely cause",
    ]


def test_an_alert_waits_for_its_round_but_not_for_ever(watch, home, clock):
    with round_in_progress(home):
        watch.see(watch.page(), "ABB")
        assert deliver(home) == []
        clock.moment += timedelta(minutes=5)
        assert len(deliver(home)) == 1


def test_an_alert_waits_for_the_sites_other_confirmations(watch, receiver, home):
    first, second = watch.page("first"), watch.page("second")
    for page, story, minutes in ((first, "AB", 0), (second, "AB", 1), (first, "B", 8), (second, "B", 2)):
        watch.see(page, story, minutes)
        deliver(home)
    assert receiver.titles() == ["shop.test: major change on 2 pages"]


def test_an_alert_waits_for_the_sites_next_page_in_line(on_both, receiver, home, clock):
    first, second = chosen = [on_both.page("first"), on_both.page("second")]
    see_all(on_both, chosen, "--")
    deliver(home)
    on_both.see(first, "A")
    with home.store.write() as db:
        pages.set_due(db, second.id, clock.now() + timedelta(seconds=6), None)
    assert deliver(home) == []
    on_both.see(second, "A", minutes=0.1)
    deliver(home)
    assert receiver.titles() == ["shop.test: outage on 2 pages", "shop.test: recovered on 2 pages"]


def test_routes_add_channels_by_page_tag_and_owner(watch, receiver, home):
    rules = {"pages": "a", "tags": "prices", "owners": "ana"}
    routes = [f'[[alerts.routes]]\n{key} = ["{rules[key]}"]\nurls = ["{receiver.url("/" + key)}"]\n' for key in rules]
    watch.settings("".join(routes * 2), urls=[receiver.url()])
    see_all(watch, [watch.page("a"), watch.page("b", tags=("prices",)), watch.page("c", owner="ana")], "ABB")
    deliver(home)
    assert [receiver.titles("/" + key) for key in rules] == [[f"{name}: major change"] for name in "abc"]
    assert receiver.titles() == ["shop.test: major change on 3 pages"]


def test_alerts_outlast_a_channel_that_is_down_for_days(on_both, receiver, mail, home, clock):
    on_both.settings(urls=[receiver.url(), mail.url])
    on_both.see(on_both.page(), "A--A--")
    for _ in range(12):
        clock.moment += timedelta(hours=8)
        assert deliver(home)
        assert deliver(home) == []
    assert {(row.failures, row.error) for row in on_both.waiting()} == {(12, "the connection was refused")}
    mail.start()
    clock.moment += timedelta(minutes=10)
    deliver(home)
    told = ["shop: outage", "shop: recovered", "shop: outage"]
    assert [message["subject"].removeprefix("domdrift: ") for message in mail.messages] == told == receiver.titles()


def test_a_hung_channel_holds_up_no_other(watch, receiver, site, home):
    release = threading.Event()
    site["/"] = lambda _: release.wait(20) and None
    watch.settings(webhook(site.url()), urls=[receiver.url()], timeout=1)
    see_all(watch, [watch.page(name) for name in "abc"], "ABB")
    deliver(home)
    release.set()
    assert (len(receiver.titles()), len(site.requests)) == (1, 1)
    assert [row.error for row in watch.waiting()] == ["it took longer than alerts.timeout (1 s)"] * 3


def test_a_corrected_url_gets_what_was_waiting(watch, receiver, home, cli):
    watch.settings(urls=[receiver.url(), receiver.url() + "mistyped"])
    watch.see(watch.page(), "ABB")
    deliver(home)
    assert [row["error"] for row in cli.json("alerts", "list")] == ["the server answered 404"]
    watch.settings(urls=[])
    deliver(home)
    assert "left the settings" in cli("alerts", "list").stdout
    watch.settings(urls=[receiver.url(), receiver.url("/right")])
    deliver(home)
    assert (receiver.titles(), receiver.titles("/right"), watch.events()) == (*[["shop: major change"]] * 2, "")


def test_the_webhook_is_signed_and_its_ids_are_stable(watch, receiver, home, monkeypatch):
    monkeypatch.setenv("HOOK", "sesame")
    watch.settings(webhook(receiver.url(scheme="http"), "${HOOK}"))
    watch.see(watch.page(), "A--A")
    for receiver.status in (302, 200):
        deliver(home, everything=True)
    refused, opened, recovered = (json.loads(request.body) for request in receiver.site.requests)
    assert refused["id"] == opened["id"] != recovered["id"]
    assert [(sent["event"], sent["incident"]["id"]) for sent in (opened, recovered)] == [
        ("opened", 1),
        ("recovered", 1),
    ]
    example, code = (re.search(rf"```{name}\n(.*?)```", MANUAL, re.DOTALL)[1] for name in ("json", "python"))
    assert (json.loads(example).keys(), json.loads(example)["incident"].keys()) == (
        opened.keys(),
        opened["incident"].keys(),
    )
    exec(code, names := {})
    request = receiver.site.requests[-1]
    assert names["is_authentic"](b"sesame", request.body, request.headers["x-domdrift-signature"])


def test_the_report_is_sent_and_goes_bare_where_it_is_too_large(watch, receiver, site, home, clock):
    site["/"] = lambda handler: Reply(status=413 if len(handler.sent) > 5000 else 200)
    watch.settings(webhook(site.url()), urls=[receiver.url()])
    report_if_due(home)
    clock.moment += timedelta(days=7)
    report_if_due(home)
    for _ in range(4):
        deliver(home, everything=True)
    ((_, message),) = receiver.taken
    assert b64decode(message["attachments"][0]["base64"]).startswith(b"%PDF")
    assert (json.loads(site.requests[-1].body)["event"], watch.events()) == ("report", "")


@pytest.mark.parametrize("name", ["-x; $(echo 'é') <b>", "=?utf-8?b?eA==?=", "a\r\nBcc: bo@mail.test"])
def test_a_name_stays_text(watch, mail, home, name):
    mail.start()
    watch.settings(urls=[mail.url])
    watch.see(watch.page(name), "ABB")
    deliver(home)
    (message,) = mail.messages
    assert (message["bcc"], message.get_content_type()) == (None, "text/plain")
    assert name.replace("\r\n", " ").replace("=?", "= ?") in message["subject"]
    command = shlex.split(re.search("See more: (.*)", message.get_content())[1])
    assert command[-2:] == (["1", "2"] if "\n" in name else [f"{name}@1", f"{name}@2"])


def test_no_secret_is_stored_or_shown(watch, receiver, home, cli, monkeypatch):
    monkeypatch.setenv("TOKEN", "sesame")
    receiver.status = 500
    urls = [receiver.url("/sesame").replace("//", "//me:sesame@"), receiver.url() + "${TOKEN}", "${UNSET}"]
    watch.settings(webhook(receiver.url("/sesame", "http"), "sesame"), urls=urls)
    watch.see(watch.page(), "ABB")
    said = [*map(str, deliver(home)), str(watch.waiting()), cli("alerts", "list").output, cli("incidents", 1).output]
    tried = cli("alerts", "test", status=1).output
    assert (tried.count("answered 500"), tried.count("UNSET is not set")) == (3, 1)
    assert "sesame" not in "".join(said) + tried


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('urls = ["nosuch://sesame"]', "alerts.urls[1]: It is not a URL that Apprise can use"),
        ('urls = ["mailto://"]', "alerts.urls[1]: It is not a URL"),
        ('urls = "json://sesame"', "alerts.urls should be a list"),
        (webhook("ftp://sesame"), "alerts.webhooks[1].url: It is not an HTTP URL"),
        ('[[alerts.routes]]\ntags = ["a"]', "alerts.routes[1]: The route has no channel"),
    ],
)
def test_a_bad_channel_is_named_but_not_repeated(watch, text, said):
    with pytest.raises(InputError, match=re.escape(said)) as failure:
        watch.settings(text)
    assert "sesame" not in str(failure.value)
