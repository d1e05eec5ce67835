"""An incident's postmortem."""

from fastapi import APIRouter, Depends, Response

from mayday import postmortem
from web.context import FoundIncident, InRoom, require_token

router = APIRouter(prefix="/api", dependencies=[Depends(require_token)])


@router.get("/incidents/{incident_id}/postmortem")
def show_postmortem(incident: FoundIncident, room: InRoom) -> Response:
    return Response(postmortem.markdown(room.store, incident), media_type="text/markdown")
