"""Mayday's own health."""

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import JSONResponse

from mayday.store import services
from web.context import InRoom, require_token
from web.vitals import vitals

router = APIRouter()


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def healthz(request: Request) -> JSONResponse:
    problems = await vitals(request).problems()
    body = {"status": "failing" if problems else "ok", "problems": problems}
    return JSONResponse(body, 503 if problems else 200, {"Cache-Control": "no-store"})


@router.post("/api/services/{name}/retire", status_code=202, dependencies=[Depends(require_token)])
def retire(name: str, room: InRoom) -> dict[str, bool]:
    """Or a machine that is gone for good would keep /healthz failing."""
    if not name.isprintable() or services.get(room.store, name) is None:
        raise HTTPException(404, "there is no such service")
    if not services.retire(room.store, name):
        raise HTTPException(409, "a worker still patrols it; take it out of that worker's mayday.toml")
    return {"retired": True}
