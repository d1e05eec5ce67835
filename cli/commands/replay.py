import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cli.options import config_option, open_state, state_option
from mayday.errors import UsageError

if TYPE_CHECKING:
    from cli.replaying import Narrator


@click.command("replay")
@config_option
@state_option
@click.option("--break", "stop_at", metavar="STEP", help="Stop in the debugger at the step of this number or name.")
@click.option("-v", "--verbose", is_flag=True, help="Show each step's arguments.")
@click.option("-q", "--quiet", is_flag=True, help="Show only the outcome.")
@click.argument("target", metavar="(ID | FILE.json)")
def command(config: Path, state: Path | None, stop_at: str | None, verbose: bool, quiet: bool, target: str) -> None:
    """Replay a workflow history against today's code, step by step.

    It touches no service. An incident's ID covers its child workflows too; a file needs no settings and no Temporal.
    Exit 0: it replays; 1: it does not; 2: there is no such history.
    """
    import asyncio
    import logging
    import signal

    from cli.replaying import Narrator
    from worker import history_file

    logging.getLogger("temporalio").setLevel(logging.CRITICAL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # nothing is written, and the workflow's code would catch it
    narrator = Narrator(stop_at, quiet, verbose)
    if target.endswith(".json") or not re.fullmatch(r"[\w.-]{1,250}", target) or os.path.isfile(target):
        asyncio.run(narrator.follow(history_file.read(Path(target))))
    else:
        asyncio.run(_by_id(narrator, target, config, state))
    narrator.conclude()


async def _by_id(narrator: "Narrator", target: str, config: Path, folder: Path | None) -> None:
    from activities.signals import incident_workflow
    from mayday.state import State
    from mayday.store.connection import Store
    from mayday.store.incident import incidents
    from temporal_client import histories
    from temporal_client.connection import connect

    url, address = os.environ.get("MAYDAY_DATABASE_URL"), os.environ.get("TEMPORAL_ADDRESS")
    try:
        state = open_state(config, folder, create=False)
        url = state.database_url
    except UsageError:
        if folder or not (url or address):
            raise
        state = State(config.parent / ".mayday")
    client = await connect(state, lazy=True) if address or state.temporal_ports else None
    store = Store(url) if url else None
    if store and (incident := incidents.get(store, target) or incidents.get(store, target.removeprefix("incident-"))):
        await narrator.follow_all(histories.family(store, client, incident))
        if not narrator.outcomes:
            raise UsageError(f"neither Temporal nor the archive has a history of {incident.id}")
        return
    for workflow_id in (target, incident_workflow(target)):
        try:
            if client and not narrator.outcomes:
                await narrator.follow_all(histories.live_family(client, workflow_id))
        except histories.TemporalAway:
            raise UsageError(f"there is no incident {target} in the store, and Temporal does not answer") from None
    if not narrator.outcomes:
        raise UsageError(f"there is no incident, workflow or file named {target}")
