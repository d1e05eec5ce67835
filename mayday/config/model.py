"""The `[model]`, `[investigators]` and `[[mcp]]` tables."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from mayday.config.fields import Command, Duration, Period, Table, Url
from mayday.rules.investigation.contract import EXTERNAL

ModelInvestigator = Literal["code", "ops", "data"]
Role = Literal["code", "ops", "data", "solo", "judge", "reviewer", "parliament"]
LONGEST_TOOL_NAME = 64
_OWN_PARAMETERS = {
    "model",
    "messages",
    "input",
    "tools",
    "stream",
    "n",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
}


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise ValueError("this is the name of the environment variable that holds the key, and not the key")
    return name


def _passable(extra: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := sorted(extra.keys() & _OWN_PARAMETERS):
        remedy = "; use reply_tokens" if taken[0].startswith("max_") else ""
        raise ValueError(f"Mayday sets {taken[0]} itself, to keep each request within its contract{remedy}")
    return extra


Api = Literal["auto", "chat", "responses"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Extra = Annotated[dict[str, JsonValue], AfterValidator(_passable)]
ModelName = Annotated[str, Field(min_length=1, max_length=200)]
Variable = Annotated[str, AfterValidator(_variable)]
Window = Annotated[int, Field(ge=2048)]


class RoleModel(Table):
    name: ModelName
    fallbacks: tuple[ModelName, ...] = ()
    base_url: Url | None = None
    """By default, that of [model]."""
    api_key_env: Variable | None = None
    """By default the key of [model], unless this role has a base_url of its own."""
    window: Window | None = None
    api: Api | None = None
    reasoning_effort: Effort | None = None
    extra: Extra | None = None
    """Like api and reasoning_effort, by default that of [model], unless this role has a base_url of its own."""


class Model(Table):
    base_url: Url | None = None
    name: ModelName | None = None
    fallbacks: tuple[ModelName, ...] = ()
    """Model names, tried in order."""
    api_key_env: Variable = "OPENAI_API_KEY"
    api: Api = "auto"
    """auto: Responses at OpenAI and wherever a refusal asks for it, and otherwise Chat Completions."""
    when: Literal["needed", "always"] = "needed"
    """needed: after the built-in investigators fail. always: in every incident."""
    mode: Literal["society", "single"] = "society"
    """single: one investigator with every tool takes the place of code, ops and data."""
    seats: Annotated[int, Field(ge=1, le=3)] = 3
    """Model investigators that the auction seats."""
    panel: Literal["needed", "always"] = "needed"
    """needed: the auction's winner goes first, and the others join if it is unsure or wrong. always: all at once."""
    debate: bool = True
    timeout: Period = 60
    """For one request."""
    patience: Duration = 5
    """How long a built-in investigator's fix waits for the models before it is trialled."""
    window: Window | None = None
    """The model's context, in tokens: by default 8192, 4096 on Ollama's port, and 16384 at known hosted providers."""
    reply_tokens: Annotated[int, Field(ge=16)] | None = None
    """The longest reply, reasoning included. By default 1000 to 8000, as the window and the contract allow."""
    reasoning_effort: Effort | None = None
    """By default the provider's, but none on Ollama's port."""
    extra: Extra = Field(default_factory=dict)
    """More parameters, added to each request as they are."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    roles: dict[Role, RoleModel] = Field(default_factory=dict)
    """A role's own model."""


class Investigators(Table):
    off: tuple[Literal["changes", "errors", "recall", "deploys", "host", "code", "ops", "data"], ...] = ()
    """Investigators that are never seated."""


class McpServer(Table):
    """Another MCP server, some of whose tools the model investigators may call."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9]+([_-][A-Za-z0-9]+)*$", max_length=24)]
    url: Url | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    command: Command | None = None
    """Serves stdio. It starts in the folder of mayday.toml."""
    env: dict[str, str] = Field(default_factory=dict)
    tools: Annotated[tuple[str, ...], Field(min_length=1, max_length=8)]
    """Each tool by name. Name only tools that change nothing."""
    investigators: tuple[ModelInvestigator, ...] = ("ops",)
    services: tuple[str, ...] | None = None
    """By default, every service."""
    timeout: Period = 20

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("give exactly one of url and command")
        for tool in self.tools:
            if not re.fullmatch(r"[\w./-]+", tool, re.ASCII):
                raise ValueError(f"{tool!r} is not a tool's name; name each tool, as patterns are not read")
            if len(self.alias(tool)) > LONGEST_TOOL_NAME:
                raise ValueError(
                    f"{self.alias(tool)!r} has more than the {LONGEST_TOOL_NAME} characters that models allow"
                )
        return self

    def alias(self, tool: str) -> str:
        """The tool's name as a model sees it."""
        return self.name + EXTERNAL + re.sub(r"[./]", "_", tool)

    def serves(self, service: str) -> bool:
        return self.services is None or service in self.services
