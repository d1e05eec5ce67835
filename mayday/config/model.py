"""The `[model]` and `[investigators]` tables."""

from typing import Literal

from mayday.config.fields import Table, Url


class Model(Table):
    base_url: Url | None = None
    name: str | None = None
    fallbacks: tuple[str, ...] = ()
    """Model names, tried in order."""
    api_key_env: str = "OPENAI_API_KEY"
    when: Literal["needed", "always"] = "needed"
    """needed: after the built-in investigators fail. always: in every incident."""


class Investigators(Table):
    off: tuple[Literal["changes", "errors", "recall", "code", "ops", "data"], ...] = ()
    """Investigators that are never seated."""
