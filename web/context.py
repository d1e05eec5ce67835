"""What every route works with."""

import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from temporalio.client import Client

from mayday.config import LiveConfig
from mayday.state import State
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.store.tables import Incident


@dataclass(frozen=True)
class Room:
    config: LiveConfig
    state: State
    store: Store
    temporal: Client
    token: str

    def admits(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(errors="replace"), self.token.encode())


async def _room(request: Request) -> Room:
    room: Room = request.app.state.room
    return room


InRoom = Annotated[Room, Depends(_room)]


async def require_token(request: Request, room: InRoom) -> None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not room.admits(token.strip()):
        raise HTTPException(401, "send the header `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})


def _incident(incident_id: str, room: InRoom) -> Incident:
    if incident := incidents.get(room.store, incident_id):
        return incident
    raise HTTPException(404, "there is no such incident")


FoundIncident = Annotated[Incident, Depends(_incident)]
