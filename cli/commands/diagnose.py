import sys
from pathlib import Path

import click

from cli.options import terminal_options
from cli.output import report
from mayday.errors import UsageError
from mayday.plain import one_line


@click.command("diagnose")
@terminal_options
@click.argument("name", metavar="[SERVICE]", required=False)
def command(config: Path, state: Path | None, as_json: bool, name: str | None) -> None:
    """Look at each service once, and explain what is wrong. Nothing is changed or stored.

    Exit 0: all checks pass. 1: some fail. 2: the settings file is wrong.
    """
    from mayday.config import load

    settings = load(config, outward=False)
    services = [service for service in settings.service if name in (None, service.name)]
    if not services:
        known = ", ".join(service.name for service in settings.service)
        raise UsageError(f"there is no service named {name!r}; there are: {known}")

    from cli.explaining import diagnosis_lines
    from mayday.explanation import explain
    from mayday.state import State
    from mayday.tools.probes.diagnosing import diagnose
    from mayday.tools.site import Site

    folder, shown, lines = State(state or config.parent / ".mayday"), [], []
    for service in services:
        try:
            site = Site(service, folder, config.absolute(), writable=False)
        except OSError as error:
            raise UsageError(f"cannot read {error.filename}: {error.strerror}; run this as Mayday's user") from None
        found = diagnose(site)
        health, diagnosis = found.health, found.diagnosis
        condition = "healthy" if health.healthy else "failing"
        details = {"checks": health.model_dump(mode="json")["checks"], "diagnosis": diagnosis.model_dump(mode="json")}
        unjudged = [check.name for check in service.check if check.reads_logs]
        shown.append({"name": service.name, "state": condition, "unjudged": unjudged} | details)
        lines.append(f"{service.name}: {condition}")
        if health.healthy:
            lines += [f"  Worth a look: {one_line(finding.summary)}" for finding in diagnosis.findings]
        else:
            lines += diagnosis_lines(explain(diagnosis), "  ")
            lines += [f"  FAIL {check.name}: {one_line(check.detail, 160)}" for check in health.failing]
        lines += [
            f"  The check {check} follows the logs over time, so one look cannot judge it. `mayday status` can."
            for check in unjudged
        ]
    report(as_json, {"services": shown}, "\n".join(lines))
    sys.exit(any(service["state"] != "healthy" for service in shown))
