"""The broker: every tool call of every investigator is granted and charged here, or refused, before any effect."""

import time
from collections.abc import Sequence
from typing import Any

from activities.host import Ref, host, stored
from mayday.rules.investigation.contract import EXTERNAL, Spend
from mayday.store.incident import calls
from mayday.store.tables import Call
from mayday.tools.api.client import ToolRefused


def ceiling(service: str) -> Spend:
    contract = host().service(service).contract
    return Spend(
        calls=contract.tool_calls, tokens=contract.tokens, seconds=contract.time, requests=contract.model_requests
    )


async def brokered(
    ref: Ref, call_id: str, investigator: str, tool: str, arguments: dict[str, Any], heard: Sequence[str] = ()
) -> Call:
    """Runs a tool call through the broker, and returns its record.

    A call that has already finished is not run again.
    """
    call = await stored(calls.admit, ref.incident, call_id, investigator, tool, arguments, ceiling(ref.service), heard)
    if call.outcome != "running":
        return call
    began = time.monotonic()
    if EXTERNAL in tool:
        tool, arguments = "foreign_call", {"tool": tool, "arguments": arguments}
    try:
        call.result = await host().tools.call_raw(tool, arguments | {"service": ref.service})
        call.outcome = "done"
    except ToolRefused as error:
        call.outcome, call.reason = "failed", str(error)[:1000]
    call.seconds = time.monotonic() - began
    await stored(calls.finish, call)
    return call
