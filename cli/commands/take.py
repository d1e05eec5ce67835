from pathlib import Path

import click

from cli.options import Duration, by_option, incident_argument, terminal_options
from cli.output import report


@click.command("take")
@terminal_options
@by_option
@click.option("--wait", type=Duration(), default="5m", show_default=True, help="For a trial in flight to be reverted.")
@incident_argument
def command(config: Path, state: Path | None, as_json: bool, by: str | None, wait: float, incident_id: str) -> None:
    """Say "I have it": Mayday reverts its trial, stops writing, and goes on diagnosing.

    It returns once no trial is in flight. `mayday reinvestigate` hands the incident back.
    """
    from cli.answering import take_over
    from cli.holding import await_calm
    from cli.record import Record, who

    record, by = Record(config, state), who(by)
    incident = take_over(record, incident_id, by)
    await_calm(record, [incident.service], wait)
    if record.incident(incident.id).status == "verifying":
        rest = "Mayday's fix heals the service, so it stays while it soaks, and is rolled back only if it fails."
    else:
        rest = f"Mayday changes nothing on {incident.service} until `mayday reinvestigate {incident.id}` hands it back."
    report(as_json, {"incident": incident.id, "taken_by": by}, f"{incident.id}: {by} has it. {rest}")
