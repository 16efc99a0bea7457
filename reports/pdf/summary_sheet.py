"""The first sheet: the scrapers, the incidents, what changed most, what is failing, what was quiet."""

from analysis.base.plain_text import counted
from analysis.base.verdicts import Verdict
from reports.data.contents import Contents, by_importance
from reports.data.page_summary import RANKING_STRATEGY, Digest, changed_most, failed_most
from reports.figures.sections import Column, Row, Section, draw_sections
from reports.figures.sheet import BOTTOM, SMALL_SIZE, Sheet
from reports.figures.styles import ALARM, INK, MUTED
from reports.messages.phrases import day, percent
from reports.pdf.duplicate_table import duplicate_section
from reports.pdf.incident_table import incident_section
from reports.pdf.scraper_table import coverage_headline, scraper_headline, scraper_sections
from snapshots.tables.incidents import WRAPPER
from snapshots.tables.pages import State

_PAGE = Column("Page", 135)
_UNTOLD = {
    "not checked": "no check in this range",
    "not analysed": "captured, but not analysed yet",
    "new baseline": "a new baseline began, as when a redesign is accepted",
    "first capture": "a first capture only, so nothing to compare yet",
}


def summary_sheet(contents: Contents) -> Sheet:
    sheet = Sheet()
    coverage, digests = contents.coverage, contents.digests
    has_scrapers = bool(coverage or contents.scrapers)
    sheet.heading("Scrapers and their pages" if has_scrapers else "Changes in page structure", contents.scope)
    if not digests and not has_scrapers:
        sheet.line("No pages are watched." if contents.tag is None else "No page has this tag.", size=11, bold=True)
        sheet.line("Add one with “domdrift add URL”." if contents.tag is None else "“domdrift list” shows the tags.")
        return sheet
    if coverage:
        sheet.line(coverage_headline(coverage), size=11, bold=True, colour=ALARM if coverage.causes else INK)
    if has_scrapers:
        sheet.line(scraper_headline(contents), size=10)
    if digests:
        checks = sum(digest.checks for digest in digests)
        sheet.line(_headline(digests), size=10, bold=not has_scrapers)
        sheet.line(f"{counted(checks, 'check')} of {counted(len(digests), 'page')}. {_guide(contents)}")
    if contents.templates:
        sheet.line(f"{contents.templates} “domdrift classes groups” lists them.")
    others = [incident for incident in contents.incidents if incident.kind != WRAPPER]
    leading = scraper_sections(contents) if has_scrapers else []
    if others or not contents.incidents:
        leading.append(incident_section(others, contents.until))
    same = [duplicate_section(contents.duplicates)] if contents.duplicates else []
    draw_sections(sheet, [*leading, *_sections(contents), *same], BOTTOM - 16)
    if any(digest.changes for digest in digests):
        sheet.y = BOTTOM - 8
        meaning = f"Matched: the share of structure nodes that the {RANKING_STRATEGY} strategy paired"
        sheet.line(f"{meaning} across the page’s largest change.", size=SMALL_SIZE, colour=MUTED)
    return sheet


def _sections(contents: Contents) -> list[Section]:
    digests = contents.digests
    if not digests:
        return []
    untold, breaking = _untold(digests), _breaking(contents)
    if len(untold.rows) == len(digests):
        return [untold]
    sections = [breaking, _changed(contents), _failing(contents), untold, _quiet(digests)]
    return [section for section in sections if section.rows or section not in (breaking, untold)]


def _headline(digests: list[Digest]) -> str:
    statuses = [digest.status for digest in digests]
    if set(statuses) == {"not checked"}:
        return "No page was checked in this range. --since and --until choose another."
    if set(statuses) <= _UNTOLD.keys() - {"new baseline"}:
        return "There is nothing to compare yet: that takes two analysed captures of a page."
    major = sum(1 for digest in digests if digest.verdicts[Verdict.MAJOR])
    changed = f"{counted(len(changed_most(digests)), 'page')} changed" + (f" ({major:,} major)" if major else "")
    recovered = sum(1 for digest in digests if digest.last_outage and not digest.failing)
    parts = [changed, f"{statuses.count('failing'):,} failing" + (f", {recovered:,} recovered" if recovered else "")]
    if broke := sum(digest.was_broken for digest in digests):
        parts.append(f"{broke:,} broke a wrapper")
    shown = ("quiet", *(["not checked"] if "not checked" in statuses else []))
    return " · ".join([*parts, *(f"{statuses.count(status):,} {status}" for status in shown)])


