"""An item may be a box, and an image may have tags."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("task", sa.Text, nullable=False, server_default="images"))
    op.add_column("items", sa.Column("tags", sa.Text))
    for name in ("given_tags", "label_tags", "suggested_tags"):
        op.add_column("results", sa.Column(name, sa.Text))
    op.create_table(
        "boxes",
        sa.Column("dataset_id", sa.Text, sa.ForeignKey("datasets.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("digest", sa.LargeBinary, nullable=False, index=True),
        sa.Column("id", sa.Text, nullable=False),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("x", "y", "width", "height")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("image_width", "image_height")),
    )
    op.create_table(
        "tag_results",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        *(sa.Column(name, sa.Integer, primary_key=True) for name in ("class_id", "position")),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ("given", "suggested")),
    )
