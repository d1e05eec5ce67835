from pathlib import Path

import click

from cli.options import by_option, incident_argument, terminal_options


@click.command("dismiss")
@terminal_options
@by_option
@click.option("--reason", default="", help="For the record.")
@incident_argument
def command(config: Path, state: Path | None, as_json: bool, by: str | None, reason: str, incident_id: str) -> None:
    """Close an inconclusive or stuck incident.

    The same failure opens no new one until the service has been healthy.
    """
    from cli.answering import answer
    from cli.record import Record, who

    answer(Record(config, state), incident_id, "dismiss", who(by), reason, as_json)
