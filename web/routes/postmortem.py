"""An incident's postmortem."""

from fastapi import APIRouter, Depends, Response

from mayday.postmortem import markdown
from web.context import FoundIncident, InRoom, require_token

router = APIRouter(prefix="/api", dependencies=[Depends(require_token)])


@router.get("/incidents/{incident_id}/postmortem")
def postmortem(incident: FoundIncident, room: InRoom) -> Response:
    return Response(markdown(room.store, incident), media_type="text/markdown")
