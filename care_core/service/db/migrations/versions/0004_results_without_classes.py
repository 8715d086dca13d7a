"""A dataset without labels is audited alone, so a result may have no suggested class."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    with op.batch_alter_table("results") as results:
        results.alter_column("suggested_id", existing_type=sa.Integer, nullable=True)
