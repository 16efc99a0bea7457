"""Each run of a scraper: a summary, and its recording and items, compressed. Its pages are in their captures."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from analysis.base.codec import from_json
from analysis.items.output import Item
from analysis.items.recording import Answer, Recording
from analysis.items.run_summary import RunSummary
from snapshots.db.prepared_statements import Prepared
from snapshots.db.schema import scraper_runs
from snapshots.tables.recordings import read_recording, stored_recording

_MOST_ITEM_BYTES = 2_000_000
# An upgrade puts a recording together from captures, and gives it no digest.
WAS_RUN = scraper_runs.c.source_digest != ""
_WITHOUT_CONTENT = select(*(column for column in scraper_runs.c if column.name != "content"))
_OF_CAPTURE = Prepared(
    select(scraper_runs.c.id, scraper_runs.c.problem, scraper_runs.c.source_digest)
    .where(scraper_runs.c.capture_id == bindparam("capture"), scraper_runs.c.scraper == bindparam("name"))
    .order_by(scraper_runs.c.id.desc())
)
_ADD = Prepared(insert(scraper_runs).returning(scraper_runs.c.id))


@dataclass(frozen=True)
class Run:
    id: int
    scraper: str
    part: str
    at: datetime
    capture_id: int | None  # Of the page that it was given, or else of its first. It is pruned with that.
    summary: RunSummary


def add(db: Connection, scraper: str, part: str, recording: Recording, summary: RunSummary, items: list[Item]) -> int:
    """Store a run, and return its id.

    For a page that is given, a good run stays, and one with a problem gives way. A pushed crawl is run again as each
    of its pages comes, and the later run takes the place of the earlier.
    """
    capture_ids = (answer.capture_id for answer in filter(None, (recording.page, *recording.answers)))
    row = {"scraper": scraper, "part": part, "at": recording.at, "capture_id": next(filter(None, capture_ids), None)}
    row |= vars(summary) | {"content": _content(recording, items)}
    if row["capture_id"] and (known := _OF_CAPTURE.first(db, name=scraper, capture=row["capture_id"])):
        if known.problem or not known.source_digest or (not recording.page and not summary.problem):
            db.execute(update(scraper_runs).where(scraper_runs.c.id == known.id).values(row))
        if recording.page or known.problem or not summary.problem:
            return int(known.id)
    return int(_ADD.first(db, **row).id)


def replace_result(db: Connection, run_id: int, summary: RunSummary, items: list[Item]) -> None:
    if kept := _read_content(db, run_id):
        content = _packed(kept | {"items": items})
        db.execute(update(scraper_runs).where(scraper_runs.c.id == run_id).values(**vars(summary), content=content))


def mark_good(db: Connection, run_id: int) -> None:
    db.execute(update(scraper_runs).where(scraper_runs.c.id == run_id).values(problem=None))


def of_scraper(db: Connection, scraper: str) -> list[Run]:
    """Return them oldest first."""
    query = _WITHOUT_CONTENT.where(scraper_runs.c.scraper == scraper, WAS_RUN).order_by(
        scraper_runs.c.at, scraper_runs.c.id
    )
    return [
        Run(row.id, row.scraper, row.part, row.at, row.capture_id, from_json(RunSummary, row._asdict()))
        for row in db.execute(query)
    ]


def recording_of(db: Connection, run_id: int, body_of: Callable[[int], bytes]) -> Recording | None:
    """Return None if the run is gone. `body_of` gives the body of a capture."""

    def read_body(answer: Answer) -> bytes:
        return body_of(answer.capture_id) if answer.capture_id else b64decode(answer.body)

    kept = _read_content(db, run_id)
    return read_recording(kept["recording"], read_body) if kept else None


def items_of(db: Connection, run_id: int) -> list[Item] | None:
    """Return None for a run from before items were kept."""
    return (_read_content(db, run_id) or {}).get("items")


def capture_ids(db: Connection, run_id: int | None) -> list[int]:
    recording = recording_of(db, run_id, lambda _: b"") if run_id else None
    answers = filter(None, (recording.page, *recording.answers)) if recording else ()
    return [answer.capture_id for answer in answers if answer.capture_id]


def _content(recording: Recording, items: list[Item]) -> bytes:
    def keep_body(answer: Answer) -> str:
        return "" if answer.capture_id else b64encode(answer.body).decode()

    return _packed({"recording": stored_recording(recording, keep_body), "items": items})


def _packed(content: dict[str, Any]) -> bytes:
    """Compress a run's content, with only the first of its items if they are too many."""
    text = json.dumps(content)
    if len(text) > _MOST_ITEM_BYTES and (size := len(json.dumps(items := content["items"]))) > _MOST_ITEM_BYTES:
        text = json.dumps(content | {"items": items[: len(items) * _MOST_ITEM_BYTES // size]})
    return zlib.compress(text.encode(), 3)


def _read_content(db: Connection, run_id: int) -> dict[str, Any] | None:
    content = db.scalar(select(scraper_runs.c.content).where(scraper_runs.c.id == run_id))
    return dict(json.loads(zlib.decompress(content))) if content else None
