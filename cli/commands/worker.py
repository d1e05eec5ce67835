from pathlib import Path

import click

from cli.options import config_option, open_state, state_option


@click.command("worker")
@config_option
@state_option
@click.option("--no-tool-server", is_flag=True, help="Do not start a tool server; `mayday mcp` runs apart.")
def command(config: Path, state: Path | None, no_tool_server: bool) -> None:
    """Run this host's worker, with its tool server."""
    import asyncio

    from cli.running import leave, until_stopped
    from mayday.config import LiveConfig

    settings, folder = LiveConfig(config), open_state(config, state)

    from worker.launch.supervisor import Supervisor
    from worker.launch.up import tool_server
    from worker.run import run

    async def work(stop: asyncio.Event) -> None:
        supervisor = Supervisor([] if no_tool_server else [tool_server(settings.path, folder)])
        working = asyncio.create_task(run(settings, folder))
        ends = [working, asyncio.create_task(stop.wait())]
        try:
            while not any(each.done() for each in ends):
                supervisor.tend()
                await asyncio.wait(ends, timeout=None if no_tool_server else 0.1, return_when=asyncio.FIRST_COMPLETED)
        finally:
            supervisor.stop()
        if working.done():
            working.result()
        leave()

    until_stopped(work)
