import sys
from pathlib import Path

import click

from cli.options import config_option
from cli.output import say
from mayday.plain import one_line


@click.command("check")
@config_option
def command(config: Path) -> None:
    """Read the settings file and run each check once.

    Exit 0: all pass. 1: some fail. 2: the file is wrong.
    """
    import tempfile

    from mayday.config import load

    settings = load(config, outward=False)

    from mayday.state import State
    from mayday.tools.site import Site

    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for service in settings.service:
            health = Site(service, State(Path(scratch)), config.absolute(), writable=False).health()
            failed |= not health.healthy
            for check, result in zip(service.check, health.checks, strict=True):
                verdict = "pass" if result.passed else "warn" if result.advisory else "FAIL"
                detail = one_line(result.detail, 200)
                if check.ping or check.reads_logs:
                    verdict, detail = "skip", "only a running Mayday can tell"
                say(f"{verdict}  {service.name}: {result.name}" + (f": {detail}" if detail else ""))
    sys.exit(1 if failed else 0)
