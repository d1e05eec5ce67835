"""Records where a service's linked and outside files lie, and the browser sessions that were signed out."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("service", sa.Column("places", sa.JSON(), nullable=True))
    op.create_table(
        "signout",
        sa.Column("session", sa.String(), primary_key=True),
        sa.Column("expires", sa.BigInteger(), nullable=False),
    )