def _guide(contents: Contents) -> str:
    if not contents.detailed:
        return "pages.csv lists them all."
    return f"Plots follow for {counted(len(contents.detailed), 'page')}; pages.csv lists them all."


def _changed(contents: Contents) -> Section:
    columns = [
        Column("Page", 255),
        Column("Changes", 45, "right"),
        Column("Severity", 42, "right"),
        Column("Matched", 45, "right"),
    ]
    columns += [Column("Largest on", 56, "right"), Column("Verdict", 72)]
    rows = []
    for digest in changed_most(contents.digests):
        if change := digest.largest_change:
            row = change.row
            numbers = f"{digest.changes:,}", str(row["severity"]), percent(change.share)
            cells = digest.page.name, *numbers, day(row["captured_at"])
            url = digest.change_url(contents.dashboard)
            rows.append(Row((*cells, row["verdict"]), row["verdict"] == Verdict.MAJOR, row["reason"], url))
    return Section("What changed most", columns, rows, "No change of structure was seen.", most_rows=30)


def _breaking(contents: Contents) -> Section:
    """Return the pages that broke a wrapper without a major change, as a renamed class does."""
    columns = [Column("Page", 215), Column("State", 60), Column("Read by", 170), Column("", 70)]
    rows = []
    for digest in by_importance(contents.digests):
        if digest.status in ("broken", "was broken"):
            url = digest.change_url(contents.dashboard)
            readers = ", ".join(contents.readers.get(digest.page.id, ()))
            cells = digest.page.name, digest.status, readers, "see the change" if url else ""
            rows.append(Row(cells, digest.is_broken, url=url))
    return Section("Pages that broke a wrapper without a major change", columns, rows, most_rows=12)


def _failing(contents: Contents) -> Section:
    columns = [
        _PAGE,
        Column("Failed checks", 90, "right"),
        Column("Last good", 60, "right"),
        Column("Last failure", 230),
    ]
    rows = []
    for digest in failed_most(contents.digests):
        if outage := digest.last_outage:
            failed = f"{digest.verdicts[Verdict.OUTAGE]:,} of {digest.checks:,}"
            last_good = day(digest.last_good["captured_at"] if digest.last_good else None)
            state = "still failing" if digest.failing else "recovered"
            cells = digest.page.name, failed, last_good, f"{state}: {outage['reason']}"
            readers = contents.readers.get(digest.page.id)
            rows.append(Row(cells, digest.failing, f"Read by {', '.join(readers)}" if readers else ""))
    return Section("What is failing", columns, rows, "No check failed.")


def _untold(digests: list[Digest]) -> Section:
    rows = [
        _checks_row(digest, _UNTOLD[digest.status])
        for digest in sorted(digests, key=lambda digest: digest.page.state == State.PAUSED)
        if digest.status in _UNTOLD
    ]
    return Section("Not checked or not compared", _checks_columns("Why"), rows)


def _quiet(digests: list[Digest]) -> Section:
    rows = [
        _checks_row(digest, "only the content changed" if digest.verdicts[Verdict.CONTENT] else "the same bytes")
        for digest in digests
        if digest.status == "quiet"
    ]
    return Section("What was quiet", _checks_columns("How quiet"), rows, "None.", most_rows=12)


def _checks_columns(remark: str) -> list[Column]:
    return [_PAGE, Column("Checks", 90, "right"), Column("Last check", 60, "right"), Column(remark, 230)]


def _checks_row(digest: Digest, remark: str) -> Row:
    paused = "paused; " if digest.page.state == State.PAUSED else ""
    return Row((digest.page.name, f"{digest.checks:,}", day(digest.last_checked_at), paused + remark))
