"""Runs selectors on a page's analysed captures: for its values over time, and to see how they would have fared."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.base.secrets import hide_texts
from analysis.base.verdicts import Verdict
from analysis.dom.element_query import Language
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.items.list_checks import list_problems, without_settings
from analysis.items.problems import Symptom
from analysis.items.run_checks import RunExpectation
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import extract, read_fields
from analysis.selector_files.file_output import is_missing, run_selectors
from analysis.selector_files.suggestions import alternatives, suggest
from monitor.base.page_secrets import secrets_of
from monitor.home import Home
from monitor.pages.lookup import stored_input
from monitor.wrappers.kinds.interface import AUDIT_COLUMNS
from snapshots.tables import series
from snapshots.tables.pages import Page

_CAPTURES_AUDITED = 100
_OF_OTHER_ELEMENTS = (Symptom.FEW_ITEMS, Symptom.MANY, Symptom.FILL_RATE, Symptom.SHAPE)


def good_inputs(
    home: Home, page: Page, since: datetime | None = None, until: datetime | None = None, most: int | None = None
) -> Iterator[tuple[datetime, PageInput]]:
    """Yield the good captures, oldest first. With `most`, that many spread over the history, the latest among them."""
    with home.store.read() as db:
        rows = [row for row in series.rows(db, page.id, since, until) if row["verdict"] not in (None, Verdict.OUTAGE)]
    if most:
        rows = [row for row in rows if row["verdict"] != Verdict.UNCHANGED]
        rows = rows[:: -(len(rows) // most + 1)][::-1]
    for row in rows:
        if page_input := stored_input(home, row["capture_id"]):
            yield row["captured_at"], page_input


def values_over_time(
    home: Home, page: Page, file: SelectorFile, since: datetime | None, until: datetime | None
) -> Iterator[dict[str, Any]]:
    secrets = secrets_of(page)
    for captured_at, page_input in good_inputs(home, page, since, until):
        yield {
            "page": page.name,
            "capture_id": page_input.capture_id,
            "captured_at": captured_at,
            "values": hide_texts(extract(file, page_input), secrets),
        }


def tally(home: Home, page: Page, file: SelectorFile, latest: PageInput) -> tuple[Counter[str], int]:
    """Return on how many captures each field gave values like those on `latest`, and how many were tried."""
    now = run_selectors(file, latest)
    usual = without_settings(RunExpectation().after(now).lists, now.readings)
    worked: Counter[str] = Counter()
    tried = 0
    for _, page_input in good_inputs(home, page, most=_CAPTURES_AUDITED):
        tried += 1
        then = run_selectors(file, page_input)
        # Rivals have the same values as each other, and values may have been quite other on another day.
        unlike = {problem.field for problem in list_problems(usual, then) if problem.symptom in _OF_OTHER_ELEMENTS}
        worked.update(
            path for path, reading in then.readings.items() if reading.count and not reading.lack and path not in unlike
        )
    return worked, tried


def suggestions(
    page_input: PageInput, text: str, engine: EngineName, language: Language, watched: tuple[Home, Page] | None
) -> list[dict[str, Any]]:
    """Return selectors for a text. For a page that is watched, those that would have worked longest come first."""
    written = suggest(page_input, text, engine, language)
    file = SelectorFile("", tuple(Field(str(number), selector) for number, selector in enumerate(written)), engine)
    worked, tried = tally(*watched, file, page_input) if watched and written else (Counter(), 0)
    records = [
        {"selector": selector, "count": len(extracted.values), "value": one_line(extracted.values[0], 60)}
        | ({"worked": worked[path], "captures": tried} if watched else {})
        for selector, (path, extracted) in zip(written, read_fields(file, page_input).items(), strict=True)
    ]
    return sorted(records, key=lambda record: -worked[str(written.index(record["selector"]))])


def audit(home: Home, page: Page, file: SelectorFile) -> Iterator[dict[str, Any]]:
    for _, latest in good_inputs(home, page, most=1):
        others = {field.path: alternatives(file, field.path, latest) for field in file.walk()}
        worked, tried = tally(home, page, _with_rivals(file, others), latest)
        now = read_fields(file, latest)
        for field in file.walk():
            own, by_looks = worked[field.path], Selector.read(field.selector).is_brittle
            scores = {other: worked[_rival_path(field.path, number)] for number, other in enumerate(others[field.path])}
            sound = {other: score for other, score in scores.items() if not Selector.read(other).is_brittle}
            best = max(sound, key=sound.__getitem__, default=None)
            best = best if best and (sound[best] > own or (sound[best] == own and by_looks)) else None
            rating = (
                "broken"
                if not others[field.path] and own < tried and is_missing(field, now[field.path])
                else "fragile"
                if own < 0.9 * tried or by_looks
                else "sturdy"
            )
            values = page.name, field.path, field.selector, rating, own, tried, best, best and sound[best]
            yield dict(zip(AUDIT_COLUMNS, values, strict=True))


def _rival_path(path: str, number: int) -> str:
    return f"{path}\n{number}"


def _with_rivals(file: SelectorFile, others: dict[str, list[str]]) -> SelectorFile:
    """Return the file with a field for each other selector too, so that one pass through the history tries them all."""

    def widened(fields: tuple[Field, ...]) -> tuple[Field, ...]:
        rivals = (
            Field(_rival_path(field.path, number), selector, field.regex, field.jmespath)
            for field in fields
            for number, selector in enumerate(others[field.path])
        )
        return (
            *(Field(f.path, f.selector, f.regex, f.jmespath, f.optional, widened(f.fields)) for f in fields),
            *rivals,
        )

    return SelectorFile(file.name, widened(file.fields), file.engine, namespaces=file.namespaces)
