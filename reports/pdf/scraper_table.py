"""What the first sheet leads with: the scrapers that are broken, were mended, or are at risk."""

from analysis.base.plain_text import counted
from reports.data.contents import Contents
from reports.data.scraper_summary import ScraperSummary, by_cause
from reports.figures.sections import Column, Row, Section
from reports.messages.phrases import day

_COLUMNS = (
    Column("Scraper", 130),
    Column("Incident", 38, "right"),
    Column("Broke on", 56, "right"),
    Column("Days broken", 56, "right"),
    Column("State", 135),
    Column("Lost", 100),
)


def scraper_headline(contents: Contents) -> str:
    broken = [one for one in contents.scrapers if not one.ended_at]
    parts = [f"{counted(len(broken), 'scraper')} broken", f"{sum(one.is_mended for one in contents.scrapers):,} mended"]
    if contents.scrapers:
        parts.append(f"{_days(sum(one.days_broken for one in contents.scrapers))} days broken in all")
    return " · ".join([*parts, f"{len(contents.at_risk or ()):,} at risk"])


def scraper_sections(contents: Contents) -> list[Section]:
    rows = [
        Row(
            (one.title, str(one.incident_id), day(one.since), _days(one.days_broken), scraper_state(one), one.loss),
            not one.ended_at,
            one.reason,
        )
        for one in by_cause(contents.scrapers)
    ]
    sections = [Section("Broken and mended scrapers", _COLUMNS, rows, "No scraper was broken in this range.")]
    if contents.at_risk:
        columns = (
            Column("Scraper", 130),
            Column("Selectors", 45, "right"),
            Column("They lean on positions or generated names", 340),
        )
        risks = [Row((name, f"{len(found):,}", found[0])) for name, found in contents.at_risk.items()]
        sections.append(Section("Scrapers at risk from fragile selectors", columns, risks, most_rows=8))
    return sections


def scraper_state(one: ScraperSummary) -> str:
    if one.ended_at:
        return f"{'mended' if one.is_mended else 'closed'} on {day(one.ended_at)}"
    return "broken" + f"; a {'patch' if one.is_code else 'repair'} waits" * one.has_patch


def _days(days: float) -> str:
    return f"{days:,.1f}"
