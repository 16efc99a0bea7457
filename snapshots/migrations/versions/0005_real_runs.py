"""A wrapper is judged as a whole.

Each run of a scraper has a recording, and a spider has one state, not one for each page. A file of selectors is a
wrapper like any other, with one incident, not one for each field on each page.
"""

import json
import zlib
from collections import Counter, defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from snapshots.migrations.selector_files_0005 import move_selector_files

revision = "0005"
down_revision = "0004"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_SUMMARY = ("source_digest", "item_count", "request_count", "filled", "digests", "problem")
_PROBLEM = ("field", "symptom", "text", "lost", "callback")
_RUNS_AT_A_TIME = 500

Json = dict[str, Any]


def upgrade() -> None:
    db = op.get_bind()
    links, states = (db.execute(sa.select(_table(name))).all() for name in ("scraper_pages", "scraper_states"))
    # A copy, as the old table's indexes and keys have the names that the new one needs.
    op.execute("CREATE TABLE old_scraper_runs AS SELECT * FROM scraper_runs")
    for name in ("scraper_pages", "scraper_states", "scraper_runs"):
        op.drop_table(name)
    _add_tables()
    projects = {row.name: row.code["kind"] for row in db.execute(sa.select(_table("projects")))}
    tables = {
        name: _table(name)
        for name in ("captures", "pages", "scrapers", "scraper_pages", "scraper_states", "scraper_runs")
    }
    for row in db.execute(sa.select(tables["scrapers"])).all():
        own = [[kept for kept in rows if kept.scraper == row.name] for rows in (links, states)]
        _Scraper(db, tables, row, projects[row.project], *own).move()
    op.drop_table("old_scraper_runs")
    op.drop_column("scrapers", "faults")
    op.execute("UPDATE projects SET listed_digest = ''")
    move_selector_files(db)
    _rename_derived_tables()
    _complete_incidents(db)


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind(), resolve_fks=False)


