"""Watches a recovery, and tells a failure that comes back from a different one."""

from temporalio import activity

from activities.host import Ref, host, step_key, stored, tool
from activities.trial.holding import Held, hold
from mayday.rules.diagnosis.sameness import is_another_failure
from mayday.rules.health import Health
from mayday.rules.watch import recovery_seconds
from mayday.store.incident import incidents, recovering
from mayday.tools.api import table
from mayday.tools.api.client import ToolRefused


@activity.defn(name="watch_recovery")
async def watch_recovery(ref: Ref) -> Held:
    flaps = await stored(incidents.recent_recoveries, ref.service)
    seconds = recovery_seconds(host().service(ref.service).policy.soak, flaps)

    async def count_down() -> None:
        await stored(recovering.count_down, ref.incident, step_key("passing"), seconds)

    async def is_dismissed() -> bool:
        incident = await stored(incidents.get, ref.incident)
        return incident is not None and incident.answer == "dismiss"

    held = await hold(ref.service, seconds, on_start=count_down, ends_early=is_dismissed)
    return held.model_copy(update={"superseded": await is_superseded(ref, held.health)})


async def is_superseded(ref: Ref, health: Health, is_spent: bool = False) -> bool:
    """Whether the incident's own failure has ended, and these checks fail for another cause.

    If its budget `is_spent`, another cause is enough, even though the checks never passed in between.
    An incident that a person has taken is never superseded, because the next one would write under their hands.
    """
    has_passed = not health.healthy and await stored(recovering.has_passed, ref.incident)
    if health.healthy or not (has_passed or is_spent):
        return False
    incident = await stored(incidents.get, ref.incident)
    if incident and not incident.taken_by and await is_another(ref, health):
        return True
    if has_passed:
        await stored(recovering.fails_again, ref.incident, step_key("failing_again"), health)
    return False


async def is_another(ref: Ref, health: Health) -> bool:
    earlier, symptoms = await stored(recovering.failures, ref.incident)
    try:
        found = await tool(table.diagnose, ref.service)
    except ToolRefused:
        return False
    return not found.health.healthy and is_another_failure(earlier, found.diagnosis, bool(symptoms & health.symptoms))
