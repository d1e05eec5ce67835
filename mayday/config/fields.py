"""The kinds of value that several tables of mayday.toml share."""

import math
import os
import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = r"^\s*([0-9]+(?:\.[0-9]+)?)\s*(ms|s|m|h|d)?\s*$"
LONGEST_SECONDS = 366 * 86400


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


def seconds(value: object) -> float:
    if isinstance(value, str) and (found := re.match(_DURATION, value)):
        value = float(found[1]) * _UNITS[found[2] or "s"]
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f'{value!r} is not a duration; write "500ms", "2s", "5m", "1h" or a number of seconds')
    if value > LONGEST_SECONDS:
        raise ValueError("a duration is at most a year")
    return float(value)


def _command(value: object) -> object:
    if isinstance(value, str):
        raise ValueError('a command is a list of words, such as ["./ctl", "restart"]; no shell reads it')
    if isinstance(value, list) and value:
        if not str(value[0]).strip():
            raise ValueError("the first word of a command is its program, and cannot be empty")
        return [str(word) if type(word) is int else word for word in value]
    return value


def _url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("a URL starts with http:// or https://, and then a host")
    if not value.strip().isprintable() or " " in parts.netloc:
        raise ValueError("the URL holds a space or an invisible character; type it again")
    return value.strip()


def _datastore_url(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("postgresql", "postgres", "mysql", "mariadb", "redis", "rediss") or not parts.hostname:
        raise ValueError("a datastore's URL starts with postgresql://, mysql://, redis:// or rediss://, and has a host")
    if parts.query or parts.port == 0:
        raise ValueError("a datastore's URL holds a login, a host, a port and a database, and nothing else")
    return value


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", value):
        raise ValueError("a name has up to 64 letters, digits, dots, dashes and underscores")
    return value


def _glob(pattern: str) -> str:
    """Refuses what would match nothing, in silence."""
    if "\\" in pattern:
        raise ValueError(f"{pattern!r}: separate folders with /, not a backslash")
    if re.search(r"\{[^{}]*,[^{}]*\}", pattern):
        raise ValueError(f"{pattern!r}: a glob has no {{a,b}}; write one glob for each")
    if not pattern.strip():
        raise ValueError("a glob cannot be empty")
    return pattern.strip()


def _inside_root(pattern: str) -> str:
    if not pattern.strip("./") or pattern.startswith(("/", "~")) or ".." in pattern.split("/"):
        raise ValueError(f"{pattern!r} must name files inside root, relative to it")
    return pattern


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


_duration_schema = WithJsonSchema({"anyOf": [{"type": "number", "minimum": 0}, {"type": "string"}]})
Duration = Annotated[float, BeforeValidator(seconds), _duration_schema]
Period = Annotated[float, Field(gt=0), BeforeValidator(seconds), _duration_schema]
Command = Annotated[tuple[str, ...], Field(min_length=1), BeforeValidator(_command)]
Url = Annotated[str, AfterValidator(_url)]
DatastoreUrl = Annotated[str, AfterValidator(_datastore_url)]
Name = Annotated[str, AfterValidator(_name)]
Glob = Annotated[str, AfterValidator(_glob), AfterValidator(_inside_root)]
ReadGlob = Annotated[str, AfterValidator(_glob), AfterValidator(os.path.expanduser)]  # may lie outside root
Regex = Annotated[str, AfterValidator(_regex)]
Count = Annotated[int, Field(ge=0)]


def unique(names: list[str], what: str) -> None:
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"two {what} are named {twice[0]!r}")
