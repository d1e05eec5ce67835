"""Swaps secrets for handles on the way out, and back again only into the key that they came from."""

import base64
import contextlib
import json
import re
import threading
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

from mayday.disk import write_durably
from mayday.rules import secrets
from mayday.rules.secrets import HANDLE, Origin
from mayday.rules.spelling import distance
from mayday.tools.text import Text, decode

FORMAT = 1
SHORTEST_SOUGHT = 6  # a shorter value is hidden beside its key only, or it would blot out ordinary words
LONGEST_KEPT = 512
MOST_KEPT = 20_000


class MisplacedSecret(ValueError):
    pass


class Vault:
    def __init__(self, file: Path, digest: Callable[[bytes], str], writable: bool) -> None:
        self._file, self._digest, self._writable = file, digest, writable
        self._lock = threading.Lock()
        self._places: dict[str, set[tuple[str, str]]] = {}  # value -> (path, key)
        self._named: set[str] = set()
        self._sought: re.Pattern[str] | None = None
        self._unsaved = False
        if file.exists():
            for value, named, places in json.loads(file.read_bytes())["secrets"]:
                for path, key in places:
                    self._keep(value, path, key, named)
        self._unsaved = False

    def handle(self, value: str) -> str:
        return f"[secret:{self._digest(value.encode(errors='replace'))[:8]}]"

    def _keep(self, value: str, path: str, key: str, named: bool) -> None:
        with self._lock:
            if len(value) > LONGEST_KEPT or (len(self._places) >= MOST_KEPT and not named):
                return
            self._unsaved |= (path, key) not in self._places.get(value, ())
            self._places.setdefault(value, set()).add((path, key))
            if named and value not in self._named:
                self._named.add(value)
                self._sought = None

    def learn_file(self, path: str, data: bytes, origin: Origin) -> None:
        if text := Text.of(data):
            for line in text.lines:
                self.learn_line(path, decode(line), origin)

    def learn_line(self, path: str, line: str, origin: Origin = "config") -> None:
        for span in secrets.find(line, origin):
            self._keep(line[span.start : span.end], path, secrets.key_before(line[: span.start]), span.named)

    def learn_value(self, path: str, key: str, value: str) -> None:
        if secrets.is_secret(key, value):
            self._keep(value, path, "", True)
        else:
            self.learn_line(path, value)

    def save(self) -> None:
        """An old snapshot's secret must stay hidden after a restart, when no watched file holds it any more."""
        with self._lock, contextlib.suppress(OSError):
            if self._unsaved and self._writable:
                kept = [(value, value in self._named, sorted(places)) for value, places in self._places.items()]
                write_durably(self._file, json.dumps({"format": FORMAT, "secrets": kept}).encode())
                self._unsaved = False

    def _known(self) -> re.Pattern[str]:
        with self._lock:
            if self._sought is None:
                forms = {form for value in self._named if len(value) >= SHORTEST_SOUGHT for form in _forms(value)}
                self._sought = re.compile("|".join(map(re.escape, sorted(forms, key=len, reverse=True))) or "(?!)")
            return self._sought

    def redact(self, text: str, origin: Origin = "output") -> str:
        """Call it before cutting a text short: half a secret is not recognised."""
        return "\n".join(self._redact_line(line, origin) for line in text.split("\n"))

    def redact_value(self, key: str, value: str) -> str:
        return self.handle(value) if secrets.is_secret(key, value) else self.redact(value, "config")

    def _redact_line(self, line: str, origin: Origin) -> str:
        spans = [span[:2] for span in secrets.find(line, origin)] + [hit.span() for hit in self._known().finditer(line)]
        handles = [hit.span() for hit in HANDLE.finditer(line)] if spans else []
        out, at = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if end > at and not any(first <= start < last for first, last in handles):
                out += [line[at:start], self.handle(line[start:end])]
                at = end
        return "".join(out) + line[at:]

    def reveal(self, path: str, line: str, replaced: list[str]) -> str:
        """`replaced` are the real lines that this one takes the place of; their secrets may stay where they are."""

        def swap(found: re.Match[str]) -> str:
            key = secrets.key_before(line[: found.start()])
            with self._lock:
                values = [(value, set(places)) for value, places in self._places.items()]
            for value, places in values:
                if self.handle(value) == found[0]:
                    keys = [secrets.key_before(old[: old.index(value)]) for old in replaced if value in old]
                    # The distance lets a misspelled key be put right.
                    if (path, key) in places or any(distance(key, old_key) <= 2 for old_key in keys):
                        return value
            raise MisplacedSecret(f"{found[0]} can only be written to the key that it came from")

        return HANDLE.sub(swap, line)


def _forms(value: str) -> set[str]:
    data = value.encode(errors="replace")
    escaped = {quote(data, safe=""), quote_plus(data), unquote(value), json.dumps(value)[1:-1], repr(value)[1:-1]}
    return {value, base64.b64encode(data).decode().rstrip("="), *escaped}
