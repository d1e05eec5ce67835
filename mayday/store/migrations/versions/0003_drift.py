"""Records how a kept fix makes production differ from its repository. Earlier fixes have no such record."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("incident", sa.Column("drift", sa.JSON(), nullable=True))
    op.add_column("service", sa.Column("drift", sa.JSON(), nullable=True))
