from pathlib import Path

import click

from cli.options import config_option, open_state, port_option, state_option


@click.command("web")
@config_option
@state_option
@port_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
def command(config: Path, state: Path | None, port: int, host: str) -> None:
    """Serve the War Room and the API."""
    from cli.running import until_stopped
    from mayday.config import LiveConfig
    from worker.launch.ports import listen

    settings, folder = LiveConfig(config, local=False, outward=False), open_state(config, state)
    listener = listen(host, port)

    from web.server import serve

    until_stopped(lambda stop: serve(settings, folder, listener, stop))
