"""Scrapers and their runs, stylesheets, the history of an incident, and each page's latest verdict."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _scraper() -> sa.Column[str]:
    return sa.Column("scraper", sa.Text, sa.ForeignKey("scrapers.name", ondelete="CASCADE"), primary_key=True)


def _key(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, ID, sa.ForeignKey(target, ondelete="CASCADE"), nullable=False, primary_key=True)


def upgrade() -> None:
    _add_scrapers()
    _add_stylesheets()
    _add_endings()
    _add_verdicts()
    op.create_index("pages_by_rule", "pages", ["due_rule", "due_at"])


def _add_stylesheets() -> None:
    op.create_table(
        "stylesheets",
        sa.Column("sha256", sa.Text, primary_key=True),
        sa.Column("frame", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "capture_stylesheets",
        _key("capture_id", "captures.id"),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("href", sa.Text, nullable=False),
        sa.Column("sha256", sa.Text, nullable=False),
    )
    op.create_index("capture_stylesheets_by_sheet", "capture_stylesheets", ["sha256"])
    op.create_table("stylesheet_backlog", _key("capture_id", "captures.id"), sa.Column("page_id", ID, nullable=False))


def _add_endings() -> None:
    """Earlier formats said how an incident had ended only in its note."""
    op.add_column("incidents", sa.Column("ending", sa.Text))
    op.add_column("incidents", sa.Column("history", sa.JSON))
    op.execute(
        """UPDATE incidents SET ending = CASE
            WHEN state = 'dismissed' THEN 'passed'
            WHEN note = 'accepted as the new normal' THEN 'accepted'
            WHEN note = 'labelled a false alarm' THEN 'false-alarm'
            WHEN id IN (SELECT incident_id FROM outbox WHERE event = 'recovered') THEN 'recovered'
            WHEN note IN ('it recovered', 'the page came back', 'the content changed', 'the field works again')
                THEN 'recovered'
            ELSE 'resolved' END
        WHERE state IN ('resolved', 'dismissed')"""
    )


def _add_verdicts() -> None:
    op.add_column("pages", sa.Column("verdict", sa.Text))
    op.add_column("pages", sa.Column("moved_after_id", ID))
    op.execute(
        """UPDATE pages SET verdict = (
            SELECT assessments.verdict FROM captures JOIN assessments ON assessments.capture_id = captures.id
            WHERE captures.page_id = pages.id ORDER BY captures.captured_at DESC, captures.id DESC LIMIT 1)"""
    )
    op.create_index("pages_by_verdict", "pages", ["state", "verdict"])


def _add_scrapers() -> None:
    op.create_table(
        "projects",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("code", sa.JSON, nullable=False),
        sa.Column("machine", sa.Text, nullable=False),
        sa.Column("halted", sa.Boolean, nullable=False),
        sa.Column("listed_digest", sa.Text, nullable=False),
    )
    op.create_table(
        "scrapers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("project", sa.Text, sa.ForeignKey("projects.name", ondelete="CASCADE"), nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("unusable", sa.Text),
        sa.Column("faults", sa.JSON, nullable=False),
        sa.Column("unsettled", sa.Integer, nullable=False),
        sa.Column("incident_id", ID),
        sa.Column("offer", sa.JSON),
    )
    op.create_table(
        "scraper_pages",
        _key("page_id", "pages.id"),
        _scraper(),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("parent_id", ID, sa.ForeignKey("pages.id", ondelete="CASCADE")),
        sa.Column("parent_capture_id", ID),
        sa.Column("owns_page", sa.Boolean, nullable=False),
    )
    op.create_index("scraper_pages_by_scraper", "scraper_pages", ["scraper"])
    op.create_index("scraper_pages_by_parent", "scraper_pages", ["parent_id"])
    op.create_table(
        "scraper_states",
        _key("page_id", "pages.id"),
        _scraper(),
        sa.Column("broken_since", sa.BigInteger),
        sa.Column("state", sa.JSON, nullable=False),
    )
    op.create_index("scraper_states_by_scraper", "scraper_states", ["scraper"])
    op.create_index("scraper_states_by_break", "scraper_states", ["broken_since"])
    op.create_table(
        "scraper_runs",
        _key("capture_id", "captures.id"),
        _scraper(),
        sa.Column("source_digest", sa.Text, nullable=False),
        sa.Column("item_count", sa.Integer, nullable=False),
        sa.Column("request_count", sa.Integer, nullable=False),
        sa.Column("filled", sa.JSON, nullable=False),
        sa.Column("digests", sa.JSON, nullable=False),
        sa.Column("trail", sa.JSON, nullable=False),
        sa.Column("problem", sa.Text),
    )
    op.create_index("scraper_runs_by_scraper", "scraper_runs", ["scraper"])
