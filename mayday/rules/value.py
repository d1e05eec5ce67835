"""The base of every value that crosses a process boundary."""

import hashlib

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable. A new field needs a default, so that stored histories and journals still load."""

    model_config = ConfigDict(frozen=True)


def short_hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def clip(text: str, limit: int) -> str:
    """Shortens a text but keeps both ends, because an error's cause is as often last as first."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]} […] {text[len(text) - (limit - head - 5) :]}"
