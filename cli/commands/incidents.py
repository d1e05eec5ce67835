from pathlib import Path
from typing import TYPE_CHECKING

import click

from cli.options import terminal_options
from cli.output import report, table

if TYPE_CHECKING:
    from mayday.store.tables import Incident


def _cause(incident: "Incident") -> str:
    """An incident with no diagnosis shows what failed."""
    return "{layer}: {summary}".format_map(incident.diagnosis) if incident.diagnosis else incident.summary


@click.command("incidents")
@terminal_options
@click.option("--service", metavar="NAME", help="Only this service's.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option("--before", metavar="ID", help="Those older than this one.")
def command(
    config: Path, state: Path | None, as_json: bool, service: str | None, limit: int, before: str | None
) -> None:
    """List incidents, newest first."""
    from cli.record import Record
    from mayday.store import views
    from mayday.store.incident import incidents

    record = Record(config, state)
    rows = incidents.page(record.store, limit + 1, before and record.incident(before).id, service)
    if service and not rows:
        record.services((service,))  # a misspelled name must not pass for a quiet service
    rows, more = rows[:limit], rows[limit - 1].id if rows[limit:] else None
    cells = [(row.id, row.status, f"{row.opened_at:%Y-%m-%d %H:%M}", _cause(row)) for row in rows]
    text = table([("ID", "STATUS", "OPENED (UTC)", "DIAGNOSIS"), *cells]) if rows else "No incidents."
    text += f"\nThere are more: add --before {more}" if more else ""
    report(as_json, {"incidents": views.incident_views(record.store, rows), "next": more}, text)
