"""The time in a file's name."""

import re
from datetime import UTC, datetime, timedelta

from analysis.base.errors import InputError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*"
_GAP = r"[-_. ,]+"
_CLOCK = (
    r"(?:(?:t|[-_ ]+|\sat\s)?(?P<hour>[01]\d|2[0-3])[-_.:h]?(?P<minute>[0-5]\d)"
    r"(?:[-_.:m]?(?P<second>[0-5]\d)(?:\.\d+)?)?"
    r"(?P<offset>\+\d\d:?\d\d|(?<=:\d\d)-\d\d:\d\d)?)?"
)
_FORMS = [
    re.compile(rf"(?<!\d){date}{_CLOCK}(?!\d)")
    for date in (
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_YEAR}[-_. ](?P<month>\d\d?)[-_. ](?P<day>\d\d?)",
        rf"(?P<day>\d\d?)(?:{_GAP})?{_MONTH_NAME}(?:{_GAP})?{_YEAR}",
        rf"{_MONTH_NAME}(?:{_GAP})?(?P<day>\d\d?){_GAP}{_YEAR}",
    )
]
_DAY_FIRST = re.compile(rf"(?<!\d)(?P<day>\d\d?)[-_. ](?P<month>\d\d?)[-_. ]{_YEAR}{_CLOCK}(?!\d)")
_MONTH_FIRST = re.compile(rf"(?<!\d)(?P<month>\d\d?)[-_. ](?P<day>\d\d?)[-_. ]{_YEAR}{_CLOCK}(?!\d)")


def times_in(names: list[str]) -> dict[str, datetime]:
    """The time of each name that has one. Whether 01-02-2025 has its day first is decided by all the names together."""
    times = _read_all(names, _FORMS)
    rest = [name for name in names if name not in times]
    day_first, month_first = _read_all(rest, [_DAY_FIRST]), _read_all(rest, [_MONTH_FIRST])
    for chosen, other in ((day_first, month_first), (month_first, day_first)):
        if chosen == other or chosen.keys() > other.keys():
            return times | chosen
    unclear = next(name for name in rest if day_first.get(name) != month_first.get(name))
    raise InputError(f"In {unclear!r} the day or the month could come first. Name the files as 2025-03-11.html.")


def _read_all(names: list[str], forms: list[re.Pattern[str]]) -> dict[str, datetime]:
    return {name: moment for name in names if (moment := _read(name.lower(), forms))}


def _read(name: str, forms: list[re.Pattern[str]]) -> datetime | None:
    return next(filter(None, (_moment(found) for form in forms for found in form.finditer(name))), None)


def _moment(found: re.Match[str]) -> datetime | None:
    month = _MONTHS.index(found["month"]) + 1 if found["month"] in _MONTHS else int(found["month"])
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    offset = found["offset"] or "+0000"
    ahead = timedelta(hours=int(offset[1:3]), minutes=int(offset[-2:])) * (1 if offset[0] == "+" else -1)
    try:
        return datetime(int(found["year"]), month, int(found["day"]), hour, minute, second, tzinfo=UTC) - ahead
    except ValueError:
        return None
