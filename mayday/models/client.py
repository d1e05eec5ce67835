"""One request to one model, through the openai SDK. It is never retried here, so that each is counted."""

import asyncio
import json
from typing import TYPE_CHECKING, Any

from mayday.models import replies
from mayday.models.chain import Endpoint
from mayday.models.failures import Failure, Quirk, classify
from mayday.models.replies import Reply
from mayday.models.window import Message, Prompt

if TYPE_CHECKING:
    from openai import AsyncOpenAI

LARGEST_REPLY = 1 << 20
_quirks: dict[tuple[str, str], set[Quirk]] = {}  # what each model has objected to since this process began


def _connect(endpoint: Endpoint) -> "AsyncOpenAI":
    """Creates the client. It runs in a thread, because the SDK takes seconds to import and heartbeats must go on."""
    import openai

    client = openai.AsyncOpenAI(
        base_url=endpoint.base_url,
        api_key=endpoint.key or "none",
        max_retries=0,
        timeout=endpoint.timeout,
        http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
    )
    _ = client.chat.completions.with_streaming_response  # imported on first use
    return client


def _suited(message: Message, quirks: frozenset[Quirk]) -> Message:
    if "reasoning_content" in quirks:
        return {key: value for key, value in message.items() if key != "reasoning_content"}
    return (
        {"reasoning_content": ""} | message if "no reasoning" in quirks and message["role"] == "assistant" else message
    )


def _arguments(endpoint: Endpoint, prompt: Prompt, quirks: frozenset[Quirk]) -> dict[str, Any]:
    newer = (endpoint.provider == "api.openai.com") != ("max_tokens" in quirks)
    arguments: dict[str, Any] = {
        "model": endpoint.name,
        "messages": [_suited(message, quirks) for message in prompt.messages],
        "tools": [tool.wire for tool in prompt.tools],
        "max_completion_tokens" if newer else "max_tokens": endpoint.reply_tokens,
    }
    if "tool_choice" not in quirks:
        arguments["tool_choice"] = "required"
    if endpoint.temperature is not None and "temperature" not in quirks:
        arguments["temperature"] = endpoint.temperature
    if endpoint.is_dashscope != ("enable_thinking" in quirks):
        arguments["extra_body"] = {"enable_thinking": False}
    return arguments


async def _exchange(
    client: "AsyncOpenAI", endpoint: Endpoint, prompt: Prompt, quirks: frozenset[Quirk]
) -> Reply | Failure:
    data = b""
    async with client.chat.completions.with_streaming_response.create(**_arguments(endpoint, prompt, quirks)) as answer:
        async for chunk in answer.iter_bytes():
            if len(data := data + chunk) > LARGEST_REPLY:
                return Failure(step="next", cause="its reply is larger than 1 MiB", billed=True)
    try:
        body = json.loads(data.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return Failure(step="retry", tries=2, cause="its reply is not JSON", remedy="check that base_url ends in /v1")
    if reply := replies.read(body, [tool.name for tool in prompt.tools]):
        return reply
    choices = body.get("choices") if isinstance(body, dict) else None
    return classify(endpoint, 200, choices or body)


async def send(endpoint: Endpoint, prompt: Prompt, seconds: float) -> Reply | Failure:
    """`seconds` bounds the whole exchange; the SDK's own timeout starts anew with every byte."""
    if not endpoint.base_url.startswith(("http://", "https://")) or not endpoint.base_url.isprintable():
        return Failure(
            step="stop", cause="its address is no URL", remedy="start OPENAI_BASE_URL with http:// or https://"
        )
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        return Failure(
            step="stop", cause="its key holds a character that no key has", remedy=f"check {endpoint.key_env}"
        )
    import httpx2

    try:
        client = await asyncio.to_thread(_connect, endpoint)
    except httpx2.InvalidURL:
        return Failure(step="stop", cause="its address is no URL", remedy="check base_url")
    import openai

    known = _quirks.setdefault((endpoint.base_url, endpoint.name), set())
    quirks = frozenset(known)
    try:
        async with client, asyncio.timeout(seconds):
            outcome = await _exchange(client, endpoint, prompt, quirks)
    except (TimeoutError, openai.APITimeoutError, httpx2.TimeoutException):
        cause = f"it did not answer within {seconds:.3g} s"
        return Failure(step="retry", tries=2, cause=cause, remedy="raise model.timeout", billed=True)
    except openai.APIStatusError as error:
        outcome = classify(endpoint, error.status_code, error.body, error.response.headers.get("retry-after"))
    except (openai.APIConnectionError, httpx2.HTTPError):
        return Failure(
            step="retry", cause=f"{endpoint.provider} cannot be reached", remedy="start it, or check base_url"
        )
    if isinstance(outcome, Failure) and outcome.quirk:
        if outcome.quirk in quirks:  # the model objects with and without this adaptation
            known.discard(outcome.quirk)
            return outcome.model_copy(update={"step": "next"})
        known.add(outcome.quirk)
    return outcome
