"""One request to one model, through the openai SDK. It is never retried here, so that each is counted."""

import asyncio
import ipaddress
import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from mayday.models import replies
from mayday.models.chain import Endpoint
from mayday.models.providers import chat, responses
from mayday.models.providers.failures import Failure, classify, starved
from mayday.models.providers.quirks import Quirk, Quirks, effort, uses_responses
from mayday.models.replies import Reply
from mayday.models.window import Prompt

if TYPE_CHECKING:
    from openai import AsyncOpenAI

LARGEST_REPLY = 1 << 20
_quirks: dict[str, set[Quirk]] = {}  # by setup, what each model has objected to since this process began


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _connect(endpoint: Endpoint, quirks: Quirks) -> "AsyncOpenAI":
    """Creates the client. It runs in a thread, because the SDK takes seconds to import and heartbeats must go on."""
    import httpx2
    import openai

    url = urlsplit(endpoint.base_url)
    query = dict(parse_qsl(url.query))
    # With a transport of its own, a client ignores HTTP_PROXY. Prompts for a local model must stay on this host.
    transport = httpx2.AsyncHTTPTransport() if _is_loopback(url.hostname or "") else None
    client = openai.AsyncOpenAI(
        base_url=url._replace(query="", fragment="").geturl(),
        default_query=query,
        default_headers={"api-key": endpoint.key} if "api-version" in query else None,  # as Azure takes a key
        api_key=endpoint.key or "none",
        max_retries=0,
        timeout=endpoint.timeout,
        http_client=httpx2.AsyncClient(transport=transport, follow_redirects=False),
    )
    _resource(client, endpoint, quirks)  # imported on first use
    return client


def _resource(client: "AsyncOpenAI", endpoint: Endpoint, quirks: Quirks) -> Any:
    return (client.responses if uses_responses(endpoint, quirks) else client.chat.completions).with_streaming_response


def _arguments(endpoint: Endpoint, prompt: Prompt, quirks: Quirks) -> dict[str, Any]:
    arguments = (responses if uses_responses(endpoint, quirks) else chat).arguments(endpoint, prompt, quirks)
    if "tool_choice" not in quirks:
        arguments["tool_choice"] = "required"
    if endpoint.temperature is not None and "temperature" not in quirks:
        arguments["temperature"] = endpoint.temperature
    return {**arguments, "model": endpoint.name, "extra_body": arguments.get("extra_body", {}) | endpoint.extra}


async def _exchange(client: "AsyncOpenAI", endpoint: Endpoint, prompt: Prompt, quirks: Quirks) -> Reply | Failure:
    data = b""
    async with _resource(client, endpoint, quirks).create(**_arguments(endpoint, prompt, quirks)) as answer:
        async for chunk in answer.iter_bytes():
            if len(data := data + chunk) > LARGEST_REPLY:
                return Failure(step="next", cause="its reply is larger than 1 MiB", billed=True)
    try:
        body = json.loads(data.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return Failure(step="retry", tries=2, cause="its reply is not JSON", remedy="check that base_url ends in /v1")
    body = responses.as_completion(body) if uses_responses(endpoint, quirks) else body
    if reply := replies.read(body, [tool.name for tool in prompt.tools], endpoint.identity):
        may_reason = effort(endpoint, quirks) != "none" and "reasoning_effort" not in quirks
        return starved(endpoint, quirks) if reply.is_starved and may_reason else reply
    choices = body.get("choices") if isinstance(body, dict) else None
    return classify(endpoint, 200, choices or body, quirks=quirks)


async def send(
    endpoint: Endpoint, prompt: Prompt, seconds: float, lowered: Quirks = (), cramped: bool = False
) -> Reply | Failure:
    """`seconds` bounds the whole exchange; the SDK's own timeout starts anew with every byte.

    A `cramped` reply has far less room than usual, so it says nothing lasting about the model if reasoning uses it up.
    The caller then remembers the step down in effort for as long as it applies, and passes it as `lowered`.
    """
    if not endpoint.base_url.startswith(("http://", "https://")) or not endpoint.base_url.isprintable():
        return Failure(
            step="stop", cause="its address is no URL", remedy="start OPENAI_BASE_URL with http:// or https://"
        )
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        return Failure(
            step="stop", cause="its key holds a character that no key has", remedy=f"check {endpoint.key_env}"
        )
    import httpx2

    known = _quirks.setdefault(endpoint.setup, set())
    quirks = frozenset(known).union(lowered)
    if "short replies" in quirks:
        endpoint = replace(endpoint, reply_tokens=endpoint.least_reply)
    try:
        client = await asyncio.to_thread(_connect, endpoint, quirks)
    except (httpx2.InvalidURL, ValueError):
        return Failure(step="stop", cause="its address is no URL", remedy="check base_url")
    import openai

    try:
        async with client, asyncio.timeout(seconds):
            outcome = await _exchange(client, endpoint, prompt, quirks)
    except (TimeoutError, openai.APITimeoutError, httpx2.TimeoutException):
        cause = f"it did not answer within {seconds:.3g} s"
        return Failure(step="retry", tries=2, cause=cause, remedy="raise model.timeout", billed=True)
    except openai.APIStatusError as error:
        outcome = classify(endpoint, error.status_code, error.body, error.response.headers.get("retry-after"), quirks)
    except (openai.APIConnectionError, httpx2.HTTPError):
        return Failure(
            step="retry", cause=f"{endpoint.provider} cannot be reached", remedy="start it, or check base_url"
        )
    if isinstance(outcome, Failure) and outcome.quirk and not (outcome.starved and cramped):
        if outcome.quirk in quirks:  # the model objects with and without this adaptation
            known.discard(outcome.quirk)
            return outcome.model_copy(update={"step": "next"})
        known.add(outcome.quirk)
    return outcome
