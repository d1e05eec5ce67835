"""The options that several commands share."""

from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from mayday.errors import UsageError

if TYPE_CHECKING:
    from mayday.state import State

DEFAULT_PORT = 8700

config_option = click.option(
    "--config", type=click.Path(path_type=Path), default="mayday.toml", show_default=True, help="The settings file."
)
state_option = click.option(
    "--state",
    type=click.Path(path_type=Path),
    help="The folder for all that Mayday stores.  [default: .mayday, beside the settings file]",
)
port_option = click.option(
    "--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True, help="The web page's port."
)


def open_state(config: Path, folder: Path | None, create: bool = True) -> "State":
    from mayday.state import State

    state = State(folder or config.parent / ".mayday")
    if not create and not (state.folder / "format").exists():
        raise UsageError(f"{state.folder} holds no state of Mayday's; give the folder with --state")
    return state.prepare()


def only_up(state: "State") -> IO[bytes]:
    lock = state.lock("up", patience=0.5)
    if lock is None:
        raise UsageError(f"another `mayday up` is using {state.folder}; stop it, or choose another --state")
    return lock
