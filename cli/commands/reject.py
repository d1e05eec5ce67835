from pathlib import Path
from typing import Any

import click

from cli.options import decision_options


@click.command("reject")
@decision_options
def command(config: Path, state: Path | None, incident_id: str, by: str | None, **choices: Any) -> None:
    """Show the diff that an incident waits on, and reject it. The reason goes to the investigators."""
    from cli.answering import decide
    from cli.record import Record, who

    decide(Record(config, state), incident_id, approve=False, by=who(by), **choices)
