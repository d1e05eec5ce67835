"""Finds the commands. Each is the `command` of the module of its name in cli/commands/."""

import errno
import gc
import importlib
import logging
import pkgutil
import sys

import click

import cli.commands
from mayday.errors import UsageError
from mayday.plain import visible


class Commands(click.Group):
    """`--help` imports every command's module, so each imports what is slow inside its function."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(cli.commands.__path__))

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"cli.commands.{name}").command
        return command


@click.command(
    "mayday", cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="mayday")
def mayday() -> None:
    """Watches your services, proves a fix when one breaks, and leaves nothing behind when it is wrong."""


def main() -> None:
    gc.set_threshold(20_000)  # at the default, start-up walks what the imports have made again and again
    logging.basicConfig(format="%(asctime)s  %(message)s", datefmt="%H:%M:%S", level=logging.WARNING)
    logging.getLogger("mayday").setLevel(logging.INFO)
    try:
        mayday(prog_name="mayday")
    except UsageError as error:
        click.echo(f"mayday: {visible(str(error))}", err=True)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        where = f" at {visible(str(error.filename))}" if error.filename else ""
        click.echo(f"mayday: the disk is full{where}; free a few megabytes, or give --state on another disk", err=True)
        sys.exit(2)
