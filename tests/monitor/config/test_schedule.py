from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from analysis.base.errors import InputError
from analysis.base.times import parse_duration, parse_time
from monitor.config.schedule import parse_schedule

BERLIN = ZoneInfo("Europe/Berlin")


def runs(text, start, number, zone=UTC):
    moments = [parse_time(start)]
    for _ in range(number):
        moments.append(parse_schedule(text).next_after(moments[-1], zone, moments[-1]))
    return [moment.astimezone(zone) for moment in moments[1:]]


@pytest.mark.parametrize(
    ("start", "days"), [("2025-03-28T12:00", [29, 30, 31, 1]), ("2025-10-24T12:00", [25, 26, 27, 28])]
)
def test_no_day_is_skipped_or_doubled_when_the_clocks_change(start, days):
    assert [run.day for run in runs("02:30", start, 4, BERLIN)] == days


@pytest.mark.parametrize("text", ["0 7 * * 0", "0 7 * * 7", "0 7 * * sun", "Sunday 7:00", "sun 07:00"])
def test_sunday_is_as_crontab_has_it(text):
    assert runs(text, "2025-03-03", 1) == [datetime(2025, 3, 9, 7, tzinfo=UTC)]


def test_a_day_and_a_weekday_are_alternatives():
    assert [run.day for run in runs("0 0 5 * 1", "2025-03-01", 3)] == [3, 5, 10]


def test_an_interval_keeps_its_beat_after_downtime():
    due = parse_time("2025-03-01")
    assert parse_schedule("6h").next_after(due + timedelta(hours=20), UTC, due) == due + timedelta(hours=24)


@pytest.mark.parametrize("text", ["", "25:00", "mondy 07:00", "0.5", "0 0 31 2 *", "61 * * * *", "-1", "nan"])
def test_a_bad_schedule_is_refused(text):
    with pytest.raises(InputError):
        parse_schedule(text)


@pytest.mark.parametrize(
    ("value", "seconds"), [(5, 5), (0.25, 0.25), ("10m", 600), ("1h 30min", 5400), ("2 days", 172800)]
)
def test_durations(value, seconds):
    assert parse_duration(value) == seconds
