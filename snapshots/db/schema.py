"""The tables as they stand after the last migration. docs/architecture.md describes the format."""

import re
from datetime import UTC, datetime, timedelta

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from analysis.base.measure_names import COLUMNS

REVISION = "0005"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# SQLite numbers rows by itself only in a column declared INTEGER, which holds 64 bits there.
Id = BigInteger().with_variant(Integer, "sqlite")


class Instant(TypeDecorator[datetime]):
    """Milliseconds since 1970 in UTC, because SQLite's own times lose their offset."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - _EPOCH) // _MILLISECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + value * _MILLISECOND


class Words(TypeDecorator[str]):
    """Text with U+FFFD for NUL, which PostgreSQL cannot hold, and for lone surrogates, which neither database can."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else _UNSTORABLE.sub("\ufffd", value)


def _owned_by(name: str, target: str, *, primary_key: bool = False) -> Column[int]:
    return Column(name, Id, ForeignKey(target, ondelete="CASCADE"), nullable=False, primary_key=primary_key)


def _of_scraper() -> Column[str]:
    return Column("scraper", Words, ForeignKey("scrapers.name", ondelete="CASCADE"), primary_key=True)


metadata = MetaData()

pages = Table(
    "pages",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Words, nullable=False, unique=True),
    Column("url", Words, nullable=False),
    Column("request_key", Words, nullable=False, unique=True),
    Column("site", Words, nullable=False),
    Column("rank", BigInteger),
    Column("state", Words, nullable=False),
    Column("options", JSON, nullable=False),
    Column("added_at", Instant, nullable=False),
    Column("due_at", Instant),
    Column("due_rule", Words),
    Column("verdict", Words),  # Of its latest analysed capture, so that a million can be counted.
    Column("moved_after_id", Id),  # The captures up to this one were of an earlier URL.
    Index("pages_by_url", "url"),
    Index("pages_by_due", "state", "due_at"),
    Index("pages_by_rule", "due_rule", "due_at"),
    Index("pages_by_verdict", "state", "verdict"),
    sqlite_autoincrement=True,
)

page_tags = Table(
    "page_tags",
    metadata,
    _owned_by("page_id", "pages.id", primary_key=True),
    Column("tag", Words, primary_key=True),
    Index("page_tags_by_tag", "tag"),
)

bodies = Table(
    "bodies",
    metadata,
    Column("id", Id, primary_key=True),
    Column("sha256", LargeBinary, nullable=False, unique=True),
    Column("size", BigInteger, nullable=False),
    Column("base_id", Id, ForeignKey("bodies.id")),
    Column("frame", LargeBinary, nullable=False),
    Index("bodies_by_base", "base_id"),
    sqlite_autoincrement=True,
)

captures = Table(
    "captures",
    metadata,
    Column("id", Id, primary_key=True),
    _owned_by("page_id", "pages.id"),
    Column("captured_at", Instant, nullable=False),
    Column("source", Words, nullable=False),
    Column("transport", Words, nullable=False),
    Column("request_key", Words),
    Column("body_id", Id, ForeignKey("bodies.id")),
    Column("status", Integer),
    Column("content_type", Words),
    Column("error", Words),
    Column("attempts", JSON, nullable=False),
    Index("captures_by_page", "page_id", "captured_at", "id"),
    Index("captures_by_body", "body_id"),
    sqlite_autoincrement=True,
)

backlog = Table(
    "backlog",
    metadata,
    _owned_by("capture_id", "captures.id", primary_key=True),
    _owned_by("page_id", "pages.id"),
    Index("backlog_by_page", "page_id"),
)

assessments = Table(
    "assessments",
    metadata,
    _owned_by("capture_id", "captures.id", primary_key=True),
    Column("verdict", Words, nullable=False),
    Column("reason", Words, nullable=False),
    Column("severity", Integer, nullable=False),
    Column("details", JSON(none_as_null=True)),
    Column("template_id", Id),
    *(Column(name, Float if name.endswith(("_depth", "_distance")) else Integer) for name in COLUMNS),
)

page_states = Table(
    "page_states",
    metadata,
    _owned_by("page_id", "pages.id", primary_key=True),
    Column("analysis_key", Words, nullable=False),
    Column("capture_id", Id, nullable=False),
    Column("captured_at", Instant, nullable=False),
    Column("frame", LargeBinary, nullable=False),
)

