"""Reaching Temporal: the cluster that the environment names, or the one that `mayday up` embeds."""

import asyncio
import os
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError

from mayday.errors import UsageError
from mayday.state import State

ANSWER_SECONDS = 2


def _settings() -> dict[str, Any]:
    try:
        return dict(ClientConfig.load_client_connect_config(disable_file=True))
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}, which a TEMPORAL_TLS_ variable names") from None
    except (RuntimeError, ValueError) as error:
        raise UsageError(f"the TEMPORAL_ variables are wrong: {error}") from None


async def connect(state: State, lazy: bool = False) -> Client:
    """Connects to Temporal. Its own TEMPORAL_* variables give the address, the namespace, TLS and the API key."""
    if os.environ.get("TEMPORAL_ADDRESS"):
        settings = _settings()
    elif ports := state.temporal_ports:
        settings = {"target_host": f"127.0.0.1:{ports['grpc']}"}
    else:
        raise UsageError(f"set TEMPORAL_ADDRESS, or start `mayday up` with the state folder {state.folder}")
    settings["namespace"] = namespace()
    try:
        return await Client.connect(**settings, data_converter=pydantic_data_converter, lazy=lazy)
    except ValueError as error:
        raise UsageError(
            f"TEMPORAL_ADDRESS must be HOST:PORT, and a client certificate needs its key: {error}"
        ) from None


async def describe_namespace(client: Client, seconds: float = ANSWER_SECONDS) -> None:
    """Probes Temporal. Unlike a health check, this fails if the namespace is missing or the credentials are refused."""
    request = DescribeNamespaceRequest(namespace=client.namespace)
    await client.workflow_service.describe_namespace(request, retry=False, timeout=timedelta(seconds=seconds))


async def temporal_answers(client: Client) -> bool:
    try:
        await asyncio.wait_for(describe_namespace(client), ANSWER_SECONDS)
    except (RPCError, RuntimeError, ValueError, TimeoutError):
        return False
    return True


def namespace() -> str:
    return os.environ.get("TEMPORAL_NAMESPACE") or "default"


def workflow_link(state: State, workflow_id: str) -> str | None:
    """The workflow's page in the Temporal UI, if the UI's address is known."""
    ui = state.temporal_ui
    return ui and f"{ui}/namespaces/{quote(namespace())}/workflows/{quote(workflow_id, safe='')}"
