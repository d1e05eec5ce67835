"""The Reviewer's look back at an incident that has closed."""

from temporalio import activity

from activities.host import Ref, host, note_once, stored, tool
from mayday.rules import events
from mayday.rules.investigation.retrospective import Signs, look_back
from mayday.store.incident import incidents
from mayday.store.incident import review as record
from mayday.tools.api import table
from mayday.tools.api.client import ToolRefused, ToolsUnreachable

LOOKS_BACK = 7 * 86400


@activity.defn(name="write_retrospective")
async def write_retrospective(ref: Ref) -> None:
    incident = await stored(incidents.get, ref.incident)
    health = await stored(record.opening_health, ref.incident)
    service = host().config.current.service_named(ref.service)
    if incident is None or health is None or service is None:
        return
    briefs = [event for event in await stored(incidents.events, ref.incident) if event.kind == "brief"]
    errors = briefs[0].data["errors"] if briefs else []
    opened = incident.opened_at.timestamp()
    noticed = (incident.noticed_at or incident.opened_at).timestamp()  # a pause is no delay in noticing
    healthy = incident.last_healthy_at.timestamp() if incident.last_healthy_at else None
    previous = await stored(record.previous_end, incident)
    since = max(previous.timestamp() if previous else 0, opened - LOOKS_BACK)
    try:
        early = await tool(
            table.early_signs, ref.service, incident=ref.incident, since=since, until=healthy or 0, errors=errors
        )
    except (ToolRefused, ToolsUnreachable):  # do not retry: the notice of the incident's end waits for this activity
        early = Signs()
    found = look_back(noticed, healthy, not health.healthy, early.signs, errors, service.interval)
    await note_once(ref, "", events.LookedBack(**found.model_dump(exclude={"text"})), "reviewer", found.text)