packed_trees = Table(
    "packed_trees",
    metadata,
    _owned_by("page_id", "pages.id", primary_key=True),
    Column("fingerprint", Words, primary_key=True),
    Column("checksum", BigInteger, nullable=False),
    Column("frame", LargeBinary, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Id, primary_key=True),
    _owned_by("page_id", "pages.id"),
    Column("capture_id", Id, nullable=False),
    Column("at", Instant, nullable=False),
    Column("kind", Words, nullable=False),
    Column("note", Words, nullable=False),
    Index("decisions_by_page", "page_id"),
    sqlite_autoincrement=True,
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", Id, primary_key=True),
    Column("page_id", Id, ForeignKey("pages.id", ondelete="CASCADE")),
    Column("kind", Words, nullable=False),
    Column("subject", Words, nullable=False),
    Column("state", Words, nullable=False),
    Column("ongoing", Boolean, nullable=False),
    Column("capture_id", Id),
    Column("baseline_id", Id),
    Column("noticed_at", Instant, nullable=False),
    Column("opened_at", Instant),
    Column("alerted_at", Instant),
    Column("closed_at", Instant),
    Column("note", Words, nullable=False),
    Column("evidence", JSON, nullable=False),
    Column("ending", Words),
    Column("history", JSON(none_as_null=True)),
    Index("incidents_by_page", "page_id", "ongoing"),
    Index("incidents_by_state", "state"),
    Index("incidents_by_time", "noticed_at"),
    sqlite_autoincrement=True,
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("alert_id", Words, nullable=False),
    Column("event", Words, nullable=False),
    Column("incident_id", Id, ForeignKey("incidents.id", ondelete="CASCADE")),
    Column("report", JSON(none_as_null=True)),
    Column("channel", Words, nullable=False),
    Column("state", Words, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("due_at", Instant, nullable=False),
    Column("delivered_at", Instant),
    Column("failures", Integer, nullable=False),
    Column("error", Words),
    Index("outbox_by_state", "state", "due_at"),
    Index("outbox_by_incident", "incident_id"),
    Index("outbox_by_alert", "alert_id"),
    sqlite_autoincrement=True,
)

text_changes = Table(
    "text_changes",
    metadata,
    _owned_by("page_id", "pages.id", primary_key=True),
    Column("at", Instant, nullable=False),
)

projects = Table(
    "projects",
    metadata,
    Column("name", Words, primary_key=True),
    Column("path", Words, nullable=False),
    Column("text", Words, nullable=False),
    Column("code", JSON, nullable=False),
    Column("machine", Words, nullable=False),
    Column("halted", Boolean, nullable=False),
    Column("listed_digest", Words, nullable=False),
)

scrapers = Table(
    "scrapers",
    metadata,
    Column("name", Words, primary_key=True),
    Column("project", Words, ForeignKey("projects.name", ondelete="CASCADE"), nullable=False),
    Column("target", Words, nullable=False),
    Column("unusable", Words),
    Column("unsettled", Integer, nullable=False),
    Column("incident_id", Id),
    Column("offer", JSON(none_as_null=True)),
    Column("takes", Words, nullable=False, server_default=""),
    Column("files", JSON(none_as_null=True)),
    Column("ran_at", Instant),
    Column("retry_at", Instant),
    Column("unwatched_since", Instant),
    Column("patched_at", Instant),
)

scraper_pages = Table(
    "scraper_pages",
    metadata,
    _owned_by("page_id", "pages.id", primary_key=True),
    _of_scraper(),
    Column("request", JSON, nullable=False),
    Column("is_start", Boolean, nullable=False),
    Column("is_used", Boolean, nullable=False),
    Column("is_broken", Boolean, nullable=False),
    Index("scraper_pages_by_scraper", "scraper"),
)

scraper_backlog = Table(
    "scraper_backlog",
    metadata,
    _of_scraper(),
    _owned_by("capture_id", "captures.id", primary_key=True),
    Index("scraper_backlog_by_capture", "capture_id"),
)

scraper_states = Table(
    "scraper_states",
    metadata,
    _of_scraper(),
    Column("part", Words, primary_key=True),
    Column("page_id", Id, ForeignKey("pages.id", ondelete="SET NULL")),
    Column("broken_since", Instant),
    Column("troubled_with", Words),  # The version of the source, while that is broken or cannot be run.
    Column("state", JSON, nullable=False),
    Index("scraper_states_by_page", "page_id"),
    Index("scraper_states_by_trouble", "troubled_with"),
    Index("scraper_states_by_break", "broken_since"),
)

scraper_runs = Table(
    "scraper_runs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("scraper", Words, ForeignKey("scrapers.name", ondelete="CASCADE"), nullable=False),
    Column("part", Words, nullable=False),
    Column("at", Instant, nullable=False),
    Column("capture_id", Id, ForeignKey("captures.id", ondelete="CASCADE")),
    Column("source_digest", Words, nullable=False),
    Column("item_count", Integer, nullable=False),
    Column("request_count", Integer, nullable=False),
    Column("filled", JSON, nullable=False),
    Column("digests", JSON, nullable=False),
    Column("problem", Words),
    Column("content", LargeBinary, nullable=False),
    Index("scraper_runs_by_scraper", "scraper", "at"),
    Index("scraper_runs_by_capture", "capture_id"),
    sqlite_autoincrement=True,
)

stylesheets = Table(
    "stylesheets",
    metadata,
    Column("sha256", Words, primary_key=True),
    Column("frame", LargeBinary, nullable=False),
)

capture_stylesheets = Table(
    "capture_stylesheets",
    metadata,
    _owned_by("capture_id", "captures.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("href", Words, nullable=False),
    Column("sha256", Words, nullable=False),
    Index("capture_stylesheets_by_sheet", "sha256"),
)

stylesheet_backlog = Table(
    "stylesheet_backlog",
    metadata,
    _owned_by("capture_id", "captures.id", primary_key=True),
    Column("page_id", Id, nullable=False),
)

marks = Table(
    "marks",
    metadata,
    Column("name", Words, primary_key=True),
    Column("at", Instant, nullable=False),
    Column("note", Words, nullable=False),
)

# The full-text index on it, page_index, differs between the databases; snapshots/tables/text_index.py knows both.
page_texts = Table(
    "page_texts",
    metadata,
    _owned_by("page_id", "pages.id", primary_key=True),
    Column("body_id", Id, nullable=False),
    Column("analysis_key", Words, nullable=False),
    Column("frame", LargeBinary, nullable=False),
    Column("terms", Words, nullable=False),
)

page_sketches = Table(
    "page_sketches",
    metadata,
    _owned_by("page_id", "pages.id", primary_key=True),
    Column("body_id", Id, nullable=False),
    Column("analysis_key", Words, nullable=False),
    Column("title", Words, nullable=False),
    Column("text", LargeBinary, nullable=False),
    Column("structure", LargeBinary, nullable=False),
)
