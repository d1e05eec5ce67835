from pathlib import Path

import click

from cli.options import terminal_options
from cli.output import report
from mayday.errors import UsageError


@click.command("ping")
@terminal_options
@click.option("--url", "show_url", is_flag=True, help="Do not ping; print the address that a job can POST to.")
@click.argument("service")
@click.argument("check")
def command(config: Path, state: Path | None, as_json: bool, show_url: bool, service: str, check: str) -> None:
    """Tell a ping check that its job has run."""
    from cli.record import Record
    from mayday.store import pings

    record = Record(config, state)
    awaited = pings.awaited(record.store)
    if (service, check) not in awaited:
        known = "; ".join(" ".join(pair) for pair in awaited) or "none"
        raise UsageError(f"{service} has no ping check named {check!r}; those that Mayday has watched: {known}")
    if not show_url:
        pings.record(record.store, service, check)
        if as_json:  # otherwise silent, as cron mails whatever a job prints
            report(True, {"service": service, "check": check}, "")
        return
    from mayday.config import load

    local = record.state.folder / "url"
    page = (config.exists() and load(config, local=False, outward=False).web.url) or (
        local.exists() and local.read_text()
    )
    if not page:
        raise UsageError("the page's address is unknown; start `mayday up`, or set `url` in [web]")
    if not record.state.has_token:
        raise UsageError("the address is signed with the page's token; set MAYDAY_TOKEN as it is set for the page")
    url = f"{page.rstrip('/')}/ping/{pings.key(record.state.token, service, check)}"
    report(as_json, {"service": service, "check": check, "url": url}, url)
