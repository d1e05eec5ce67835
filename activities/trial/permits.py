"""Anyone who can reach Temporal can start a `trial` workflow, so each of its writes needs a permit in the store."""

from temporalio import activity

from activities import signals
from activities.host import Ref, stored
from mayday.store.incident import documents

_PERMIT = "permit/"


def is_called_by_incident(ref: Ref) -> bool:
    return activity.info().workflow_id == signals.incident_workflow(ref.incident)


async def issue(ref: Ref, digest: str) -> None:
    if is_called_by_incident(ref):
        await stored(documents.keep, ref.incident, _PERMIT + digest, "")


async def is_permitted(ref: Ref, digest: str) -> bool:
    """A commit runs in the incident's own workflow, and only a trial that this workflow ordered has a permit."""
    if activity.info().workflow_type == "incident":
        return is_called_by_incident(ref)
    return bool(await stored(documents.under, ref.incident, _PERMIT + digest))
