"""Reaching Temporal: the cluster that the environment names, or the one that `mayday up` embeds."""

import os
from typing import Any
from urllib.parse import quote

from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig

from mayday.errors import UsageError
from mayday.state import State


async def connect(state: State, lazy: bool = False) -> Client:
    """Temporal's own TEMPORAL_* variables give the address, the namespace, TLS and the API key."""
    settings: dict[str, Any] = dict(ClientConfig.load_client_connect_config(disable_file=True))
    if not settings.get("target_host"):
        ports = state.temporal_ports
        if ports is None:
            raise UsageError(f"set TEMPORAL_ADDRESS, or start `mayday up` with the state folder {state.folder}")
        settings = {"target_host": f"127.0.0.1:{ports['grpc']}", "namespace": namespace()}
    return await Client.connect(**settings, data_converter=pydantic_data_converter, lazy=lazy)


def namespace() -> str:
    return os.environ.get("TEMPORAL_NAMESPACE") or "default"


def workflow_link(state: State, workflow_id: str) -> str | None:
    """The workflow's page in the Temporal UI, if the UI's address is known."""
    ui = state.temporal_ui
    return ui and f"{ui}/namespaces/{quote(namespace())}/workflows/{quote(workflow_id, safe='')}"
