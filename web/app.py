"""Puts the routes together."""

import importlib
import pkgutil

from fastapi import FastAPI

import web.routes
from web.context import Room


def create_app(room: Room) -> FastAPI:
    app = FastAPI(title="Mayday", docs_url=None, redoc_url=None, openapi_url=None)
    app.state.room = room
    for module in pkgutil.iter_modules(web.routes.__path__, "web.routes."):
        app.include_router(importlib.import_module(module.name).router)
    return app
