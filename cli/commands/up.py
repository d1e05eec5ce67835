from pathlib import Path

import click

from cli.options import config_option, only_up, open_state, port_option, state_option


@click.command("up")
@config_option
@state_option
@port_option
def command(config: Path, state: Path | None, port: int) -> None:
    """Watch the services: Temporal, a worker, the tool server and the web page."""
    from cli.sharing import forker
    from mayday.config import load
    from mayday.errors import UsageError
    from worker.launch.up import up

    settings = load(config)
    folder = open_state(config, state)
    with only_up(folder):
        try:
            up(config.absolute(), folder, port, forker=forker())
        except UsageError as error:
            import asyncio

            from worker import failed_start

            asyncio.run(failed_start.tell_people(settings, folder, str(error)))
            raise
