"""Which models a role asks, and in what order: mayday.toml, overridden by the environment."""

import os
import re
from dataclasses import dataclass, field

from mayday.config import Config

DEFAULT_BASE_URL = "https://api.openai.com/v1"
WINDOW, OLLAMA_WINDOW = 8192, 4096


@dataclass(frozen=True)
class Endpoint:
    """One model at one provider."""

    name: str
    base_url: str = field(repr=False)
    key: str = field(default="", repr=False)
    key_env: str = "OPENAI_API_KEY"
    window: int = WINDOW
    reply_tokens: int = 1000
    timeout: float = 60
    temperature: float | None = None

    @property
    def provider(self) -> str:
        """Returns the host and port, which are safe to show. The rest of an address may hold a credential."""
        return re.split(r"[/?#]", self.base_url.rpartition("@")[2].rpartition("://")[2])[0]

    @property
    def is_dashscope(self) -> bool:
        return "dashscope" in self.provider or "/compatible-mode" in self.base_url


def _set(variable: str | None) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def chain(config: Config, role: str | None = None) -> tuple[Endpoint, ...]:
    """Returns the role's models in order, or those of `[model]` if no role is given.

    It is empty if none is configured.
    """
    table = config.model
    base_url = _set("OPENAI_BASE_URL") or table.base_url or DEFAULT_BASE_URL
    key_env = "OPENAI_API_KEY" if _set("OPENAI_API_KEY") else table.api_key_env
    first = [name.strip() for name in _set("MAYDAY_MODEL").split(",") if name.strip()] or [table.name or ""]
    names, window = [*first, *table.fallbacks] if first[0] else [], table.window
    if own := next((model for name, model in table.roles.items() if name == role), None):
        names, window = [own.name, *own.fallbacks], own.window or window
        # One provider's key is never sent to another.
        key_env = own.api_key_env or (key_env if own.base_url in (None, base_url) else "")
        base_url = own.base_url or base_url
    window = window or (OLLAMA_WINDOW if re.search(r":11434\b", base_url) else WINDOW)
    reply_tokens = min(table.reply_tokens, window // 2)
    return tuple(
        Endpoint(name, base_url, _set(key_env), key_env, window, reply_tokens, table.timeout, table.temperature)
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
