"""Reading mayday.toml, with errors that name the file, the key and the cause."""

import codecs
import logging
import math
import os
import re
import threading
import time
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mayday.config.mistakes import Location, explain, explain_syntax, key_name
from mayday.config.schema import Config
from mayday.config.service import Service
from mayday.errors import UsageError

LARGEST_BYTES = 1 << 20
RETRY_SECONDS = 5
REMOVAL_SECONDS = 2
_VARIABLE = re.compile(r"\$\$\{|\$\{(\w+)(?::-([^}]*))?\}")
_STAND_INS: dict[str | int, str] = {
    "url": "http://unset.invalid",
    "base_url": "http://unset.invalid",
    "metrics": "http://unset.invalid",
    "tcp": "unset.invalid:1",
}
_OUTWARD = ("notify", "model", "mcp", "watchdog")
log = logging.getLogger("mayday")


class ConfigError(UsageError):
    pass


def load(path: Path, local: bool = True, outward: bool = True) -> Config:
    """Unless `local`, the services are on other hosts, and so are their folders and their variables.

    Unless `outward`, the caller reaches no notice's target, model or other server, and needs none of their variables.
    """
    unused = (() if local else ("service",)) + (() if outward else _OUTWARD)
    try:
        config = Config.model_validate(_expanded(_parsed(_text(path)), (), unused))
    except RecursionError:
        raise ConfigError(f"{path}: its lists or tables are nested too deeply") from None
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file; name it with --config, or write one with `mayday init`") from None
    except ValidationError as error:
        raise ConfigError("\n".join(f"{path}: {explain(each)}" for each in error.errors()[:10])) from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise ConfigError(f"{path}: {error}") from None
    services = []
    for index, service in enumerate(config.service):
        root = Path(os.path.abspath(path.parent / os.path.expanduser(service.root)))
        # A release link that dangles is an outage, which Mayday must start in order to heal.
        dangles = any(os.path.islink(each) and not os.path.exists(each) for each in (root, *root.parents))
        if local and not os.path.isdir(root) and not dangles:
            raise ConfigError(f"{path}: {key_name(('service', index, 'root'))}: {root} is not a folder")
        services.append(service.model_copy(update={"root": root}))
    return config.model_copy(update={"service": tuple(services)})


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(LARGEST_BYTES + 1)
    if len(data) > LARGEST_BYTES:
        raise ValueError("the file is larger than 1 MiB")
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        raise ValueError("the file holds NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8")
    return re.sub(r"\r+\n?", "\n", text)


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(explain_syntax(str(error), text)) from None


def _expanded(value: Any, where: Location, unused: tuple[str, ...]) -> Any:
    """`${NAME}` and `${NAME:-default}` come from the environment; `$${` is a plain `${`."""

    def lookup(found: re.Match[str]) -> str:
        if not found[1]:
            return "${"
        text = os.environ.get(found[1]) if found[2] is None else os.environ.get(found[1]) or found[2]
        if text is None:
            raise ValueError(f"{key_name(where)}: the environment variable {found[1]} is not set")
        return text

    if isinstance(value, dict):
        return {key: _expanded(item, (*where, key), unused) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, (*where, index), unused) for index, item in enumerate(value)]
    if isinstance(value, str) and "\0" in value:
        raise ValueError(f"{key_name(where)}: a text cannot hold a NUL character")
    try:
        return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value
    except ValueError:
        if where[0] not in unused:
            raise
        return _STAND_INS.get(where[-1], value)


class LiveConfig:
    """mayday.toml as it stands now. While the file is wrong, the last good one stays in force."""

    def __init__(self, path: Path, local: bool = True, outward: bool = True) -> None:
        self.path, self._needs = path.absolute(), (local, outward)
        self._stamp = self._stat()
        self._config = self._newest = load(self.path, *self._needs)
        self.error: str | None = None
        self._retry_at = math.inf
        self._lock = threading.Lock()

    def _stat(self) -> tuple[int, int, int] | None:
        try:
            info = self.path.stat()
        except OSError:
            return None
        return info.st_ino, info.st_ctime_ns, info.st_size

    @property
    def current(self) -> Config:
        with self._lock:
            if (stamp := self._stat()) != self._stamp or time.monotonic() >= self._retry_at:
                steady, self._stamp = stamp == self._stamp, stamp
                self._reload(steady)
            return self._config

    def service_named(self, name: str) -> Service | None:
        """Also finds a new service while its file is held back, because another process may have accepted that file."""
        return self.current.service_named(name) or self._newest.service_named(name)

    def _reload(self, steady: bool) -> None:
        try:
            config = self._newest = load(self.path, *self._needs)
        except ConfigError as error:
            if str(error) != self.error:
                log.warning("%s\nThe settings from before this change stay in force.", error)
            # The cause may pass with no edit, as when a deploy has moved root away for a moment.
            self.error, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
            return
        if not steady and any(config.service_named(service.name) is None for service in self._config.service):
            # Half a file can be valid, and a service that leaves has its incident dismissed.
            self._retry_at = time.monotonic() + REMOVAL_SECONDS
            return
        self._config, self.error, self._retry_at = config, None, math.inf