def _rename_derived_tables() -> None:
    """Make them anew, as what they hold is of an earlier analysis and would not be read."""
    op.drop_table("memories")
    op.drop_table("outlines")
    op.create_table(
        "page_states",
        _key("page_id", "pages.id"),
        sa.Column("analysis_key", sa.Text, nullable=False),
        sa.Column("capture_id", ID, nullable=False),
        sa.Column("captured_at", sa.BigInteger, nullable=False),
        sa.Column("frame", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "packed_trees",
        _key("page_id", "pages.id"),
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("frame", sa.LargeBinary, nullable=False),
    )
    op.drop_column("assessments", "version")
    for name in ("page_texts", "page_sketches"):
        op.execute(f"ALTER TABLE {name} RENAME COLUMN recipe TO analysis_key")


def _complete_incidents(db: sa.Connection) -> None:
    """Note which have shown a patch, so that it is not told again. Put old notes into their histories."""
    incidents = _table("incidents")
    for row in db.execute(sa.select(incidents).where(incidents.c.kind == "wrapper")).all():
        if (row.evidence.get("findings") or {}).get("diff"):
            evidence = row.evidence | {"has_had_patch": True}
            db.execute(sa.update(incidents).where(incidents.c.id == row.id).values(evidence=evidence))
    for row in db.execute(sa.select(incidents).where(incidents.c.note != "")).all():
        if not row.history:
            at = datetime.fromtimestamp((row.closed_at or row.opened_at or row.noticed_at) // 1000, UTC)
            history = [{"at": at.isoformat(), "action": "note", "note": row.note}]
            db.execute(sa.update(incidents).where(incidents.c.id == row.id).values(history=history))


def _scraper(*, primary_key: bool = True) -> sa.Column[str]:
    key = sa.ForeignKey("scrapers.name", ondelete="CASCADE")
    return sa.Column("scraper", sa.Text, key, primary_key=primary_key, nullable=False)


def _key(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, ID, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False, primary_key=True)


def _add_tables() -> None:
    op.add_column("scrapers", sa.Column("takes", sa.Text, nullable=False, server_default=""))
    op.add_column("scrapers", sa.Column("files", sa.JSON))
    for name in ("ran_at", "retry_at", "unwatched_since", "patched_at"):
        op.add_column("scrapers", sa.Column(name, sa.BigInteger))
    op.create_table(
        "scraper_pages",
        _key("page_id", "pages.id"),
        _scraper(),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("is_start", sa.Boolean, nullable=False),
        sa.Column("is_used", sa.Boolean, nullable=False),
        sa.Column("is_broken", sa.Boolean, nullable=False),
    )
    op.create_table("scraper_backlog", _scraper(), _key("capture_id", "captures.id"))
    op.create_table(
        "scraper_states",
        _scraper(),
        sa.Column("part", sa.Text, primary_key=True),
        sa.Column("page_id", ID, sa.ForeignKey("pages.id", ondelete="SET NULL")),
        sa.Column("broken_since", sa.BigInteger),
        sa.Column("troubled_with", sa.Text),
        sa.Column("state", sa.JSON, nullable=False),
    )
    op.create_table(
        "scraper_runs",
        sa.Column("id", ID, primary_key=True),
        _scraper(primary_key=False),
        sa.Column("part", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("capture_id", ID, sa.ForeignKey("captures.id", ondelete="CASCADE")),
        sa.Column("source_digest", sa.Text, nullable=False),
        sa.Column("item_count", sa.Integer, nullable=False),
        sa.Column("request_count", sa.Integer, nullable=False),
        sa.Column("filled", sa.JSON, nullable=False),
        sa.Column("digests", sa.JSON, nullable=False),
        sa.Column("problem", sa.Text),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("scraper_pages_by_scraper", "scraper_pages", ["scraper"])
    op.create_index("scraper_backlog_by_capture", "scraper_backlog", ["capture_id"])
    op.create_index("scraper_states_by_page", "scraper_states", ["page_id"])
    op.create_index("scraper_states_by_break", "scraper_states", ["broken_since"])
    op.create_index("scraper_states_by_trouble", "scraper_states", ["troubled_with"])
    op.create_index("scraper_runs_by_scraper", "scraper_runs", ["scraper", "at"])
    op.create_index("scraper_runs_by_capture", "scraper_runs", ["capture_id"])


class _Scraper:
    """Moves one scraper's rows. A trail was the captures that led to a page, and then the page's own."""

    def __init__(
        self, db: sa.Connection, tables: dict[str, sa.Table], row: Any, kind: str, links: list[Any], states: list[Any]
    ) -> None:
        self._db, self._tables, self._row, self._links, self._states = db, tables, row, links, states
        self._is_spider = kind == "scrapy"
        self._is_given_pages = not self._is_spider and not any(link.origin == "start" for link in links)
        self._takes = "nothing" if self._is_spider else "page" if kind == "command" else ""
        self._runs: dict[int, tuple[int, Json]] = {}  # The id and the summary of each, by its capture.
        self._fault = next(iter(row.faults.values()), None)

    def move(self) -> None:
        self._move_links()
        self._move_runs()
        if self._is_spider:
            moved = {"": self._move_spiders_states()} if self._states else {}
        else:
            used = {link.page_id for link in self._links if link.origin == "start"}
            kept = [state for state in self._states if self._is_given_pages or state.page_id in used]
            moved = {
                self._part(state.page_id): self._move_state(state)
                for state in kept[: None if self._is_given_pages else 1]
            }
        offer, part = self._row.offer, self._part(self._row.offer["page_id"]) if self._row.offer else ""
        values = {
            "takes": self._takes,
            "unusable": None,
            "ran_at": max((_milliseconds(state.state["checked_at"]) for state in self._states), default=None),
            "unwatched_since": 0 if self._fault else None,
            "offer": offer | {"part": part, "run_id": moved[part], "chosen": dict(offer["chosen"])}
            if offer and part in moved
            else sa.null(),
        }
        scrapers = self._tables["scrapers"]
        self._db.execute(sa.update(scrapers).where(scrapers.c.name == self._row.name).values(values))

    def _part(self, page_id: int) -> str:
        return str(page_id) if self._is_given_pages else ""

    def _move_links(self) -> None:
        """The pages that were added for it are fetched by its runs from now on."""
        pages = self._tables["pages"]
        for link in self._links:
            request = {name: link.request[name] for name in ("url", "method", "body", "callback")}
            row = {"page_id": link.page_id, "request": request, "is_start": link.origin == "start", "is_used": True}
            row["is_broken"] = any(old.page_id == link.page_id and old.broken_since is not None for old in self._states)
            self._db.execute(sa.insert(self._tables["scraper_pages"]), row | {"scraper": self._row.name})
            options = self._db.execute(sa.select(pages.c.options).where(pages.c.id == link.page_id)).scalar_one()
            if link.owns_page and not options.get("pushed"):
                changed = {"options": options | {"scraped": "shared"}, "due_at": None, "due_rule": None}
                self._db.execute(sa.update(pages).where(pages.c.id == link.page_id).values(changed))

    def _move_runs(self) -> None:
        columns = [sa.column(name, sa.JSON) for name in ("filled", "digests", "trail")]
        columns += map(sa.column, ("capture_id", "scraper", "source_digest", "item_count", "request_count", "problem"))
        old, last = sa.table("old_scraper_runs", *columns), 0
        query = sa.select(old).where(old.c.scraper == self._row.name).order_by(old.c.capture_id).limit(_RUNS_AT_A_TIME)
        while rows := self._db.execute(query.where(old.c.capture_id > last)).all():
            for row in rows:
                summary, page_id = (
                    {name: getattr(row, name) for name in _SUMMARY},
                    self._capture(row.capture_id).page_id,
                )
                part = str(page_id) if self._is_spider else self._part(page_id)
                self._runs[row.capture_id] = self._add_run(part, row.trail, summary, row.capture_id), summary
            last = rows[-1].capture_id

    def _move_state(self, old: Any) -> int | None:
        kept = old.state
        checked, worked = (self._run_for(self._part(old.page_id), kept[name]) for name in ("checked", "worked"))
        self._add_state(
            self._part(old.page_id),
            old,
            kept["summary"],
            checked,
            worked,
            [["", kept["expectation"]]],
            kept["problems"],
        )
        return checked

    def _run_for(self, part: str, trail: list[Json]) -> int | None:
        if not trail or self._capture(trail[-1]["capture_id"]) is None:
            return None
        capture_id = trail[-1]["capture_id"]
        return (
            self._runs[capture_id][0]
            if capture_id in self._runs
            else self._add_run(part, trail, _sum_of([]), capture_id)
        )

    def _move_spiders_states(self) -> int | None:
        """Its pages' latest captures together stand for its latest run, and their last good ones for a good run."""
        linked = {link.page_id for link in self._links}
        states = sorted(
            [old for old in self._states if old.page_id in linked] or self._states,
            key=lambda old: len(old.state["checked"]),
        )
        broken = [old for old in states if old.broken_since is not None]
        summary = _sum_of([old.state["summary"] for old in states])
        checked = self._joined_run([old.state["checked"] for old in states])
        worked = self._joined_run([old.state["worked"] for old in states]) if broken else checked
        by_callback = defaultdict(list)
        for old in states:
            by_callback[_callback_of(old)].append(old.state["expectation"])
        expectations = [[name, _joined_expectation(alike)] for name, alike in by_callback.items()]
        problems = {
            (*problem[:2], _callback_of(old)): [*problem, _callback_of(old)]
            for old in broken
            for problem in old.state["problems"]
        }
        shown = next(
            (old for old in (broken or states) if self._row.offer and old.page_id == self._row.offer["page_id"]), None
        )
        shown = shown or next(iter(broken), None) or next((old for old in states if old.state["items"]), states[0])
        self._add_state("", shown, summary, checked, worked, expectations, list(problems.values()))
        return checked

    def _joined_run(self, trails: list[list[Json]]) -> int | None:
        visits: dict[str, Json] = {}
        for visit in (*(trail[-1] for trail in trails if trail), *(visit for trail in trails for visit in trail)):
            if self._capture(visit["capture_id"]):
                visits.setdefault(json.dumps([visit["request"][name] for name in ("url", "method", "body")]), visit)
        joined = list(visits.values())
        return self._add_run("", joined, _sum_of([]), joined[0]["capture_id"]) if joined else None

    def _add_state(
        self,
        part: str,
        old: Any,
        summary: Json,
        checked: int | None,
        worked: int | None,
        expectations: list[Any],
        problems: list[Any],
    ) -> None:
        is_broken = old.broken_since is not None
        state = {
            name: old.state[name]
            for name in ("checked_at", "items", "worked_digest", "worked_items", "blame", "excused")
        }
        state |= {
            "summary": summary,
            "run_id": checked,
            "capture_id": old.state["checked"][-1]["capture_id"],
            "worked_run_id": worked,
            "broken_run_id": checked if is_broken else None,
            "expectation": {"callbacks": {name: _with_fields_by_name(usual) for name, usual in expectations}},
            "problems": [dict(zip(_PROBLEM, problem, strict=False)) for problem in problems] if is_broken else [],
            "fault": self._fault,
        }
        row = {"scraper": self._row.name, "part": part, "page_id": old.page_id, "broken_since": old.broken_since}
        row["troubled_with"] = summary["source_digest"] if is_broken or self._fault else None
        self._db.execute(sa.insert(self._tables["scraper_states"]), row | {"state": state})

    def _add_run(self, part: str, trail: list[Json], summary: Json, capture_id: int) -> int:
        own = self._capture(capture_id)
        trail = [visit for visit in (*trail, *self._fetched_with(own)) if self._capture(visit["capture_id"])]
        answers = [self._answer(visit) for visit in trail]
        recording = {
            "at": datetime.fromtimestamp(own.captured_at / 1000, UTC).isoformat(),
            "answers": answers,
            "visits": [self._visit(number, answer) for number, answer in enumerate(answers)],
            "page": answers[0] if self._is_given_pages else None,
            "url": answers[0]["request"]["url"] if self._is_given_pages else None,
        }
        row = {"scraper": self._row.name, "part": part, "at": own.captured_at, "capture_id": capture_id}
        row |= summary | {"content": zlib.compress(json.dumps({"recording": recording}).encode())}
        runs = self._tables["scraper_runs"]
        return int(self._db.execute(sa.insert(runs).returning(runs.c.id), row).scalar_one())

    def _fetched_with(self, own: Any) -> list[Json]:
        """Return the captures of the other pages that a function asked for, as they were at that time."""
        captures, visits = self._tables["captures"], []
        for link in (link for link in self._links if link.origin == "requested" and link.parent_id == own.page_id):
            query = sa.select(captures.c.id).where(captures.c.page_id == link.page_id, captures.c.body_id.is_not(None))
            nearest = self._db.scalar(query.order_by(sa.func.abs(captures.c.captured_at - own.captured_at)).limit(1))
            visits += [{"request": link.request, "capture_id": nearest}] if nearest else []
        return visits

    def _answer(self, visit: Json) -> Json:
        capture = self._capture(visit["capture_id"])
        return {
            "request": {name: visit["request"][name] for name in ("url", "method", "body", "callback")},
            "status": 200 if capture.status in (None, 304) else capture.status,
            "headers": [["Content-Type", capture.content_type]] if capture.content_type else [],
            "url": capture.attempts[-1]["url"] if capture.attempts else None,
            "capture_id": capture.id,
        }

    def _visit(self, number: int, answer: Json) -> Json:
        request, summary = answer["request"], self._runs.get(answer["capture_id"], (0, _sum_of([])))[1]
        page_id = self._capture(answer["capture_id"]).page_id
        onward = {link.request["callback"] for link in self._links if link.parent_id == page_id} - {None}
        return {
            "request": request,
            "answers": [number],
            "is_start": any(link.page_id == page_id and link.origin == "start" for link in self._links),
            "items": summary["item_count"],
            "values": sum(summary["filled"].values()),
            "requests": dict.fromkeys(onward, 1) if summary["request_count"] else {},
        }

    def _capture(self, capture_id: int) -> Any:
        captures = self._tables["captures"]
        return self._db.execute(sa.select(captures).where(captures.c.id == capture_id)).first()


def _with_fields_by_name(expectation: Json) -> Json:
    return expectation | {"fields": {field["name"]: field for field in expectation["fields"]}}


def _callback_of(state: Any) -> str:
    return state.state["checked"][-1]["request"]["callback"] or "parse"


def _sum_of(summaries: list[Json]) -> Json:
    """A run with no digest of its source is one that was put together here, and is not replayed."""
    counts = {name: sum(summary[name] for summary in summaries) for name in ("item_count", "request_count")}
    filled = sum((Counter(summary["filled"]) for summary in summaries), Counter[str]())
    problem = next((summary["problem"] for summary in summaries if summary["problem"]), None)
    return counts | {"source_digest": "", "filled": dict(filled), "digests": {}, "problem": problem}


def _joined_expectation(pages: list[Json]) -> Json:
    """Return what all of a callback's pages had in common. How much they give together is learned anew."""
    giving = [page for page in pages if page["presence"]["ever"]] or pages
    common = set.intersection(*({field["name"] for field in page["fields"]} for page in giving))
    callbacks = {
        name: presence for page in pages for name, presence in page["callbacks"].items() if presence["run"] > 0
    }
    fields = [field for field in giving[0]["fields"] if field["name"] in common]
    return giving[0] | {
        "fields": fields,
        "callbacks": callbacks,
        "items": min((page["items"] for page in giving), key=lambda items: items["least"]),
    }


def _milliseconds(time: str) -> int:
    return round(datetime.fromisoformat(time).timestamp() * 1000)
