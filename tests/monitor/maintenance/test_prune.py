from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.items.output import ScraperOutput, ScraperRequest
from analysis.items.recording import Answer, Recording
from analysis.items.run_summary import summary_of
from analysis.items.scraper_state import ScraperState
from monitor.maintenance.prune import prune_page
from monitor.maintenance.retention_policy import Policy
from snapshots.maintenance import integrity, retention
from snapshots.tables import captures, decisions, incidents, outbox, pages, scraper_runs, scraper_states, scrapers
from snapshots.tables.decisions import Decision, Kind
from snapshots.tables.incidents import Evidence, Incident, State
from snapshots.tables.outbox import Delivery, Event
from tests.analysis import shop
from tests.monitor.maintenance.conftest import both_databases, fill, priced, spoil
from tests.snapshots.records import body_of, day, versions
from tests.strategies import budget_with_fixtures

DAYS = 70
# One for each period, four that are named, three around the incident, two at the redesign and four at each outage.
MOST_KEPT = {keep: periods + 4 + 3 + 2 + 4 * 3 for keep, periods in (("weekly", 10), ("monthly", 3))}
some_days = st.lists(st.integers(0, DAYS - 1), min_size=4, max_size=4, unique=True)


@st.composite
def stories(draw):
    """Small edits and bodies that come back, with a few outages and one redesign. Each day is a kind and a mark."""
    redesigned_at = draw(st.integers(10, DAYS - 11))
    outages = draw(st.lists(st.tuples(st.integers(1, DAYS - 1), st.integers(1, 3)), min_size=1, max_size=3))
    down = {start + age for start, length in outages for age in range(length)}
    marks = draw(st.lists(st.integers(0, 11), min_size=DAYS, max_size=DAYS))
    return [("down" if age in down else "old" if age < redesigned_at else "new", marks[age]) for age in range(DAYS)]


def add_working_wrapper(db, page_id, capture_id):
    """One whose last good run was on that capture."""
    scrapers.save_project(db, scrapers.ProjectRow("w", "w.yaml", "fields: {a: b}", scrapers.Code("selectors", "", "")))
    scrapers.save_scraper(db, scrapers.ScraperRow("w", "w", ""))
    summary, page = summary_of(ScraperOutput(), "1"), Answer(ScraperRequest(""), capture_id=capture_id)
    run_id = scraper_runs.add(db, "w", str(page_id), Recording(day(0), page=page), summary, [])
    scraper_states.save(db, "w", str(page_id), ScraperState(day(0), summary, page_id=page_id, worked_run_id=run_id))


def body_for(kind, mark):
    return {"down": None, "old": priced(mark), "new": f"{shop.REDESIGNED}<!--{mark}-->".encode()}[kind]


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@budget_with_fixtures(0.03)
@given(
    story=stories(), copied=some_days, named=some_days, keep=st.sampled_from(list(MOST_KEPT)), recent=st.integers(1, 8)
)
def test_any_prune_keeps_what_matters_and_leaves_the_series_as_a_replay_would(
    new_home, cli, clock, monkeypatch, database, story, copied, named, keep, recent
):
    monkeypatch.setattr("monitor.maintenance.prune._CAPTURES_PER_COMMIT", 9)
    with new_home(database) as home:
        stored = fill(home, [body_for(*each) for each in story])
        ids = list(stored)
        shared = fill(home, [stored[ids[age]] for age in copied], "other")
        labelled, worked, noticed, baseline = (ids[age] for age in named)
        with home.store.write() as db:
            page_id, at = pages.named(db, "shop").id, day(ids.index(noticed))
            decisions.add(db, Decision(page_id, labelled, at, Kind.MISSED))
            add_working_wrapper(db, page_id, worked)
            incidents.add(db, Incident("change", page_id, at, Evidence("it changed"), baseline_id=baseline))
        before, clock.moment = cli.json("series", "shop"), day(DAYS)
        command = "prune", "shop", f"--older-than={recent}d", f"--keep={keep}", "--around=1d"

        planned = cli.json(*command, "--dry-run")
        assert cli.json("series", "shop") == before
        assert cli.json(*command) == planned and planned[0]["pruned"] > 0

        after = cli.json("series", "shop")
        kept = {row["capture_id"] for row in after}
        assert len(kept) == len(ids) - planned[0]["pruned"] <= MOST_KEPT[keep] + recent
        assert {labelled, worked, baseline, *({noticed - 1, noticed, noticed + 1} & set(ids)), *ids[-recent:]} <= kept
        for pair in pairwise(before):
            if pair[1]["verdict"] == "major" or sum(row["verdict"] == "outage" for row in pair) == 1:
                assert {row["capture_id"] for row in pair} <= kept
        events = [
            [row["capture_id"] for row in rows if row["verdict"] in ("first", "major")] for rows in (before, after)
        ]
        assert events[0] == events[1] and len(events[0]) == 2
        period = "%G-%V" if keep == "weekly" else "%m"
        assert {day(ids.index(one)).strftime(period) for one in kept} == {
            day(age).strftime(period) for age in range(DAYS)
        }
        with home.store.read() as db:
            remaining = {one: stored[one] for one in kept} | shared
            assert {one: body_of(db, one) for one in remaining} == remaining
            assert db.exec_driver_sql("SELECT count(*) FROM bodies").scalar() == len(set(remaining.values()) - {None})
            assert (len(incidents.listed(db)), outbox.waiting(db)) == (1, [])
        cli("reanalyse", "shop")
        assert cli.json("series", "shop") == after
        clock.moment = day(DAYS)
        assert cli.json(*command)[0]["pruned"] == 0
        assert [f"thinned to {keep}" in line for line in cli.json("show", "shop")["decisions"]] == [False, True]


