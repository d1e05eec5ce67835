"""Records who has an incident, when it was noticed, when it will close or was undone, and Mayday's own trouble."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for name in ("taken_by", "trouble"):
        op.add_column("incident", sa.Column(name, sa.String(), nullable=True))
    for name in ("noticed_at", "closing_at", "undone_at"):
        op.add_column("incident", sa.Column(name, sa.DateTime(timezone=True), nullable=True))
    op.add_column("service", sa.Column("failing_since", sa.DateTime(timezone=True), nullable=True))

    incident = sa.table("incident", sa.column("id"), sa.column("undone_at"))
    event = sa.table("event", sa.column("incident_id"), sa.column("kind"), sa.column("at"), sa.column("data", sa.JSON))
    undone = (event.c.kind == "undone", event.c.data["stuck"].as_string().is_(None))
    first = sa.select(sa.func.min(event.c.at)).where(event.c.incident_id == incident.c.id, *undone)
    op.get_bind().execute(incident.update().values(undone_at=first.scalar_subquery()))
