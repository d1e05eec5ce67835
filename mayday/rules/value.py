"""The base of every value that crosses a process boundary."""

import hashlib

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """An immutable value. Stored histories and journals lack a new field, so its default must act as before."""

    model_config = ConfigDict(frozen=True)


def short_hash(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:16]


def clip(text: str, limit: int) -> str:
    """Shortens a text but keeps both ends, because an error's cause is as often last as first."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]} […] {text[len(text) - (limit - head - 5) :]}"
