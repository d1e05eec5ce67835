"""Which models a role asks, and in what order: mayday.toml, overridden by the environment."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from mayday.config import Config
from mayday.config.model import Api

DEFAULT_BASE_URL = "https://api.openai.com/v1"
DEFAULT_KEY_ENV = "OPENAI_API_KEY"
WINDOW, OLLAMA_WINDOW, HOSTED_WINDOW = 8192, 4096, 16_384
LEAST_REPLY, LONGEST_REPLY = 1000, 8000
_OLLAMA = re.compile(r":11434\b")
_HOSTED = re.compile(r"[/.](openai\.com|azure\.com|openrouter\.ai|googleapis\.com|deepseek\.com|aliyuncs\.com)(/|$)")


@dataclass(frozen=True)
class Endpoint:
    """One model at one provider."""

    name: str
    base_url: str = field(repr=False)
    key: str = field(default="", repr=False)
    key_env: str = DEFAULT_KEY_ENV
    window: int = WINDOW
    reply_tokens: int = LEAST_REPLY  # the most that a reply may take
    timeout: float = 60
    temperature: float | None = None
    least_reply: int = LEAST_REPLY  # the room that every prompt must leave in the window
    api: Api = "auto"
    reasoning_effort: str | None = None
    extra: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def provider(self) -> str:
        """Returns the host and port, which are safe to show. The rest of an address may hold a credential."""
        return re.split(r"[/?#]", self.base_url.rpartition("@")[2].rpartition("://")[2])[0]

    @property
    def identity(self) -> str:
        return f"{self.name} at {self.provider}"

    @property
    def is_openai(self) -> bool:
        return self.provider == "api.openai.com"

    @property
    def is_ollama(self) -> bool:
        return bool(_OLLAMA.search(self.provider))

    @property
    def is_dashscope(self) -> bool:
        return "dashscope" in self.provider or "/compatible-mode" in self.base_url


def _set(variable: str | None) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def borrowed_key(config: Config) -> str | None:
    """Returns the variable that `api_key_env` names, if it is unset and OPENAI_API_KEY is sent in its place."""
    named = config.model.api_key_env
    return named if not _set(named) and _set(DEFAULT_KEY_ENV) else None


def chain(config: Config, role: str | None = None) -> tuple[Endpoint, ...]:
    """Returns the role's models in order, or those of `[model]` if no role is given.

    It is empty if none is configured.
    """
    table = config.model
    base_url = _set("OPENAI_BASE_URL") or table.base_url or DEFAULT_BASE_URL
    key_env = DEFAULT_KEY_ENV if borrowed_key(config) else table.api_key_env
    options: dict[str, Any] = table.model_dump(include={"api", "reasoning_effort", "extra"})
    first = [name.strip() for name in _set("MAYDAY_MODEL").split(",") if name.strip()] or [table.name or ""]
    names, window = [*first, *table.fallbacks] if first[0] else [], table.window
    if own := next((model for name, model in table.roles.items() if name == role), None):
        names, window = [own.name, *own.fallbacks], own.window or window
        # One provider's key is never sent to another.
        key_env = own.api_key_env or (key_env if own.base_url in (None, base_url) else "")
        options = (options if own.base_url in (None, base_url) else {}) | own.model_dump(
            include=set(options), exclude_none=True
        )
        base_url = own.base_url or base_url
    window = window or (
        OLLAMA_WINDOW if _OLLAMA.search(base_url) else HOSTED_WINDOW if _HOSTED.search(base_url) else WINDOW
    )
    options |= {"timeout": table.timeout, "temperature": table.temperature}
    least = min(table.reply_tokens or LEAST_REPLY, window // 2)
    most = least if table.reply_tokens else LONGEST_REPLY
    return tuple(
        Endpoint(name, base_url, _set(key_env), key_env, window, most, least_reply=least, **options)
        for name in dict.fromkeys(names)
    )


def chains(config: Config) -> dict[str, tuple[Endpoint, ...]]:
    """Returns the chains of `default` and of each role with its own model. It is empty if no model is configured."""
    found = {"default": chain(config)} | {role: chain(config, role) for role in config.model.roles}
    return {role: endpoints for role, endpoints in found.items() if endpoints}


def describe(config: Config) -> str:
    """Describes the configured models in one line for a page. The line holds no key."""
    lines = [
        ("" if role == "default" else f"{role}: ") + f"{' → '.join(e.name for e in ends)} at {ends[0].provider}"
        for role, ends in chains(config).items()
    ]
    return "; ".join(lines) or "No model is configured: the built-in investigators work alone."
