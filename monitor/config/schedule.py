"""Schedules: a daily time, a weekday and time, an interval, a cron expression as crontab reads it, or adaptive."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

from cronsim import CronSim, CronSimError

from analysis.base.errors import InputError, nearest_hint
from analysis.base.times import parse_duration

_WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
_TIME_OF_DAY = re.compile(r"(?:([a-z]+)\s+)?([01]?\d|2[0-3]):([0-5]\d)")
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_FORMS = 'Give a time ("03:00"), a weekday and time ("monday 07:00"), a duration ("6h") or five cron fields.'


@dataclass(frozen=True)
class Interval:
    length: timedelta

    def next_after(self, now: datetime, zone: tzinfo, last_due: datetime | None = None) -> datetime:
        if last_due is None or last_due > now:
            return now + self.length
        # Counted from the due time, so that slow rounds do not push the schedule later and later.
        return last_due + self.length * ((now - last_due) // self.length + 1)


@dataclass(frozen=True)
class Cron:
    expression: str

    def next_after(self, now: datetime, zone: tzinfo, last_due: datetime | None = None) -> datetime:
        return _next_run(self.expression, now.astimezone(UTC).replace(microsecond=0), zone)


@dataclass(frozen=True)
class Adaptive:
    """Its length is set anew for each page and check, from the page's rate of change."""

    length: timedelta = timedelta(days=1)

    def next_after(self, now: datetime, zone: tzinfo, last_due: datetime | None = None) -> datetime:
        return now + self.length


Schedule = Interval | Cron | Adaptive


def parse_schedule(text: str) -> Schedule:
    spelled = text.strip().lower()
    if spelled == "adaptive":
        return Adaptive()
    if found := _TIME_OF_DAY.fullmatch(spelled):
        return Cron(f"{int(found[3])} {int(found[2])} * * {_weekday_field(found[1])}")
    spelled = _NICKNAMES.get(spelled, spelled)
    if len(spelled.split()) == 5:
        return _cron(spelled)
    try:
        seconds = parse_duration(spelled)
    except InputError:
        raise InputError(f"{text!r} is not a schedule.{nearest_hint(spelled, ['adaptive'])} {_FORMS}") from None
    if seconds < 1:
        raise InputError(f"{text!r} is too short an interval. Give a second or more.")
    return Interval(timedelta(seconds=seconds))


# A round asks for each of its pages.
@lru_cache(maxsize=16)
def _next_run(expression: str, now: datetime, zone: tzinfo) -> datetime:
    # In the hour that repeats when clocks go back, the first answer can be the run that has just been made.
    runs = (run.astimezone(UTC) for run in CronSim(expression, now.astimezone(zone)))
    return next(run for run in runs if run > now)


def _weekday_field(name: str | None) -> str:
    if name in (None, "daily"):
        return "*"
    for number, weekday in enumerate(_WEEKDAYS):
        if name in (weekday, weekday[:3], weekday + "s"):
            return str(number)
    raise InputError(f"{name!r} is not a weekday.{nearest_hint(str(name), _WEEKDAYS) or ' ' + _FORMS}")


def _cron(expression: str) -> Cron:
    try:
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        cause = str(error).lower() or "it never comes"
        raise InputError(f"{expression!r} is not a cron expression: {cause}. {_FORMS}") from None
    return Cron(expression)
