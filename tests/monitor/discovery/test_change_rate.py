from datetime import timedelta
from math import exp, log
from random import Random
from statistics import fmean

import pytest

from analysis.base.codec import from_msgpack, to_msgpack
from analysis.base.times import parse_time
from analysis.detection.change_rate import DAY, ChangeRate, reads_otherwise
from analysis.detection.page_state import PageState
from monitor.home import SETTINGS_FILE
from monitor.pages.due_times import follow_changed_schedules
from reports.data.contents import gather
from reports.data.site_summary import sites_of
from tests.conftest import QUICK_SETTINGS, START


def checked_daily(story):
    change_rate = ChangeRate(0)
    for day, letter in enumerate(story, 1):
        change_rate = change_rate.after(day * DAY, letter == "c")
    return change_rate


def test_the_estimate_allows_for_missed_changes():
    assert checked_daily("ccc.cccc.c").per_day == pytest.approx(-log(2.5 / 10.5))
    assert (ChangeRate().per_day, checked_daily("...").per_day) == (None, 0)


@pytest.mark.parametrize("rate", [0.3, 5])
def test_the_schedule_settles_on_a_poisson_pages_rate(rate):
    random, change_rate, now, estimates = Random(1), ChangeRate(0), 0, []
    for _ in range(600):
        now += (gap := change_rate.interval(600, 30 * DAY))
        change_rate = change_rate.after(now, random.random() > exp(-rate * gap / DAY))
        estimates.append(change_rate.per_day)
    assert fmean(estimates[50:]) == pytest.approx(rate, rel=0.2)
    assert len(kept := to_msgpack(PageState(change_rate=change_rate))) < 1000
    assert from_msgpack(PageState, kept).change_rate == change_rate


def test_a_burst_of_checks_does_not_push_out_the_history():
    change_rate = before = checked_daily("c.c.")
    for minute in range(50):
        change_rate = change_rate.after(4 * DAY + 60 * minute, False)
    assert change_rate == before


def test_tokens_are_not_text():
    assert not reads_otherwise("Ray 7d3f9a01c2 at 2025-03-01T09:10:11Z", "Ray 88e1b2c3aa at 2025-03-02T10:00:59Z")
    assert not reads_otherwise("Né le 2025-03-01 09:10:11.5, «x»", "Né le 9:10:12, «x»")
    assert reads_otherwise("Sold out?", "Sold out!")
    assert reads_otherwise("Costs 12000000, opens 09:00", "Costs 13000000, opens 09:00")


def test_pages_are_checked_as_often_as_they_change(cli, home, site, clock):
    site["/busy"] = lambda _: f"<main><p>Story {len(site.requests)}"
    site["/quiet"] = lambda _: f"<main data-n={len(site.requests)}><p>Request a{len(site.requests):019}"
    waits = {"busy": [], "quiet": []}
    for name, own in waits.items():
        cli("add", site.url(f"/{name}"), f"--name={name}", "--schedule=adaptive")
        for _ in range(9):
            cli("check", name)
            own.append(parse_time(cli.json("show", name)["due_at"]) - clock.now())
            clock.moment += own[-1]
    assert waits["busy"][1] < waits["busy"][0] and waits["busy"][-1] == timedelta(hours=1)
    assert waits["quiet"][1] == 2 * waits["quiet"][0] and waits["quiet"][-1] == timedelta(days=7)
    busy, quiet = (cli.json("show", name) for name in waits)
    assert "or more often" in busy["estimate"] and quiet["changes_per_day"] == 0
    (row,) = sites_of(gather(home.store, START, clock.now(), None).digests)
    assert row.changes_per_day == pytest.approx(busy["changes_per_day"] / 2, rel=0.01)

    (home.path / SETTINGS_FILE).write_text(QUICK_SETTINGS.replace("[fetch]", 'adaptive_max = "2d"\n[fetch]'))
    home.reload_settings()
    follow_changed_schedules(home.store, home.settings.schedule)
    assert parse_time(cli.json("show", "quiet")["due_at"]) == clock.now() - timedelta(days=5)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('report = "adaptive"', "Only checks"),
        ('adaptive_min = "8d"', "is above"),
        ('check = "adaptiv"', "Did you mean 'adaptive'?"),
    ],
)
def test_bad_settings(cli, home, line, told):
    (home.path / SETTINGS_FILE).write_text(f"[schedule]\n{line}")
    assert told in cli("list", status=2).stderr
