from pathlib import Path

import click

from cli.options import by_option, terminal_options
from cli.output import report
from mayday.errors import UsageError


@click.command("investigate")
@terminal_options
@by_option
@click.argument("name", metavar="SERVICE")
def command(config: Path, state: Path | None, as_json: bool, by: str | None, name: str) -> None:
    """Open an incident for a failing service that has none, such as after a dismissal."""
    from cli.answering import patrol_now
    from cli.record import Record, who
    from mayday.store.incident import incidents

    record = Record(config, state)
    (service,) = record.services((name,))
    incident = incidents.open_on_request(record.store, name, who(by))
    if incident is None:
        why = "is not being patrolled; is `mayday up` running?" if service.late else "passes its checks"
        raise UsageError(f"there is nothing to investigate: {name} {why}")
    patrol_now(record, [name])
    paused = f"; {name} is paused, so Mayday diagnoses it and changes nothing" if service.paused else ""
    report(as_json, {"incident": incident}, f"{incident} is open{paused}")
