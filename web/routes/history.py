"""An incident's Temporal history."""

from fastapi import APIRouter, Depends, Response

from activities.signals import incident_workflow
from web.context import FoundIncident, InRoom, require_token

router = APIRouter(prefix="/api", dependencies=[Depends(require_token)])


@router.get("/incidents/{incident_id}/history")
async def history(incident: FoundIncident, room: InRoom) -> Response:
    found = await room.temporal.get_workflow_handle(incident_workflow(incident.id)).fetch_history()
    return Response(found.to_json(), media_type="application/json")
