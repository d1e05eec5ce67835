"""The Responses API. Mayday keeps its conversations in the form of Chat Completions, and translates them here."""

from collections.abc import Iterator
from typing import Any

from mayday.models.chain import Endpoint
from mayday.models.providers.quirks import Quirks, effort
from mayday.models.replies import REASONING_ITEMS
from mayday.models.window import SEALED, Message, Prompt


def _items(message: Message, endpoint: Endpoint, quirks: Quirks) -> Iterator[dict[str, Any]]:
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        return
    sealed = message.get(SEALED)
    if sealed and sealed.by == endpoint.identity and "sealed" not in quirks:
        yield from sealed.items()
    if message["content"]:
        yield {"role": message["role"], "content": message["content"]}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def arguments(endpoint: Endpoint, prompt: Prompt, quirks: Quirks) -> dict[str, Any]:
    found: dict[str, Any] = {
        "input": [item for message in prompt.messages for item in _items(message, endpoint, quirks)],
        # A strict schema would make every argument required.
        "tools": [{"type": "function", "strict": False, **tool.model_dump()} for tool in prompt.tools],
        "max_output_tokens": endpoint.reply_tokens,
        "store": False,  # a service's logs are not left with the provider
    }
    if "sealed" not in quirks:
        found["include"] = ["reasoning.encrypted_content"]
    if level := effort(endpoint, quirks):
        found["reasoning"] = {"effort": level}
    return found


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_completion(body: Any) -> Any:
    """Rewrites a response as a chat completion. Anything else, such as an error, is returned as it is."""
    if not isinstance(body, dict) or body.get("error") or not isinstance(body.get("output"), list):
        return body
    details, usage = (
        found if isinstance(found := body.get(key), dict) else {} for key in ("incomplete_details", "usage")
    )
    if details.get("reason") == "content_filter":
        return {"error": {"code": "content_filter"}}

    def every(kind: str) -> list[dict[str, Any]]:
        return [item for item in _dicts(body["output"]) if item.get("type") == kind]

    message = {
        "content": [part for item in every("message") for part in _dicts(item.get("content"))],
        "tool_calls": [item | {"id": item.get("call_id")} for item in every("function_call")],
        # The provider stores nothing, so it could not look up an item that lacks its content.
        REASONING_ITEMS: [item for item in every("reasoning") if item.get("encrypted_content")],
    }
    return {
        "choices": [{"message": message, "finish_reason": "length" if body.get("status") == "incomplete" else "stop"}],
        "usage": {"prompt_tokens": usage.get("input_tokens"), "completion_tokens": usage.get("output_tokens")},
    }
