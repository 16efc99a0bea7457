"""How a report writes dates and shares. Times are in UTC."""

from datetime import UTC, datetime


def day(moment: datetime | None) -> str:
    return "never" if moment is None else moment.astimezone(UTC).date().isoformat()


def period(since: datetime, until: datetime) -> str:
    start, end = (f"{day(moment)} {moment.astimezone(UTC):%H:%M}" for moment in (since, until))
    return f"{start} to {end} UTC"


def percent(share: float | None) -> str:
    """Never rounds up to 100%, which would say that nothing changed."""
    if share is None:
        return "–"
    return "100%" if share >= 1 else f"{min(share, 0.999):.1%}"
