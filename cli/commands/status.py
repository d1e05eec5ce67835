import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from cli.options import terminal_options
from cli.output import report
from mayday.plain import one_line


@click.command("status")
@terminal_options
@click.argument("names", metavar="[SERVICE]...", nargs=-1)
def command(config: Path, state: Path | None, as_json: bool, names: tuple[str, ...]) -> None:
    """Show each service's health and pause, and its open incident with the diagnosis.

    Exit 0: all are healthy. 1: some fail, or are not being patrolled.
    """
    from cli.record import Record
    from mayday.config import ConfigError, load
    from mayday.store import holds, services, views
    from mayday.store.incident import incidents

    record = Record(config, state)
    shown = []
    for row in record.services(names):
        standing = services.standing(record.store, row.name)
        incident = incidents.get(record.store, standing.incident) if standing.incident else None
        timed = row.paused and row.paused_until != holds.FOREVER
        shown.append(
            views.service_view(row)
            | {
                "paused_by": row.paused_by if row.paused else None,
                "paused_until": views.iso(row.paused_until) if timed else None,
                "incident": incident and views.incident_views(record.store, [incident])[0],
                "unattended": views.unattended(record.store, row),
            }
        )
    lines, mistake = [line for service in shown for line in _lines(service)], None
    try:
        if config.exists():
            load(config, local=False, outward=False)
    except ConfigError as error:
        mistake = str(error)
        lines += ["", mistake, "A running Mayday keeps the last settings that it could read."]
    report(as_json, {"services": shown, "config_error": mistake}, "\n".join(lines))
    sys.exit(any(service["state"] != "healthy" for service in shown))


def _lines(service: dict[str, Any]) -> Iterator[str]:
    from cli.explaining import diagnosis_lines, status_line
    from mayday.explanation import explain

    yield f"{service['name']}: {service['state']}"
    if incident := service["incident"]:
        yield f"  incident {incident['id']}: {status_line(incident)}"
        yield from diagnosis_lines(explain(incident["diagnosis"]), "  ")
    if why := service["unattended"]:
        offer = "" if why["reason"] == "opening" else f" `mayday investigate {service['name']}` opens one now."
        yield f"  {one_line(why['text'])}{offer}"
    if service["state"] == "unknown":
        yield f"  no patrol since {service['patrolled_at'] or 'it was added'}; is `mayday up` running?"
    if service["paused"]:
        yield f"  paused by {service['paused_by']} until {service['paused_until'] or '`mayday resume`'}"
    for check in service["checks"]:
        if check["symptom"] != "ok":
            yield f"  {'warn' if check['advisory'] else 'FAIL'} {check['name']}: {one_line(check['detail'], 160)}"
    for drift in service["drift"]:
        yield f"  drift since {drift['incident']}: {one_line(drift['text'], 2000)}"
    for warning in service["warnings"]:
        yield f"  warning: {one_line(warning)}"
    if service["problem"]:
        yield f"  cannot be recorded: {one_line(service['problem'])}"
