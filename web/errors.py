"""A refusal, in the form that its asker reads: JSON, a line for htmx to show, or a page."""

from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from web.templating import templates

FOR_PROGRAMS = ("/api/", "/healthz", "/metrics", "/ping/")


def _refusal(request: Request, error: HTTPException) -> Response:
    if request.url.path.startswith(FOR_PROGRAMS):
        return JSONResponse({"detail": error.detail}, error.status_code, error.headers)
    detail = str(error.detail)
    context = {"text": f"{detail[:1].upper()}{detail[1:].rstrip('.')}.", "tone": "bad", "status": error.status_code}
    headers = dict(error.headers or {})
    if "HX-Request" in request.headers:
        name = "parts/answer.html"
        if request.method == "GET":  # its target keeps what it shows
            headers |= {"HX-Retarget": "#toast", "HX-Reswap": "innerHTML", "HX-Reselect": ".answer"}
    elif error.status_code == 401:
        asked = f"{quote(request.scope['path'])}?{request.scope['query_string'].decode(errors='replace')}"
        name, context = "login.html", {"next": asked.removesuffix("?")}
    else:
        name = "error.html"
    return templates.TemplateResponse(request, name, context, error.status_code, headers)


def install(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return _refusal(request, error)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        """It names the field and the cause, and never echoes the input."""
        causes = (f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}" for each in error.errors()[:5])
        return _refusal(request, HTTPException(422, "; ".join(causes).encode(errors="replace").decode()))

    @app.exception_handler(OperationalError)
    def store_is_down(request: Request, error: OperationalError) -> Response:
        return _refusal(request, HTTPException(503, "the store does not answer; try again"))
