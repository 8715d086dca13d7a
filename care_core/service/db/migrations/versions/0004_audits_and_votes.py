"""A dataset without labels is audited alone, so a result may have no suggested class. A dataset may have votes."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    with op.batch_alter_table("results") as results:
        results.alter_column("suggested_id", existing_type=sa.Integer, nullable=True)
    op.add_column("datasets", sa.Column("has_votes", sa.Boolean, nullable=False, server_default=sa.false()))
