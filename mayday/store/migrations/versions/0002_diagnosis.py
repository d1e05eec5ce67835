"""Gives each incident a diagnosis. Earlier incidents have none."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("incident", sa.Column("diagnosis", sa.JSON(), nullable=True))
