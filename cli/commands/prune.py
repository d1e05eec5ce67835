from pathlib import Path

import click

from cli.options import config_option, state_option


@click.command("prune")
@config_option
@state_option
@click.option("--days", type=click.IntRange(1, 36500), required=True, help="Keep what closed within this many days.")
@click.option("--yes", is_flag=True, help="Delete them. Without it they are only counted.")
def command(config: Path, state: Path | None, days: int, yes: bool) -> None:
    """Delete old closed incidents, with their case files and histories."""
    from datetime import timedelta

    from cli.record import Record
    from mayday.store import pruning
    from mayday.store.tables import now

    store, before = Record(config, state).store, now() - timedelta(days=days)
    count = pruning.delete_closed(store, before) if yes else pruning.count_closed(store, before)
    found = f"{count} incident{'' if count == 1 else 's'} that closed before {before:%Y-%m-%d %H:%M} UTC"
    click.echo(f"Deleted {found}." if yes else f"Found {found}. Add --yes to delete.")
