from pathlib import Path

import click

from cli.options import incident_argument, terminal_options
from cli.output import report, say, say_diff, table


@click.command("show")
@terminal_options
@incident_argument
def command(config: Path, state: Path | None, as_json: bool, incident_id: str) -> None:
    """Show an incident: its diagnosis, each step, and its diff.

    ID may be the last characters of an id, or `last`.
    """
    from cli.explaining import diagnosis_lines, hint_warning, status_line
    from cli.record import Record
    from mayday.explanation import explain
    from mayday.plain import one_line
    from mayday.rules.fixes.harm import Harm
    from mayday.rules.status import ANSWERABLE
    from mayday.store import views

    record = Record(config, state)
    incident = views.incident_with_events(record.store, record.incident(incident_id))
    name, events = incident["id"], incident["events"]
    steps = table([(event["at"][11:19], event["actor"], event["text"]) for event in events])
    heading = "\n".join(
        [
            f"{name}: {status_line(incident)}",
            *diagnosis_lines(explain(incident["diagnosis"], incident["status"])),
            f"Opened {incident['opened_at']}: {one_line(incident['summary'])}",
            one_line(Harm.model_validate(incident["harm"]).text),
        ]
    )
    report(as_json, incident, f"{heading}\n\n{steps}")
    if as_json:
        return
    for event in events:
        if event["kind"] in ("kept", "suggestion") and event["data"].get("diff"):
            say(f"\n{one_line(event['text'])}")
            say_diff(event["data"]["diff"])
    if incident["approval"]:
        from cli.answering import say_approval

        say()
        say_approval(incident["approval"])
        say(f"\nAnswer with `mayday approve {name}` or `mayday reject {name}`.")
    elif incident["status"] in ANSWERABLE:
        say(f"\n{one_line(incident['reason'])}\nAnswer with `mayday reinvestigate {name}` or `mayday dismiss {name}`.")
        if warning := hint_warning(config):
            say(warning)
