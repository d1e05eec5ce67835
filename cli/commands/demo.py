from pathlib import Path

import click

from cli.options import open_state, port_option
from mayday.errors import UsageError


@click.command("demo")
@click.option(
    "--state",
    type=click.Path(path_type=Path),
    default=".mayday-demo",
    show_default=True,
    help="The folder for the patient's copy, and for all that Mayday stores.",
)
@port_option
def command(state: Path, port: int) -> None:
    """Watch a small CRM that you can break with a button."""
    from cli.sharing import forker
    from worker.launch.demo import demo

    folder = state.absolute()
    ours = open_state(folder / "mayday.toml", None)
    lock = ours.lock("up", patience=0.5)
    if lock is None:
        raise UsageError(f"another `mayday demo` is using {folder}; stop it, or choose another --state")
    with lock:
        demo(folder, ours, port, forker())
