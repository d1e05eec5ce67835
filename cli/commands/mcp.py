from pathlib import Path

import click

from cli.options import config_option, open_state, state_option


@click.command("mcp")
@config_option
@state_option
@click.option("--read-only", is_flag=True, help="Serve stdio for an editor or assistant: no write, and no lock.")
def command(config: Path, state: Path | None, read_only: bool) -> None:
    """Run the tool server, which checks the services and applies the fixes."""
    from cli.running import until_stopped
    from mayday.config import LiveConfig

    settings, folder = LiveConfig(config, outward=not read_only), open_state(config, state)

    from mayday.tools.server import serving
    from mayday.tools.server.sites import Sites

    if read_only:
        from mayday.tools.server import reader

        reader.build(Sites(settings, folder, writable=False)).run("stdio")
    else:
        until_stopped(lambda stop: serving.serve(Sites(settings, folder), stop))
