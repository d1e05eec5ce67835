"""Mayday's own health."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from web.vitals import vitals

router = APIRouter()


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def healthz(request: Request) -> JSONResponse:
    problems = await vitals(request).problems()
    body = {"status": "failing" if problems else "ok", "problems": problems}
    return JSONResponse(body, 503 if problems else 200, {"Cache-Control": "no-store"})
