"""What a model has objected to, and how that changes the next request to it."""

from collections.abc import Collection
from typing import Literal, get_args

from mayday.models.chain import Endpoint

# A parameter that was refused. The refusal names it, and it is then left out or spelled the other way.
Parameter = Literal["max_tokens", "temperature", "tool_choice", "enable_thinking", "reasoning_content"]
Quirk = Literal[
    Parameter,
    "no reasoning",  # it wants `reasoning_content` in every earlier reply, even if empty
    "responses",  # it takes tools only through the Responses API
    "chat",  # the provider lacks the Responses API
    "low effort",  # its reasoning used up a reply
    "no effort",  # it must not reason at all
    "must reason",  # it refused the effort `none`
    "reasoning_effort",  # it refused another effort
    "short replies",  # it refused the limit for its reply as too high
    "signature",  # it wants a thought signature on calls that another model made
    "sealed",  # it refused the sealed reasoning that was sent back
]
PARAMETERS: tuple[Parameter, ...] = get_args(Parameter)
QUIRKS: tuple[Quirk, ...] = get_args(Quirk)
Quirks = Collection[Quirk]


def uses_responses(endpoint: Endpoint, quirks: Quirks) -> bool:
    if endpoint.api != "auto":
        return endpoint.api == "responses"
    return "chat" not in quirks and (endpoint.is_openai or "responses" in quirks)


def effort(endpoint: Endpoint, quirks: Quirks) -> str | None:
    """The reasoning effort to send. Ollama's default window has no room for reasoning, so there it is off."""
    if "reasoning_effort" in quirks:
        return None
    level = "none" if "no effort" in quirks else endpoint.reasoning_effort or ("none" if endpoint.is_ollama else None)
    if level and not (level == "none" and "must reason" in quirks):
        return level
    return "low" if "low effort" in quirks else None


def less_reasoning(endpoint: Endpoint, quirks: Quirks) -> Quirk | None:
    """The next step down, if there is one. An effort that mayday.toml sets is not lowered."""
    if endpoint.reasoning_effort not in (None, "none") or "reasoning_effort" in quirks:
        return None
    level = effort(endpoint, quirks)
    if level is None:
        return "low effort"
    return "no effort" if level == "low" and "must reason" not in quirks else None
