"""Which models a role asks, and in what order: mayday.toml, overridden by the environment."""

import json
import os
import re
from dataclasses import dataclass, field
from typing import Any

from mayday.config import Config
from mayday.config.model import Api, Model, RoleModel

DEFAULT_BASE_URL = "https://api.openai.com/v1"
DEFAULT_KEY_ENV = "OPENAI_API_KEY"
WINDOW, OLLAMA_WINDOW, HOSTED_WINDOW = 8192, 4096, 16_384
LEAST_REPLY, LONGEST_REPLY = 1000, 8000
_OLLAMA = re.compile(r":11434\b")
_HOSTED = re.compile(r"[/.](openai\.com|azure\.com|openrouter\.ai|googleapis\.com|deepseek\.com|aliyuncs\.com)(/|$)")


def _host(url: str) -> str:
    return re.split(r"[/?#]", url.rpartition("@")[2].rpartition("://")[2])[0]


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
    named_key_env: str = ""  # the variable that mayday.toml names for its key, which `key_env` may stand in for

    @property
    def provider(self) -> str:
        """Returns the host and port, which are safe to show. The rest of an address may hold a credential."""
        return _host(self.base_url)

    @property
    def setup(self) -> str:
        """The same for two endpoints if a provider takes or refuses their requests alike. It is not safe to show."""
        parts = [self.base_url, self.name, self.key_env, self.api, self.reasoning_effort, self.extra]
        return json.dumps(parts, sort_keys=True)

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


def _key_env(table: Model, own: RoleModel | None) -> tuple[str, str]:
    """Returns the variable whose key is sent, or "" for no key, and the variable that mayday.toml names.

    A key goes only to the address that it belongs with. OPENAI_API_KEY belongs with OPENAI_BASE_URL if that is set,
    and a key that mayday.toml names belongs with the address that mayday.toml gives.
    """
    in_file, ambient = table.base_url or DEFAULT_BASE_URL, _set("OPENAI_BASE_URL")
    is_replaced = bool(ambient) and _host(ambient).lower() != _host(in_file).lower()
    own_key = own.api_key_env if own else None
    named = own_key or table.api_key_env
    if own and own.base_url and (own_key or own.base_url != (ambient or in_file)):
        is_files_own = own.base_url == table.base_url and named != DEFAULT_KEY_ENV
        return (named, named) if own_key or is_files_own else ("", "")
    if is_replaced and table.base_url:
        return DEFAULT_KEY_ENV, named
    if not own_key and _set(DEFAULT_KEY_ENV) and (is_replaced or not _set(named)):
        return DEFAULT_KEY_ENV, named
    return named, named


def key_warning(endpoint: Endpoint) -> tuple[str, str] | None:
    """Returns a warning and its remedy, if the key that mayday.toml names is not the one that is sent."""
    named, provider = endpoint.named_key_env, endpoint.provider
    if named == endpoint.key_env or not (endpoint.key or _set(named)):
        return None
    sent = DEFAULT_KEY_ENV if endpoint.key else "no key"
    if _set(named):
        text = f"OPENAI_BASE_URL replaces the address that {named} belongs with, so {sent} is sent to {provider}"
        return text, f"if {named} is meant for {provider}, write that address as base_url in mayday.toml"
    return f"{named} is not set, so {sent} is sent to {provider} in its place", f"set {named}, or unset {sent}"


def chain(config: Config, role: str | None = None) -> tuple[Endpoint, ...]:
    """Returns the role's models in order, or those of `[model]` if no role is given.

    It is empty if none is configured.
    """
    table = config.model
    base_url = _set("OPENAI_BASE_URL") or table.base_url or DEFAULT_BASE_URL
    options: dict[str, Any] = table.model_dump(include={"api", "reasoning_effort", "extra"})
    first = [name.strip() for name in _set("MAYDAY_MODEL").split(",") if name.strip()] or [table.name or ""]
    names, window = [*first, *table.fallbacks] if first[0] else [], table.window
    if own := next((model for name, model in table.roles.items() if name == role), None):
        names, window = [own.name, *own.fallbacks], own.window or window
        options = (options if own.base_url in (None, base_url) else {}) | own.model_dump(
            include=set(options), exclude_none=True
        )
        base_url = own.base_url or base_url
    window = window or (
        OLLAMA_WINDOW if _OLLAMA.search(base_url) else HOSTED_WINDOW if _HOSTED.search(base_url) else WINDOW
    )
    key_env, named = _key_env(table, own)
    options |= {"timeout": table.timeout, "temperature": table.temperature, "named_key_env": named}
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
