"""An incident's Temporal history."""

from fastapi import APIRouter, Depends, HTTPException, Response

from temporal_client.histories import NoHistory, TemporalAway, history_json
from web.actions import as_file
from web.context import FoundIncident, InRoom, require_token

router = APIRouter(prefix="/api", dependencies=[Depends(require_token)])


@router.get("/incidents/{incident_id}/history")
async def history(incident: FoundIncident, room: InRoom) -> Response:
    try:
        text = await history_json(room.store, room.temporal, incident)
    except NoHistory as error:
        raise HTTPException(404, str(error)) from None
    except TemporalAway as error:
        raise HTTPException(503, str(error)) from None
    return as_file(Response(text, media_type="application/json"), f"{incident.id}.json")
