"""Reading mayday.toml, with errors that name the file, the key and the cause."""

import codecs
import difflib
import logging
import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mayday.config.schema import Config
from mayday.errors import UsageError

LARGEST_BYTES = 1 << 20
_VARIABLE = re.compile(r"\$\$\{|\$\{(\w+)(?::-([^}]*))?\}")
Location = Sequence[str | int]
log = logging.getLogger("mayday")


class ConfigError(UsageError):
    pass


def load(path: Path) -> Config:
    try:
        config = Config.model_validate(_expanded(tomllib.loads(_text(path)), ()))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {_explain(each)}" for each in error.errors()[:10])) from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None
    services = []
    for index, service in enumerate(config.service):
        root = Path(os.path.abspath(path.parent / service.root.expanduser()))
        if not root.is_dir():
            raise ConfigError(f"{path}: {_key(('service', index, 'root'))}: {root} is not a folder")
        services.append(service.model_copy(update={"root": root}))
    return config.model_copy(update={"service": tuple(services)})


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(LARGEST_BYTES + 1)
    if len(data) > LARGEST_BYTES:
        raise ValueError("the file is larger than 1 MiB")
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None


def _expanded(value: Any, where: Location) -> Any:
    """`${NAME}` and `${NAME:-default}` come from the environment; `$${` is a plain `${`."""

    def lookup(found: re.Match[str]) -> str:
        text = os.environ.get(found[1], found[2]) if found[1] else "${"
        if text is None:
            raise ValueError(f"{_key(where)}: the environment variable {found[1]} is not set")
        return text

    if isinstance(value, dict):
        return {key: _expanded(item, (*where, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, (*where, index)) for index, item in enumerate(value)]
    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def _key(where: Location) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in where).lstrip(".")


def _tables(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _tables(argument)


def _keys_at(where: Location) -> list[str]:
    table: type[BaseModel] = Config
    for step in where:
        if isinstance(step, str) and step in table.model_fields:
            table = next(_tables(table.model_fields[step].annotation), table)
    return list(table.model_fields)


def _suggestion(word: object, choices: list[str]) -> str:
    near = difflib.get_close_matches(str(word).lower(), choices, 1)
    return f"; did you mean {near[0]!r}?" if near else ""


def _explain(error: ErrorDetails) -> str:
    where, cause = error["loc"], error["msg"].removeprefix("Value error, ")
    match error["type"]:
        case "extra_forbidden":
            keys = _keys_at(where[:-1])
            cause = "unknown key" + (_suggestion(where[-1], keys) or f"; the keys here are {', '.join(keys)}")
        case "missing":
            cause = "this key is required"
        case "literal_error":
            cause += _suggestion(error["input"], re.findall(r"'([^']+)'", cause))
        case "tuple_type" if isinstance(error["input"], dict):
            cause = f"write [[{'.'.join(step for step in where if isinstance(step, str))}]], with two brackets"
        case "tuple_type":
            cause = "this must be a list, in square brackets"
        case "model_type":
            cause = "this must be one table"
    return f"{_key(where)}: {cause}" if where else cause


class LiveConfig:
    """mayday.toml as it stands now. While the file is wrong, the last good one stays in force."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._stamp = self._stat()
        self._config = load(self.path)
        self.error: str | None = None

    def _stat(self) -> tuple[int, int, int] | None:
        try:
            info = self.path.stat()
        except OSError:
            return None
        return info.st_ino, info.st_ctime_ns, info.st_size

    @property
    def current(self) -> Config:
        if (stamp := self._stat()) != self._stamp:
            self._stamp = stamp
            try:
                self._config, self.error = load(self.path), None
            except ConfigError as error:
                self.error = str(error)
                log.warning("%s\nThe settings from before this change stay in force.", error)
        return self._config
