"""Runs a wrapper through a page's history: for its values over time, and to see how its selectors would have fared."""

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
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.extractor import extract, read_fields
from analysis.selector_files.field_checks import FieldState, is_missing, updated_state
from analysis.selector_files.suggestions import alternatives, suggest
from monitor.base.page_secrets import secrets_of
from monitor.history.page_history import page_series
from monitor.home import Home
from monitor.pages.lookup import stored_input
from snapshots.tables.pages import Page

AUDIT_COLUMNS = ("page", "field", "selector", "rating", "worked", "captures", "sturdier", "sturdier_worked")
_CAPTURES_AUDITED = 100


def good_inputs(
    home: Home, page: Page, since: datetime | None = None, until: datetime | None = None, most: int | None = None
) -> Iterator[tuple[datetime, PageInput]]:
    """Oldest first. With `most`, that many spread over the history, the latest among them."""
    rows = [row for row in page_series(home, page, since, until) if row["verdict"] not in (None, Verdict.OUTAGE)]
    if most:
        rows = [row for row in rows if row["verdict"] != Verdict.UNCHANGED]
        rows = rows[:: -(len(rows) // most + 1)][::-1]
    for row in rows:
        if page_input := stored_input(home, row["capture_id"]):
            yield row["captured_at"], page_input


def values_over_time(
    home: Home, page: Page, wrapper: Wrapper, since: datetime | None, until: datetime | None
) -> Iterator[dict[str, Any]]:
    secrets = secrets_of(page)
    for captured_at, page_input in good_inputs(home, page, since, until):
        yield {
            "page": page.name,
            "capture_id": page_input.capture_id,
            "captured_at": captured_at,
            "values": hide_texts(extract(wrapper, page_input), secrets),
        }


def tally(home: Home, page: Page, wrapper: Wrapper, latest: PageInput) -> tuple[Counter[str], int]:
    """On how many captures each field gave values like those on `latest`, and how many captures were tried."""
    now = read_fields(wrapper, latest)
    usual = {one: updated_state(one, FieldState(""), now[one.path], 0).expectation for one in wrapper.walk()}
    worked: Counter[str] = Counter()
    tried = 0
    for _, page_input in good_inputs(home, page, most=_CAPTURES_AUDITED):
        tried += 1
        then = read_fields(wrapper, page_input)
        for one, expectation in usual.items():
            extracted = then[one.path]
            worked[one.path] += not is_missing(one, extracted) and not expectation.shortfalls(extracted, one.optional)
    return worked, tried


def suggestions(
    page_input: PageInput, text: str, engine: EngineName, language: Language, watched: tuple[Home, Page] | None
) -> list[dict[str, Any]]:
    """For a page that is watched, those that would have worked longest come first."""
    found = suggest(page_input, text, engine, language)
    wrapper = Wrapper("", tuple(Field(str(number), selector) for number, selector in enumerate(found)), engine)
    worked, tried = tally(*watched, wrapper, page_input) if watched and found else (Counter(), 0)
    records = [
        {"selector": selector, "count": len(extracted.values), "value": one_line(extracted.values[0], 60)}
        | ({"worked": worked[path], "captures": tried} if watched else {})
        for selector, (path, extracted) in zip(found, read_fields(wrapper, page_input).items(), strict=True)
    ]
    return sorted(records, key=lambda record: -worked[str(found.index(record["selector"]))])


def audit(home: Home, page: Page, wrapper: Wrapper) -> Iterator[dict[str, Any]]:
    for _, latest in good_inputs(home, page, most=1):
        others = {field.path: alternatives(wrapper, field.path, latest) for field in wrapper.walk()}
        worked, tried = tally(home, page, _with_rivals(wrapper, others), latest)
        now = read_fields(wrapper, latest)
        for field in wrapper.walk():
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


def _with_rivals(wrapper: Wrapper, others: dict[str, list[str]]) -> Wrapper:
    """With a field beside each for each of its other selectors, so that one pass through the history tries them all."""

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

    return Wrapper(wrapper.name, widened(wrapper.fields), wrapper.engine, namespaces=wrapper.namespaces)
