"""Where a job says that it has run."""

import hmac

from fastapi import APIRouter, Depends, HTTPException

from mayday.store import pings
from web.context import InRoom, require_token

router = APIRouter()


@router.post("/api/services/{name}/pings/{check:path}", status_code=202, dependencies=[Depends(require_token)])
def ping(name: str, check: str, room: InRoom) -> dict[str, str]:
    if not pings.record(room.store, name, check):
        raise HTTPException(404, "there is no such ping check")
    return {"service": name, "check": check}


# Not GET: a chat's link preview would ping it.
@router.post("/ping/{key}", status_code=202)
def ping_by_key(key: str, room: InRoom) -> dict[str, str]:
    for name, check in pings.awaited(room.store):
        if hmac.compare_digest(key.encode(errors="replace"), pings.key(room.token, name, check).encode()):
            return ping(name, check, room)
    raise HTTPException(404, "there is no such ping check; `mayday ping --url` prints its address")
