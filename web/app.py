"""Puts the routes together."""

import importlib
import pkgutil
from pathlib import Path

from fastapi import APIRouter, FastAPI
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.staticfiles import StaticFiles

import web.routes
from web import errors
from web.context import Room
from web.guard import LARGEST_BODY, Guard
from web.live import Hub


def routers() -> list[APIRouter]:
    modules = pkgutil.iter_modules(web.routes.__path__, "web.routes.")
    return [importlib.import_module(module.name).router for module in modules]


def create_app(room: Room) -> FastAPI:
    app = FastAPI(title="Mayday", docs_url=None, redoc_url=None, openapi_url=None)
    app.state.room, app.state.hub = room, Hub(room)
    for router in routers():
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    errors.install(app)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_BODY)
    app.add_middleware(Guard, room=room)
    return app
