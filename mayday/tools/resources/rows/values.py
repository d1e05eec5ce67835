"""Stores a settings row's value as a blob. It is separate from database.py, which loads only if there is a database."""

import json
from typing import Any

from mayday.tools.resources.errors import Untouched


class DatabaseError(Untouched):
    """A row is written in one transaction, so a failure leaves it as it was."""


def pack(value: Any) -> bytes:
    return json.dumps(value, default=lambda odd: {"$hex": bytes(odd).hex()} if _is_bytes(odd) else str(odd)).encode()


def _is_bytes(value: Any) -> bool:
    return isinstance(value, bytes | memoryview)


def unpack(data: bytes) -> Any:
    return json.loads(data, object_hook=lambda found: bytes.fromhex(found["$hex"]) if "$hex" in found else found)


def as_text(data: bytes) -> str:
    value = json.loads(data)
    return value if isinstance(value, str) else json.dumps(value)
