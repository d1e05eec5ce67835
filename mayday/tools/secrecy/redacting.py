"""Redaction of text that did not come through the tool server: people's notes, prompts, and what a model answers."""

from mayday.rules.text.secrets import Origin
from mayday.tools.api.messages import Redacted
from mayday.tools.site import Site


def redact(site: Site, texts: list[str], origin: Origin = "output") -> Redacted:
    """The texts, with a handle in the place of each secret."""
    return Redacted(texts=tuple(site.vault.redact(text, origin) for text in texts))
