"""What is derived from each page's latest bodies: the text of its last good one, and sketches of its very last."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import zstandard
from sqlalchemy import ColumnElement, Connection, ScalarSelect, Table, delete, select

from analysis.base.codec import from_json, to_json
from analysis.base.verdicts import Verdict
from analysis.formats.page_format import PageText
from analysis.text.minhash import VALUE_BYTES, VALUES
from analysis.text.terms import Terms
from snapshots.db.prepared_statements import row_by, upsert
from snapshots.db.schema import assessments, captures, page_sketches, page_texts, pages
from snapshots.tables import text_index

_ROWS_AT_ONCE = 100

_Ids = tuple[int, int]  # Those of a first and a last page.


@dataclass(frozen=True)
class Source:
    """The capture that a page's row should come from, and what the row came from, if there is one."""

    capture_id: int
    body_id: int
    stored_body_id: int | None
    stored_key: str | None

    def is_stored(self, analysis_key: str) -> bool:
        return (self.stored_body_id, self.stored_key) == (self.body_id, analysis_key)


@dataclass(frozen=True)
class Sketches:
    title: str
    text: bytes
    structure: bytes
    failing: bool = False  # The body was judged an outage.


def text_sources(db: Connection, ids: _Ids) -> dict[int, Source]:
    return _sources(db, ids, page_texts, _latest(assessments.c.verdict != Verdict.OUTAGE))


def sketch_sources(db: Connection, ids: _Ids) -> dict[int, Source]:
    """Return each page's latest capture, outages included: a parked or "not found" page is one."""
    return _sources(db, ids, page_sketches, _latest())


def save_text(db: Connection, page_id: int, body_id: int, analysis_key: str, text: PageText, terms: Terms) -> None:
    row = {"page_id": page_id, "body_id": body_id, "analysis_key": analysis_key, "frame": _frame_of(text)}
    upsert(db, page_texts, row | {"terms": " ".join(terms.elements())})
    text_index.enter(db, page_id, terms)


def save_sketches(db: Connection, page_id: int, body_id: int, analysis_key: str, sketches: Sketches) -> None:
    row = {"page_id": page_id, "body_id": body_id, "analysis_key": analysis_key, "title": sketches.title}
    upsert(db, page_sketches, row | {"text": sketches.text, "structure": sketches.structure})


def terms_and_sketch(db: Connection, page_id: int, analysis_key: str, text: PageText) -> tuple[Terms, bytes] | None:
    """Return the page's stored terms and text sketch, if both were made from this very text under this key."""
    text_row = row_by(db, page_texts, "page_id", page_id)
    if text_row is None or text_row.analysis_key != analysis_key or text_row.frame != _frame_of(text):
        return None
    sketch_row = row_by(db, page_sketches, "page_id", page_id)
    if sketch_row is None or (sketch_row.body_id, sketch_row.analysis_key) != (text_row.body_id, analysis_key):
        return None
    return Terms(text_row.terms.split()), sketch_row.text


def drop_texts_without_source(db: Connection) -> None:
    """Delete the texts of pages that a new analysis has left with no good capture."""
    good = select(pages.c.id).where(_latest(assessments.c.verdict != Verdict.OUTAGE).is_not(None))
    db.execute(delete(page_texts).where(page_texts.c.page_id.not_in(good)))


def pages_with_text(db: Connection, ids: _Ids) -> set[int]:
    return set(db.scalars(select(page_texts.c.page_id).where(page_texts.c.page_id.between(*ids))))


def text_of(db: Connection, page_id: int) -> PageText | None:
    row = row_by(db, page_texts, "page_id", page_id)
    try:
        return from_json(PageText, json.loads(zstandard.decompress(row.frame))) if row else None
    except (zstandard.ZstdError, MemoryError, OverflowError):  # It is made again when the page next changes.
        return None


def all_terms(db: Connection) -> Iterator[tuple[int, Terms]]:
    query = select(page_texts.c.page_id, page_texts.c.terms).execution_options(yield_per=_ROWS_AT_ONCE)
    return ((page_id, Terms(terms.split())) for page_id, terms in db.execute(query))


def current_sketches(db: Connection, until: datetime | None = None) -> dict[int, Sketches]:
    """Return, by page, the sketches that stem from its latest body, or from the latest by that time."""
    latest = _latest(captures.c.captured_at <= until) if until else _latest()
    served, judged = captures.alias(), assessments.alias()
    query = (
        select(page_sketches, judged.c.verdict)
        .join_from(page_sketches, pages)
        .join(served, (served.c.id == latest) & (served.c.body_id == page_sketches.c.body_id))
        .join(judged, judged.c.capture_id == served.c.id)
    )
    return {
        row.page_id: Sketches(row.title, row.text, row.structure, row.verdict == Verdict.OUTAGE)
        for row in db.execute(query)
        if {len(row.text), len(row.structure)} <= {0, VALUES * VALUE_BYTES}
    }


def _frame_of(text: PageText) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(json.dumps(to_json(text)).encode())


def _latest(*conditions: ColumnElement[bool]) -> ScalarSelect[int]:
    """Select the id of a page's newest analysed capture that has a body."""
    own = captures.c.page_id == pages.c.id, captures.c.body_id.is_not(None)
    query = select(captures.c.id).join(assessments).where(*own, *conditions)
    return (
        query.order_by(captures.c.captured_at.desc(), captures.c.id.desc()).limit(1).correlate(pages).scalar_subquery()
    )


def _sources(db: Connection, ids: _Ids, table: Table, latest: ScalarSelect[int]) -> dict[int, Source]:
    source = captures.alias()
    query = (
        select(pages.c.id, source.c.id, source.c.body_id, table.c.body_id, table.c.analysis_key)
        .join_from(pages, source, source.c.id == latest)
        .outerjoin(table, (table.c.page_id == pages.c.id) & table.c.page_id.between(*ids))
        .where(pages.c.id.between(*ids))
    )
    return {page_id: Source(*rest) for page_id, *rest in db.execute(query)}
