"""Times and durations as people write and read them."""

import re
from datetime import UTC, date, datetime, time

from analysis.base.errors import InputError

_UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_UNIT = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_AMOUNT = re.compile(rf"(\d+(?:\.\d+)?)\s*({_UNIT})\s*")
# Far beyond any real use, and far below what overflows a datetime.
_LONGEST_SECONDS = 100 * 365 * 86_400


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"


def parse_time(text: str, *, end_of_day: bool = False) -> datetime:
    """An ISO time, in UTC unless it gives an offset. A bare date is its first second, or with `end_of_day` its last."""
    text = text.strip()
    try:
        return datetime.combine(date.fromisoformat(text), time(23, 59, 59) if end_of_day else time(), UTC)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text.upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time. Write it as 2025-03-11 or 2025-03-11T00:36:48Z.") from None


def period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    """Either end may be left open. A bare date in `until` takes in that whole day."""
    return parse_time(since) if since else None, parse_time(until, end_of_day=True) if until else None


def parse_duration(value: object) -> float:
    """Seconds, from a number or from text such as "10m" or "1h 30m"."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d+(\.\d+)?(e-\d+)?", text):
        seconds = float(text)
    elif text and not _AMOUNT.sub("", text):
        seconds = sum(float(amount) * _UNIT_SECONDS[unit[0]] for amount, unit in _AMOUNT.findall(text))
    else:
        raise InputError(f'{value!r} is not a duration. Give seconds, or text such as "90s", "10m", "2h" or "7d".')
    if seconds > _LONGEST_SECONDS:
        raise InputError(f"{value!r} is longer than a hundred years. Give a shorter duration.")
    return seconds
