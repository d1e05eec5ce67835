import sys
from pathlib import Path

import click

from cli.options import Duration, config_option, state_option
from cli.output import say
from mayday.errors import UsageError


@click.command("drill")
@config_option
@state_option
@click.option("--at", "place", metavar="FILE:LINE", help="The value to break.  [default: the likeliest safe ones]")
@click.option("--value", help="With --at: what to put in its place.")
@click.option("--timeout", type=Duration(), default="5m", show_default=True, help="How long Mayday has to heal it.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--restore", is_flag=True, help="Only put back what a drill left, as after a power cut.")
@click.argument("service", required=False)
def command(
    config: Path,
    state: Path | None,
    place: str | None,
    value: str | None,
    timeout: float,
    yes: bool,
    restore: bool,
    service: str | None,
) -> None:
    """Break a config value on purpose, and watch Mayday heal it.

    It asks first, and puts the value back whatever happens. Exit 0: Mayday healed it. 1: it did not.
    """
    if value is not None and place is None:
        raise UsageError("--value needs --at FILE:LINE")
    from cli import drilling, guardian
    from cli.record import Record
    from mayday.config import load
    from mayday.onboarding.drill import sabotage

    config = config.absolute()
    settings = None if restore else drilling.target(load(config, outward=False), service)
    record = Record(config, state)
    lock = record.state.lock("drill")
    if lock is None:
        raise UsageError("another drill is running, or is still putting its value back")
    with lock:
        if sabotage.unfinished(record.state):
            guardian.restore(config, record)
        elif restore:
            say("No drill is unfinished.")
        if settings is None or sabotage.unfinished(record.state):
            sys.exit(bool(sabotage.unfinished(record.state)))
        try:
            site = sabotage.drill_site(settings, record.state, config)
            drilling.require_ready(record, site)
            candidates = drilling.choose(site, place, value)
            drilling.ask(settings, candidates, yes)
            healed = drilling.run(config, record, site, candidates, timeout, lock)
        finally:
            sabotage.forget(record.state)
        sys.exit(not healed or bool(sabotage.unfinished(record.state)))
