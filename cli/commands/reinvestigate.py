from pathlib import Path

import click

from cli.options import by_option, incident_argument, terminal_options


@click.command("reinvestigate")
@terminal_options
@by_option
@click.option("--hint", default="", help="What the investigators should know.")
@incident_argument
def command(config: Path, state: Path | None, as_json: bool, by: str | None, hint: str, incident_id: str) -> None:
    """Begin an inconclusive or stuck incident again, with a new budget."""
    from cli.answering import answer
    from cli.explaining import hint_warning
    from cli.output import say
    from cli.record import Record, who

    answer(Record(config, state), incident_id, "reinvestigate", who(by), hint, as_json)
    if hint and (warning := hint_warning(config)):
        say(warning, err=True)