def test_an_interrupted_prune_is_finished_by_the_next_which_sees_what_came_meanwhile(home, cli, clock, monkeypatch):
    monkeypatch.setattr("monitor.maintenance.prune._CAPTURES_PER_COMMIT", 5)
    fill(home, [priced(price) for price in range(20)])
    with home.store.read() as db:
        page = pages.named(db, "shop")
    clock.moment = day(99)
    with monkeypatch.context() as patch:
        patch.setattr(clock, "sleep", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        cli("prune", "--older-than=1d", "--keep=monthly", status=3)
    assert (cli.json("verify"), len(cli.json("series", "shop"))) == ([], 15)

    def meanwhile(_):
        cli("label", 18)
        fill(home, [shop.REDESIGNED.encode()], start=20, source="fetched", status=200)
        monkeypatch.setattr(clock, "sleep", lambda _: None)

    monkeypatch.setattr(clock, "sleep", meanwhile)
    prune_page(home, page, Policy(day(99), "monthly"))
    with home.store.read() as db:
        assert [entry.capture_id for entry in retention.history(db, page.id)] == [1, 18, 20, 21]
        assert (captures.in_backlog(db, page.id), incidents.listed(db)) == ({21}, [])


def test_the_bases_of_a_damaged_body_stay_for_mending(home, cli, tmp_path):
    history = list(versions(Random(0), 6))
    fill(home, history[:5])
    cli("backup", tmp_path / "backup.db")
    fill(home, history[5:], start=5)
    spoil(home, history[2])
    with home.store.write() as db:
        retention.remove(db, 1, [2, 3, 4, 5])
    cli("restore", tmp_path / "backup.db", "--mend")
    assert cli("cat", "shop").stdout_bytes == history[5]


@pytest.mark.parametrize("auto_vacuum", ["INCREMENTAL", "NONE"])
def test_the_space_is_given_back(home, cli, clock, auto_vacuum):
    with home.store.outside_transaction() as db:
        assert db.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 2
        db.exec_driver_sql(f"PRAGMA auto_vacuum = {auto_vacuum}")
        db.exec_driver_sql("VACUUM")
    fill(home, [priced(1, f"<!--{Random(age).randbytes(20_000).hex()}-->") for age in range(12)])
    home.store.close()
    before, clock.moment = home.store.file.stat().st_size, day(99)
    with home.store.read():  # Open, as under a daemon.
        pass
    cli("prune", "--older-than=1d", "--keep=monthly")
    assert home.store.file.stat().st_size < before - 9 * 20_000 and integrity.check_file(home.store) == []


@both_databases
def test_only_alerts_that_are_old_and_done_with_go(on_both, cli, clock):
    fill(on_both, [])
    sent = {"state": outbox.State.DELIVERED, "created_at": day(0), "due_at": day(0)}
    with on_both.store.write() as db:
        closed, ongoing = (
            incidents.add(db, Incident("outage", 1, day(0), Evidence("503"), state=state)).id
            for state in (State.RESOLVED, State.OPEN)
        )
        rows = [
            Delivery("goes", Event.REMINDER, "mail", incident_id=closed, **sent),
            Delivery("goes too", Event.REPORT, "mail", **sent),
            Delivery("opening", Event.OPENED, "mail", incident_id=closed, **sent),
            Delivery("unresolved", Event.REMINDER, "mail", incident_id=ongoing, **sent),
            Delivery("recent", Event.REPORT, "mail", **sent | {"created_at": day(98)}),
            Delivery("awaited", Event.REPORT, "mail", **sent),
            Delivery("awaited", Event.REPORT, "chat", day(0), day(0)),
        ]
        outbox.add(db, rows)
    clock.moment = day(99)
    assert "2 sent alerts" in cli("prune", "--older-than=90d", "--dry-run").stderr
    assert "1 sent alert." in cli("prune", "shop", "--older-than=90d").stderr
    cli("prune", "--older-than=90d")
    with on_both.store.read() as db:
        assert [row.alert_id for row in rows if not outbox.of_alert(db, row.alert_id)] == ["goes", "goes too"]


def test_nothing_goes_without_a_clear_policy(home, cli):
    assert "--older-than" in cli("prune", status=2).stderr
    for said, ages in {
        "Write it as 36h, 90d or 26w": ("90", "6m", "6 months", "d"),
        "duration": ("-1d", "99999w"),
    }.items():
        for age in ages:
            assert said in cli("prune", f"--older-than={age}", status=2).stderr
    assert "No page" in cli("prune", "absent", "--older-than=1d", status=2).stderr
