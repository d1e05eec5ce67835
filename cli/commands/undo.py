import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cli.options import config_option, open_state, state_option
from cli.output import say

if TYPE_CHECKING:
    from mayday.state import State
    from mayday.tools.api.messages import Undone


@click.command("undo")
@config_option
@state_option
@click.argument("incident", metavar="[ID]", required=False)
def command(config: Path, state: Path | None, incident: str | None) -> None:
    """Revert any unfinished trial, or incident ID's committed fix.

    It works from the journal alone, and needs no Temporal. Exit 1: something could not be put back.
    """
    from mayday.errors import UsageError
    from mayday.tools.changes.undoing import undo_everywhere

    folder = open_state(config, state, create=False)
    results = undo_everywhere(config.absolute(), folder, incident)
    lines = [line for result in results for line in result.lines]
    problems = [result.stuck for result in results if result.stuck]
    if incident and not lines and not problems:
        raise UsageError(f"the journal holds no fix of incident {incident} that is still in place")
    say("\n".join(lines) or "Nothing is unfinished.")
    for problem in problems:
        say(problem, err=True)
    if incident:
        _record(folder, incident, next(result for result in results if result.lines or result.stuck))
    sys.exit(1 if problems else 0)


def _record(state: "State", incident: str, done: "Undone") -> None:
    """Last, and only if it can be: an undo must work without the store."""

    from sqlalchemy.exc import SQLAlchemyError

    from cli.record import who
    from mayday.errors import UsageError
    from mayday.store import lookups
    from mayday.store.connection import Store
    from mayday.store.incident import undoing

    try:
        store = Store(state.database_url)
        if lookups.latest_event(store, incident, "kept"):
            undoing.record(store, incident, who(None), done)
    except (UsageError, SQLAlchemyError):
        say("The store does not answer, so the incident's page will not show this undo.", err=True)
