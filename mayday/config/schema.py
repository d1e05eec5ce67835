"""The whole of mayday.toml."""

from graphlib import CycleError, TopologicalSorter
from typing import Self

from pydantic import model_validator

from mayday.config.fields import Table, unique
from mayday.config.model import Investigators, McpServer, Model
from mayday.config.outside import Notify, Watchdog, Web
from mayday.config.parliament import Parliament
from mayday.config.service import Service


class Config(Table):
    service: tuple[Service, ...]
    model: Model = Model()
    investigators: Investigators = Investigators()
    mcp: tuple[McpServer, ...] = ()
    parliament: Parliament = Parliament()
    notify: tuple[Notify, ...] = ()
    watchdog: Watchdog | None = None
    web: Web = Web()

    @model_validator(mode="after")
    def _services_agree(self) -> Self:
        if not self.service:
            raise ValueError("there is no [[service]]")
        unique([service.name for service in self.service], "services")
        unique([server.alias(tool) for server in self.mcp for tool in server.tools], "tools of [[mcp]]")
        for server in self.mcp:
            if unknown := [name for name in server.services or () if not self.service_named(name)]:
                raise ValueError(f"[[mcp]] {server.name}: there is no service named {unknown[0]!r}")
        try:
            TopologicalSorter({service.name: service.depends_on for service in self.service}).prepare()
        except CycleError as error:
            raise ValueError(f"depends_on runs in a circle: {' -> '.join(error.args[1])}") from None
        return self

    def service_named(self, name: str) -> Service | None:
        return next((service for service in self.service if service.name == name), None)
