"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

import click

from mayday.errors import UsageError

if TYPE_CHECKING:
    from mayday.state import State

DEFAULT_PORT = 8700
Command = TypeVar("Command", bound=Callable[..., Any])

config_option = click.option(
    "--config", type=click.Path(path_type=Path), default="mayday.toml", show_default=True, help="The settings file."
)
state_option = click.option(
    "--state",
    type=click.Path(path_type=Path),
    help="The folder for all that Mayday stores.  [default: .mayday, beside the settings file]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
incident_argument = click.argument("incident_id", metavar="ID")
by_option = click.option("--by", metavar="NAME", help="Who to record.  [default: your login name]")
port_option = click.option(
    "--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, show_default=True, help="The web page's port."
)


def terminal_options(command: Command) -> Command:
    return config_option(state_option(json_option(command)))


def decision_options(command: Command) -> Command:
    expected = click.option(
        "--approval", "expected", metavar="APPROVAL", help="Decide without a question, if this is the open approval."
    )
    yes = click.option("--yes", "-y", is_flag=True, help="Decide whichever approval is open, without a question.")
    reason = click.option("--reason", default="", help="For the record.")
    return terminal_options(by_option(expected(yes(reason(incident_argument(command))))))


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        from mayday.config.fields import seconds

        try:
            return seconds(value) or self.fail("it must be above zero", param, ctx)
        except ValueError as error:
            self.fail(str(error), param, ctx)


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
