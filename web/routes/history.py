"""An incident's Temporal history."""

from fastapi import APIRouter, Depends, HTTPException, Response

from web.context import FoundIncident, InRoom, require_token
from workflows.histories import NoHistory, TemporalAway, history_json

router = APIRouter(prefix="/api", dependencies=[Depends(require_token)])


@router.get("/incidents/{incident_id}/history")
async def history(incident: FoundIncident, room: InRoom) -> Response:
    try:
        text = await history_json(room.store, room.temporal, incident)
    except NoHistory as error:
        raise HTTPException(404, str(error)) from None
    except TemporalAway as error:
        raise HTTPException(503, str(error)) from None
    disposition = f'attachment; filename="{incident.id}.json"'
    return Response(text, media_type="application/json", headers={"Content-Disposition": disposition})
