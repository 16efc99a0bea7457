"""The outlines of each page's first and latest good captures. From here on, a memory is written as MessagePack."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "outlines",
        sa.Column("page_id", ID, sa.ForeignKey("pages.id", ondelete="CASCADE"), nullable=False, primary_key=True),
        sa.Column("fingerprint", sa.Text, primary_key=True),
        sa.Column("checksum", sa.BigInteger, nullable=False),
        sa.Column("frame", sa.LargeBinary, nullable=False),
    )
