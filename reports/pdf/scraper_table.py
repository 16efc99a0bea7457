"""What the first sheet leads with: how the wrappers stand, and those that broke or are at risk."""

from collections.abc import Iterator

from analysis.base.plain_text import counted
from reports.data.contents import Contents
from reports.data.coverage import Cause, Coverage
from reports.data.scraper_summary import ScraperSummary, by_cause
from reports.figures.sections import Column, Row, Section, table_sheets
from reports.figures.sheet import Sheet
from reports.messages.phrases import day

_COLUMNS = (
    Column("Scraper", 160),
    Column("Incident", 38, "right"),
    Column("Broke on", 56, "right"),
    Column("Days broken", 56, "right"),
    Column("State", 110),
    Column("Lost", 95),
)
_CAUSE_COLUMNS = (Column("Wrapper", 150), Column("Status", 52), Column("Why", 313))
_FEW_WRAPPERS = 6
_MOST_SHEETS = 4


def coverage_headline(coverage: Coverage) -> str:
    counts = " · ".join(f"{number:,} {status}" for status, number in coverage.counts.items())
    return f"{counted(coverage.total, 'wrapper')} now: {counts}"


def scraper_headline(contents: Contents) -> str:
    mended = sum(summary.is_mended for summary in contents.scrapers)
    parts = [f"{len(contents.scrapers):,} broken", f"{mended:,} of them mended"]
    if contents.scrapers:
        parts.append(f"{_days(sum(one.days_broken for one in contents.scrapers))} days broken in all")
    return "In this range: " + " · ".join([*parts, f"{len(contents.at_risk):,} at risk"])


def scraper_sections(contents: Contents) -> list[Section]:
    rows = [
        Row(
            (
                cause.title,
                str(cause.incident_id),
                day(cause.since),
                _days(cause.days_broken),
                scraper_state(cause),
                cause.loss,
            ),
            not cause.ended_at,
            _with_number(cause.reason, len(cause.others) + 1),
        )
        for cause in by_cause(contents.scrapers)
    ]
    sections = [Section("Broken and mended scrapers", _COLUMNS, rows, "No scraper was broken in this range.")]
    # Those with an incident are in the table above.
    if causes := [cause for cause in _causes(contents) if not cause.summary]:
        untold = list(map(_cause_row, sorted(causes, key=lambda cause: -len(cause.names))))
        sections.append(Section("Other wrappers that are not ok now", _CAUSE_COLUMNS, untold))
    if contents.at_risk:
        columns = (
            Column("Scraper", 130),
            Column("Selectors", 45, "right"),
            Column("They lean on positions or generated names", 340),
        )
        risks = [Row((name, f"{len(found):,}", found[0])) for name, found in contents.at_risk.items()]
        sections.append(Section("Scrapers at risk from fragile selectors", columns, risks, most_rows=8))
    return sections


def wrapper_sheets(contents: Contents) -> Iterator[Sheet]:
    """Yield sheets that name every wrapper that is not ok, if there are more than the first sheet is sure to name."""
    rows = [Row((name, cause.status, cause.why)) for cause in _causes(contents) for name in cause.names]
    if len(rows) > _FEW_WRAPPERS:
        subtitle = f"{counted(len(rows), 'wrapper')}, as they stood when this report was made"
        rest = "in “domdrift wrapper list”"
        yield from table_sheets("The wrappers that are not ok", subtitle, _CAUSE_COLUMNS, rows, _MOST_SHEETS, rest)


def _cause_row(cause: Cause) -> Row:
    """The cure follows the cause as a sentence of its own, and gets the second line."""
    why, _, cure = cause.why.partition(". ")
    return Row((cause.title, cause.status, _with_number(why, len(cause.names))), cause.status != "unwatched", cure)


def _with_number(why: str, wrappers: int) -> str:
    """Begin with the size of a group, which a long name pushes out of its column."""
    return f"All {wrappers:,}: {why}" if wrappers > 1 else why


def _causes(contents: Contents) -> list[Cause]:
    return contents.coverage.causes if contents.coverage else []


def scraper_state(one: ScraperSummary) -> str:
    if one.ended_at:
        return f"{'mended' if one.is_mended else 'closed'} on {day(one.ended_at)}"
    return "broken; a patch waits" if one.has_patch else "broken"


def _days(days: float) -> str:
    return f"{days:,.1f}"
