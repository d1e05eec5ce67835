from pathlib import Path

import click

from cli.options import terminal_options
from cli.output import report


@click.command("resume")
@terminal_options
@click.argument("names", metavar="[SERVICE]...", nargs=-1)
def command(config: Path, state: Path | None, as_json: bool, names: tuple[str, ...]) -> None:
    """End a pause. Mayday then deals with whatever still fails."""
    from cli.answering import patrol_now
    from cli.record import Record
    from mayday.store import holds

    record = Record(config, state)
    held = {service.name: holds.resume(record.store, service.name) for service in record.services(names)}
    resumed = [name for name, holders in held.items() if not holders]
    patrol_now(record, resumed)
    lines = [
        f"{name}: stays paused until this ends: {', '.join(holders)}" if holders else f"{name}: resumed"
        for name, holders in held.items()
    ]
    report(as_json, {"resumed": resumed, "held": [name for name in held if held[name]]}, "\n".join(lines))
