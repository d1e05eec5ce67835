"""Records the early warnings of each service, which belong to no incident."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("service", sa.Column("warnings", sa.JSON(), nullable=True))
