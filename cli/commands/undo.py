import sys
from pathlib import Path

import click

from cli.options import config_option, open_state, state_option


@click.command("undo")
@config_option
@state_option
@click.argument("incident", metavar="[ID]", required=False)
def command(config: Path, state: Path | None, incident: str | None) -> None:
    """Revert any unfinished trial, or incident ID's committed fix.

    It works from the journal alone, and needs no Temporal. Exit 1: something could not be put back.
    """
    from mayday.errors import UsageError
    from mayday.tools.undoing import undo_everywhere

    results = undo_everywhere(config.absolute(), open_state(config, state, create=False), incident)
    lines = [line for result in results for line in result.lines]
    problems = [result.stuck for result in results if result.stuck]
    if incident and not problems and not any(line.startswith(f"{incident}:") for line in lines):
        raise UsageError(f"the journal holds no fix of incident {incident} that is still in place")
    click.echo("\n".join(lines) or "Nothing is unfinished.")
    for problem in problems:
        click.echo(problem, err=True)
    sys.exit(1 if problems else 0)
