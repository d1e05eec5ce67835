"""Signing a browser in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from web import session
from web.context import InRoom, Room
from web.templating import templates

router = APIRouter()


def _sign_in(request: Request, room: Room, token: str | None, destination: str) -> Response:
    destination = destination if re.fullmatch(r"(/[\w.-]+)+", destination) else "/"  # never another site
    if token is None or not room.admits(token.strip()):
        context = {"next": destination, "wrong": token is not None}
        return templates.TemplateResponse(request, "login.html", context, 200 if token is None else 401)
    response = RedirectResponse(destination, 303)
    session.sign_in(request, response, room)
    return response


@router.get("/login")
def by_link(request: Request, room: InRoom, token: str | None = None, next: str = "/") -> Response:
    return _sign_in(request, room, token, next)


@router.post("/login")
def by_form(
    request: Request, room: InRoom, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    return _sign_in(request, room, token, next)


@router.post("/logout", dependencies=[Depends(session.require_session)])
def sign_out(room: InRoom) -> Response:
    response = Response(headers={"HX-Redirect": "/login"})
    session.sign_out(response, room)
    return response
