from pathlib import Path

import click

from cli.options import incident_argument, terminal_options
from cli.output import report


@click.command("postmortem")
@terminal_options
@incident_argument
def command(config: Path, state: Path | None, as_json: bool, incident_id: str) -> None:
    """Print an incident's postmortem, as Markdown."""
    from cli.record import Record
    from mayday import postmortem

    record = Record(config, state)
    incident = record.incident(incident_id)
    data = postmortem.of_incident(record.store, incident).model_dump(mode="json")
    report(as_json, data, postmortem.markdown(record.store, incident).rstrip())
