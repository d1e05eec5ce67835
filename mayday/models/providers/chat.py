"""A request in the form of the Chat Completions API."""

from typing import Any

from mayday.models.chain import Endpoint
from mayday.models.providers.quirks import Quirks, effort
from mayday.models.window import SEALED, Message, Prompt

# Gemini takes this in place of a signature on a call that it did not make.
UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def _message(message: Message, endpoint: Endpoint, quirks: Quirks) -> Message:
    sent = {key: value for key, value in message.items() if key != SEALED}
    if "reasoning_content" in quirks:
        sent.pop("reasoning_content", None)
    elif "no reasoning" in quirks and sent["role"] == "assistant":
        sent.setdefault("reasoning_content", "")
    sealed = message.get(SEALED)
    if sealed and sealed.by == endpoint.identity and "sealed" not in quirks:
        sent |= sealed.fields()
        if "tool_calls" in sent:
            sent["tool_calls"] = [call | sealed.of_call(at) for at, call in enumerate(sent["tool_calls"])]
    if "signature" in quirks and "tool_calls" in sent:
        sent["tool_calls"] = [UNSIGNED | sent["tool_calls"][0], *sent["tool_calls"][1:]]
    return sent


def arguments(endpoint: Endpoint, prompt: Prompt, quirks: Quirks) -> dict[str, Any]:
    newer = endpoint.is_openai != ("max_tokens" in quirks)
    found: dict[str, Any] = {
        "messages": [_message(message, endpoint, quirks) for message in prompt.messages],
        "tools": [tool.wire for tool in prompt.tools],
        "max_completion_tokens" if newer else "max_tokens": endpoint.reply_tokens,
    }
    if level := effort(endpoint, quirks):
        found["reasoning_effort"] = level
    if endpoint.is_dashscope != ("enable_thinking" in quirks):
        found["extra_body"] = {"enable_thinking": False}
    return found
