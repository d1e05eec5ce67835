"""The tools with which an editor or assistant reads Mayday's record. Docstrings are what a model is told."""

import functools
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from mayday import postmortem
from mayday.config import LiveConfig
from mayday.errors import UsageError
from mayday.rules.value import Value, clip
from mayday.state import State
from mayday.store import services, views
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.store.tables import Incident

MOST_INCIDENTS, MOST_EVENTS = 50, 100
TEXT_CHARS, DIFF_CHARS, POSTMORTEM_CHARS = 1000, 10_000, 60_000


class Listed(Value):
    items: list[dict[str, Any]]
    more: bool = False


class Story(Value):
    incident: dict[str, Any]
    events: list[dict[str, Any]]
    more: bool


class Document(Value):
    markdown: str


def _bounded(view: dict[str, Any]) -> dict[str, Any]:
    approval = view["approval"]
    return view | {"approval": approval and approval | {"diff": clip(approval["diff"], DIFF_CHARS)}}


class RecordTools:
    def __init__(self, config: LiveConfig, state: State) -> None:
        self._config, self._state = config, state

    @functools.cached_property
    def _store(self) -> Store:
        """Opened at first use, so that the other tools work while the store is away."""
        try:
            return Store(self._state.database_url)
        except UsageError as error:
            raise ToolError(str(error)) from None

    def _incident(self, incident_id: str) -> Incident:
        if found := incidents.get(self._store, incident_id):
            return found
        raise ToolError("there is no such incident; list_incidents gives their ids")

    def list_services(self) -> Listed:
        """The services, whose names the other tools take, as the last patrol found them."""
        declared = {each.name: {"name": each.name, "state": "unknown"} for each in self._config.current.service}
        watched = {row.name: views.service_view(row) for row in services.listed(self._store)}
        return Listed(items=list((declared | watched).values()))

    def list_incidents(self, service: str = "", limit: int = 10, before: str = "") -> Listed:
        """Incidents, newest first. `before` is the last id of the page before."""
        limit = max(1, min(limit, MOST_INCIDENTS))
        rows = incidents.page(self._store, limit + 1, before, service)
        return Listed(
            items=list(map(_bounded, views.incident_views(self._store, rows[:limit]))), more=len(rows) > limit
        )

    def show_incident(self, incident_id: str, after: int = 0) -> Story:
        """An incident, its waiting approval, and its events whose number is above `after`."""
        incident = self._incident(incident_id)
        events = incidents.events(self._store, incident_id, max(0, min(after, incident.events)))
        shown = [
            event.model_dump(include={"number", "kind", "actor"})
            | {"at": views.iso(event.at), "text": clip(event.text, TEXT_CHARS)}
            for event in events[:MOST_EVENTS]
        ]
        view = _bounded(views.incident_views(self._store, [incident])[0])
        return Story(incident=view, events=shown, more=len(events) > MOST_EVENTS)

    def incident_postmortem(self, incident_id: str) -> Document:
        """An incident's cause, trials, diff and timeline, as Markdown."""
        return Document(markdown=clip(postmortem.markdown(self._store, self._incident(incident_id)), POSTMORTEM_CHARS))


def add_record_tools(server: MCPServer, config: LiveConfig, state: State) -> None:
    tools = RecordTools(config, state)
    for tool in (tools.list_services, tools.list_incidents, tools.show_incident, tools.incident_postmortem):
        server.add_tool(tool, annotations=ToolAnnotations(read_only_hint=True))
