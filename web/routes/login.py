"""Signing a browser in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from web import session
from web.context import InRoom, Room
from web.templating import templates

router = APIRouter()
ON_THIS_SITE = re.compile(r"(/[\w.%-]+)+(\?[^\x00-\x1f]*)?")


def _sign_in(request: Request, room: Room, token: str | None, destination: str) -> Response:
    destination = destination if ON_THIS_SITE.fullmatch(destination) else "/"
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


@router.post("/logout")
def sign_out(signed_in: session.InSession, room: InRoom) -> Response:
    response = Response(headers={"HX-Redirect": "/login"})
    session.sign_out(signed_in, response, room)
    return response
