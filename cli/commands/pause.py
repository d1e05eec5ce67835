import os
import signal
import subprocess
import sys
from pathlib import Path

import click

from cli.options import Duration, by_option, terminal_options
from cli.output import report, say
from mayday.errors import UsageError


class WithCommand(click.Command):
    """What follows `--` is a command to run, and not the names of services."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:at])
        ctx.params["words"] = args[at + 1 :] if at < len(args) else None
        return rest


@click.command("pause", cls=WithCommand)
@terminal_options
@by_option
@click.option("--for", "length", type=Duration(), help='Such as "30m".  [default: until `mayday resume`]')
@click.option("--wait", type=Duration(), default="5m", show_default=True, help="For a trial in flight to end.")
@click.option("--lease", type=Duration(), default="20s", show_default=True, help="How long a pause outlives kill -9.")
@click.argument("names", metavar="[SERVICE]... [-- COMMAND...]", nargs=-1)
def command(
    config: Path,
    state: Path | None,
    as_json: bool,
    by: str | None,
    length: float | None,
    wait: float,
    lease: float,
    names: tuple[str, ...],
    words: list[str] | None,
) -> None:
    """Have Mayday watch but change nothing, or hold it off while COMMAND runs.

    Without a SERVICE, it pauses all. It goes on once no trial is in flight, and exits as COMMAND does.
    """
    if words is not None and (length or not words):
        raise UsageError("give either --for, or -- and a command")
    from datetime import timedelta

    from cli.holding import await_calm, held
    from cli.record import Record, who
    from mayday.store import holds, tables, views

    record, by = Record(config, state), who(by)
    paused = [service.name for service in record.services(names)]
    if words is None:
        until = tables.now() + timedelta(seconds=length) if length else None
        for name in paused:
            holds.pause(record.store, name, by, until or holds.FOREVER)
        await_calm(record, paused, wait)
        end = f"{until:%Y-%m-%d %H:%M:%S} UTC" if until else "`mayday resume`"
        report(as_json, {"paused": paused, "until": views.iso(until)}, f"{', '.join(paused)}: paused until {end}")
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with held(record, paused, f"{by}, for {os.path.basename(words[0])!r}", lease):
        await_calm(record, paused, wait)
        status = _run(words)
    if as_json:
        report(True, {"paused": paused, "exit": status}, "")
    sys.exit(status)


def _run(words: list[str]) -> int:
    """Exit codes are a shell's."""
    try:
        child = subprocess.Popen(words)
    except OSError as error:
        say(f"mayday: cannot run {words[0]}: {error.strerror}", err=True)
        return 127 if isinstance(error, FileNotFoundError) else 126
    # The pause must last while the command winds down. Ctrl-C reaches it from the terminal, and must not come twice.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: child.send_signal(caught))
    status = child.wait()
    return 128 - status if status < 0 else status
