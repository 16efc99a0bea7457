"""The format of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")

_ENTER = "INSERT INTO page_index (rowid, terms) VALUES (new.page_id, new.terms);"
_LEAVE = "INSERT INTO page_index (page_index, rowid, terms) VALUES ('delete', old.page_id, old.terms);"
# The terms come cut and folded, and the ascii tokenizer leaves all other scripts as they are.
_SQLITE = (
    "CREATE VIRTUAL TABLE page_index USING fts5(terms, content=page_texts, content_rowid=page_id, tokenize=ascii)",
    f"CREATE TRIGGER page_index_insert AFTER INSERT ON page_texts BEGIN {_ENTER} END",
    f"CREATE TRIGGER page_index_delete AFTER DELETE ON page_texts BEGIN {_LEAVE} END",
    f"CREATE TRIGGER page_index_update AFTER UPDATE ON page_texts BEGIN {_LEAVE} {_ENTER} END",
)
_POSTGRESQL = (
    "CREATE TABLE page_index"
    " (page_id bigint PRIMARY KEY REFERENCES page_texts ON DELETE CASCADE, terms tsvector NOT NULL)",
    "CREATE INDEX page_index_by_term ON page_index USING gin (terms)",
)


def _owner(name: str, table: str, *, primary_key: bool = False) -> sa.Column[int]:
    return sa.Column(
        name, ID, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, primary_key=primary_key
    )


def upgrade() -> None:
    _create_pages()
    _create_captures()
    _create_derived()
    _create_alerts()
    _create_wrappers()
    _create_text_index()
    op.create_table(
        "marks",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
    )


def _create_pages() -> None:
    op.create_table(
        "pages",
        sa.Column("id", ID, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("request_key", sa.Text, nullable=False, unique=True),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("rank", sa.BigInteger),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("added_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("due_rule", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("pages_by_url", "pages", ["url"])
    op.create_index("pages_by_due", "pages", ["state", "due_at"])
    op.create_table(
        "page_tags", _owner("page_id", "pages", primary_key=True), sa.Column("tag", sa.Text, primary_key=True)
    )
    op.create_index("page_tags_by_tag", "page_tags", ["tag"])


def _create_captures() -> None:
    op.create_table(
        "bodies",
        sa.Column("id", ID, primary_key=True),
        sa.Column("sha256", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("base_id", ID, sa.ForeignKey("bodies.id")),
        sa.Column("frame", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("bodies_by_base", "bodies", ["base_id"])
    op.create_table(
        "captures",
        sa.Column("id", ID, primary_key=True),
        _owner("page_id", "pages"),
        sa.Column("captured_at", sa.BigInteger, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("transport", sa.Text, nullable=False),
        sa.Column("request_key", sa.Text),
        sa.Column("body_id", ID, sa.ForeignKey("bodies.id")),
        sa.Column("status", sa.Integer),
        sa.Column("content_type", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("attempts", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("captures_by_page", "captures", ["page_id", "captured_at", "id"])
    op.create_index("captures_by_body", "captures", ["body_id"])
    op.create_table("backlog", _owner("capture_id", "captures", primary_key=True), _owner("page_id", "pages"))
    op.create_index("backlog_by_page", "backlog", ["page_id"])
    op.create_table(
        "decisions",
        sa.Column("id", ID, primary_key=True),
        _owner("page_id", "pages"),
        sa.Column("capture_id", ID, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("decisions_by_page", "decisions", ["page_id"])


def _create_wrappers() -> None:
    op.create_table(
        "wrappers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "field_states",
        _owner("page_id", "pages", primary_key=True),
        sa.Column("wrapper", sa.Text, primary_key=True),
        sa.Column("field", sa.Text, primary_key=True),
        sa.Column("state", sa.JSON, nullable=False),
    )


def _create_derived() -> None:
    op.create_table(
        "assessments",
        _owner("capture_id", "captures", primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("severity", sa.Integer, nullable=False),
        sa.Column("details", sa.JSON),
        sa.Column("template_id", ID),
        *(sa.Column(f"{kind}_nodes", sa.Integer) for kind in ("structure", "content", "style", "script")),
        sa.Column("mean_depth", sa.Float),
        *(
            sa.Column(f"{strategy}_{measure}", sa.Float if "_" in measure else sa.Integer)
            for strategy in ("strict", "flexible", "aligned")
            for measure in ("matched", "cumulative", "changes", "change_depth", "leaf_distance")
        ),
    )
    op.create_table(
        "memories",
        _owner("page_id", "pages", primary_key=True),
        sa.Column("recipe", sa.Text, nullable=False),
        sa.Column("capture_id", ID, nullable=False),
        sa.Column("captured_at", sa.BigInteger, nullable=False),
        sa.Column("frame", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "outlines",
        _owner("page_id", "pages", primary_key=True),
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("frame", sa.LargeBinary, nullable=False),
    )


def _create_alerts() -> None:
    op.create_table(
        "incidents",
        sa.Column("id", ID, primary_key=True),
        sa.Column("page_id", ID, sa.ForeignKey("pages.id", ondelete="CASCADE")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "subject", "state")),
        sa.Column("ongoing", sa.Boolean, nullable=False),
        sa.Column("capture_id", ID),
        sa.Column("baseline_id", ID),
        sa.Column("noticed_at", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.BigInteger) for name in ("opened_at", "alerted_at", "closed_at")),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("evidence", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("incidents_by_page", "incidents", ["page_id", "ongoing"])
    op.create_index("incidents_by_state", "incidents", ["state"])
    op.create_index("incidents_by_time", "incidents", ["noticed_at"])
    op.create_table(
        "outbox",
        sa.Column("id", ID, primary_key=True),
        sa.Column("alert_id", sa.Text, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("incident_id", ID, sa.ForeignKey("incidents.id", ondelete="CASCADE")),
        sa.Column("report", sa.JSON),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("delivered_at", sa.BigInteger),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("outbox_by_state", "outbox", ["state", "due_at"])
    op.create_index("outbox_by_incident", "outbox", ["incident_id"])
    op.create_index("outbox_by_alert", "outbox", ["alert_id"])
    op.create_table(
        "text_changes", _owner("page_id", "pages", primary_key=True), sa.Column("at", sa.BigInteger, nullable=False)
    )


def _create_text_index() -> None:
    _create_text_table("page_texts", frame=sa.LargeBinary(), terms=sa.Text())
    _create_text_table("page_sketches", title=sa.Text(), text=sa.LargeBinary(), structure=sa.LargeBinary())
    for statement in _SQLITE if op.get_bind().dialect.name == "sqlite" else _POSTGRESQL:
        op.execute(statement)


def _create_text_table(table: str, **columns: sa.Text | sa.LargeBinary) -> None:
    op.create_table(
        table,
        _owner("page_id", "pages", primary_key=True),
        sa.Column("body_id", ID, nullable=False),
        sa.Column("recipe", sa.Text, nullable=False),
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
    )
