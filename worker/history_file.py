"""Reading a history from the JSON that Mayday's API, Temporal's command line or its UI gives."""

import json
from pathlib import Path

from google.protobuf.json_format import ParseError
from temporalio.client import WorkflowHistory

from mayday.errors import UsageError

LARGEST_BYTES = 200 << 20  # Temporal holds 50 MB in a history, which JSON makes larger


def read(path: Path) -> WorkflowHistory:
    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise ValueError("it is larger than 200 MiB")
        with path.open("rb") as file:
            return parse(file.read(LARGEST_BYTES))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path} is not a workflow history: {error}") from None


def parse(data: bytes) -> WorkflowHistory:
    """Parses a history. Raises ValueError, with the cause, if it cannot."""
    if not data.strip():
        raise ValueError("it is empty")
    try:
        found = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON, or is cut short ({error})") from None
    if not isinstance(found, dict) or not isinstance(found.get("events"), list):
        answer = found.get("detail") if isinstance(found, dict) else None
        raise ValueError(f"it is the API's error {str(answer)[:200]!r}" if answer else "it has no list of `events`")
    if "status" in found and "id" in found:
        raise ValueError("it is an incident; its history is at /api/incidents/ID/history")
    try:
        events = WorkflowHistory.from_json("", found).events
    except (ParseError, TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"its events are not Temporal's ({str(error)[:200]!r})") from None
    if not events or not events[0].HasField("workflow_execution_started_event_attributes"):
        raise ValueError("it does not begin with a workflow's start")
    for number, event in enumerate(events, 1):
        if event.event_id != number:
            raise ValueError(f"event {number} is missing")
        if not event.worker_may_ignore and not (event.event_type and event.WhichOneof("attributes")):
            raise ValueError(f"event {number} is damaged")
    # A workflow names its children after its own id, so a history would not replay under a made-up id.
    started = events[0].workflow_execution_started_event_attributes
    if not started.workflow_id or not started.original_execution_run_id:
        raise ValueError("its first event names no workflowId or no originalExecutionRunId")
    return WorkflowHistory(started.workflow_id, events)
