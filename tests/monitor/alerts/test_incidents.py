from datetime import timedelta

import pytest

from monitor.alerts.delivery import deliver
from monitor.alerts.incident_rules import close_for_capture
from monitor.alerts.lifecycle import end_incident, raise_incident
from monitor.pages.clock_steps import follow_clock
from monitor.pages.due_times import to_confirm
from snapshots.maintenance import future_times
from snapshots.tables import decisions, pages
from snapshots.tables.decisions import Decision, Kind
from snapshots.tables.incidents import Ending, Evidence


@pytest.mark.parametrize(
    ("story", "states", "events"),
    [
        ("AAA", "", ""),
        ("AB", "change pending", ""),
        ("ABBB", "change open", "opened"),
        ("ABA", "change dismissed", ""),
        ("ABC", "change open", "opened"),
        ("ABBCC", "change open, change open", "opened opened"),
        ("AB-", "change pending, outage pending", ""),
        ("AB-B", "change open, outage dismissed", "opened"),
        ("A-BA", "outage dismissed, change dismissed", ""),
        ("ABABBABBAABB", "change dismissed, change open", "opened"),
        ("ABBCA", "change open, change dismissed", "opened"),
        ("ABB!", "change resolved", "opened"),
        ("A-A", "outage dismissed", ""),
        ("A----AA", "outage resolved", "opened recovered"),
        ("--A", "outage resolved", "opened recovered"),
    ],
)
def test_a_story_gives_its_incidents(watch, story, states, events):
    watch.see(watch.page(), story)
    assert (watch.states(), watch.events()) == (states, events)


def test_only_a_fetch_after_the_delay_confirms(on_both):
    page = on_both.page()
    on_both.see(page, "ABABBB", minutes=4)
    assert on_both.states() == "change dismissed, change pending"
    on_both.see(page, "B", minutes=4)
    change = on_both.incidents()[-1]
    assert (change.state, change.evidence.reason) == ("open", "it became B")
    assert change.evidence.command == ("diff", "shop@3", "shop@4")


def test_no_delay_alerts_at_once(watch, receiver):
    watch.settings(urls=[receiver.url()], confirm_after=0)
    watch.see(watch.page(), "AB-")
    assert watch.states() == "change open, outage open"


def test_the_confirming_fetch_is_asked_for_once(on_both, home, clock):
    def is_due(minutes):
        clock.moment += timedelta(minutes=minutes)
        with home.store.read() as db:
            return page.id in to_confirm(db, home.settings.alerts, home.clock)

    page = on_both.page()
    with home.store.write() as db:
        pages.set_due(db, page.id, clock.now() + timedelta(days=1), None)
    on_both.see(page, "AB")
    assert [is_due(9), is_due(1)] == [False, True]
    on_both.see(page, "-", minutes=0)
    assert [is_due(1), is_due(9)] == [False, True]


def test_content_that_stops_changing_is_told_once(on_both):
    page = on_both.page(stale_after="30m")
    on_both.see(page, "AaaAaa")
    assert on_both.states() == ""
    on_both.see(page, "aaaA")
    assert (on_both.states(), on_both.events()) == ("stale resolved", "opened recovered")


def test_a_resolved_outage_is_not_raised_again_until_it_has_ended(watch, cli):
    page = watch.page()
    watch.see(page, "A--")
    cli("resolve", 1)
    watch.see(page, "---A--")
    assert (watch.states(), watch.events()) == ("outage resolved, outage open", "opened opened")


def test_a_users_decision_closes_quietly(watch, home, clock):
    def decide(capture_id, kind):
        with home.store.write() as db:
            decisions.add(db, Decision(page.id, capture_id, clock.now(), kind))
            close_for_capture(
                db, home.clock, page, capture_id, Ending.ACCEPTED if kind is Kind.ACCEPT else Ending.FALSE_ALARM, ""
            )

    page = watch.page()
    decide(watch.see(page, "AB"), Kind.FALSE_ALARM)
    watch.see(page, "BABB")
    assert (watch.states(), watch.events()) == ("change resolved", "")
    decide(watch.see(page, "CC---"), Kind.ACCEPT)
    watch.see(page, "-")
    assert watch.states() == "change resolved, change open, outage resolved, outage pending"


@pytest.mark.parametrize("was_ahead", [False, True])
def test_after_a_step_back_an_open_incident_is_dated_as_its_captures_are(on_both, home, clock, was_ahead):
    on_both.see(page := on_both.page(), "A--")
    (before,), now = on_both.incidents(), clock.now() - timedelta(days=30)
    clock.moment = now
    follow_clock(home)
    if was_ahead:
        with home.store.write() as db:
            future_times.redate_captures(db, page.id, now)
        follow_clock(home)
    (after,) = on_both.incidents()
    assert (after.noticed_at, after.opened_at) == ((now, now) if was_ahead else (before.noticed_at, before.opened_at))
    assert after.alerted_at == now


@pytest.mark.usefixtures("no_plots")
def test_reminders_go_on_until_it_is_acknowledged(watch, receiver, home, clock, cli):
    watch.settings(urls=[receiver.url()], remind_every="1h")
    page = watch.page()
    watch.see(page, "A--")
    for step in range(10):
        deliver(home)
        clock.moment += timedelta(minutes=30)
        if step == 4:
            cli("ack", 1)
    watch.see(page, "A")
    deliver(home)
    assert receiver.titles() == ["shop: outage", *["domdrift reminder: shop: outage"] * 2, "shop: recovered"]


@pytest.mark.usefixtures("no_plots")
def test_any_kind_can_be_raised_with_or_without_a_page(on_both, receiver, home):
    on_both.settings(f'[[alerts.routes]]\nowners = ["bo"]\nurls = ["{receiver.url("/bo")}"]', urls=[receiver.url()])
    page = on_both.page(owner="ana")
    with home.store.write() as db:
        for _ in range(2):
            raise_incident(
                db,
                home.settings.alerts,
                home.clock,
                "wrapper",
                Evidence("no match", owner="bo"),
                page=page,
                subject="books",
            )
            raise_incident(db, home.settings.alerts, home.clock, "disk", Evidence("it is full"))
        end_incident(db, home.settings.alerts, home.clock, "wrapper", page=page, subject="books")
    deliver(home)
    assert receiver.titles("/bo") == ["books: broken field", "books: field works again"]
    assert len(receiver.titles()) == 3


def test_the_commands_show_evidence_and_refuse_what_is_not_there(watch, cli):
    watch.see(watch.page(), "ABB-")
    assert [(row["id"], row["state"]) for row in cli.json("incidents")] == [(1, "open"), (2, "pending")]
    shown = cli("incidents", 1).stdout
    assert all(part in shown for part in ("`main` moved", "diff shop@1 shop@2", ": waiting"))
    assert "not confirmed" in cli("ack", 1, 2, status=2).stderr
    assert "no incident" in cli("resolve", 10**30, status=2).stderr
    assert watch.states() == "change open, outage pending"
    cli("remove", "shop", "--purge")
    assert (cli.json("incidents", "--all"), cli.json("alerts", "list")) == ([], [])
