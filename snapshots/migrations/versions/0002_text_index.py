"""Each page's text and sketches, and the full-text index."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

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


def upgrade() -> None:
    _create("page_texts", frame=sa.LargeBinary(), terms=sa.Text())
    _create("page_sketches", title=sa.Text(), text=sa.LargeBinary(), structure=sa.LargeBinary())
    for statement in _SQLITE if op.get_bind().dialect.name == "sqlite" else _POSTGRESQL:
        op.execute(statement)


def _create(table: str, **columns: sa.Text | sa.LargeBinary) -> None:
    op.create_table(
        table,
        sa.Column("page_id", ID, sa.ForeignKey("pages.id", ondelete="CASCADE"), nullable=False, primary_key=True),
        sa.Column("body_id", ID, nullable=False),
        sa.Column("recipe", sa.Text, nullable=False),
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
    )
