import sys
from pathlib import Path

import click

from cli.options import terminal_options
from cli.output import report, say
from mayday.plain import one_line


@click.command("doctor")
@terminal_options
@click.option("--no-notices", is_flag=True, help="Send no test notice.")
def command(config: Path, state: Path | None, as_json: bool, no_notices: bool) -> None:
    """Find what would keep Mayday from working, and say how to put it right.

    It changes nothing, but asks each model once and sends each [[notify]] a test. Exit 1: something fails.
    """
    from mayday.config import load

    settings = load(config)

    from cli.examining import examine
    from mayday.state import State

    found = []
    for each in examine(settings, config.absolute(), State(state or config.parent / ".mayday"), not no_notices):
        found.append(each)
        if not as_json:
            say(f"{each.level.replace('fail', 'FAIL'):<6}{each.subject}: {one_line(each.text, 300)}")
            if each.remedy:
                say(f"      remedy: {one_line(each.remedy)}")
    failed, warned = (sum(each.level == level for each in found) for level in ("fail", "warn"))
    report(as_json, {"findings": [each._asdict() for each in found]}, f"\n{failed} failed, {warned} to look at.")
    sys.exit(bool(failed))
