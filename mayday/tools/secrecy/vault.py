"""Swaps secrets for handles on the way out, and back again only into the key that they came from."""

import contextlib
import functools
import json
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from mayday.disk import write_durably
from mayday.errors import UsageError
from mayday.rules.text import secrets
from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.known_secrets import KnownSecrets
from mayday.rules.text.secrets import HANDLE, Origin, Span
from mayday.rules.text.spelling import distance

FORMAT = 1
LONGEST_KEPT = 8192
MOST_KEPT = 20_000  # of values that a key names, and as many again of those that only look random
USUAL_LINE = 300
_find_usual = functools.lru_cache(1024)(secrets.find)  # an incident shows the same few lines again and again


class MisplacedSecret(ValueError):
    pass


def _found(lines: Sequence[str], origin: Origin) -> list[list[Span]]:
    found = [
        list(_find_usual(line, origin)) if len(line) < USUAL_LINE else secrets.find(line, origin) for line in lines
    ]
    for at, span in secrets.below_their_keys(list(map(secrets.without_handles, lines))) if len(lines) > 1 else ():
        found[at].append(span)
    return found


def _merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _keys(line: str, spans: Iterable[tuple[int, int] | Span]) -> Iterator[str]:
    """Yields each secret's key, as it reads once the earlier secrets on the line are replaced by handles."""
    before, at = "", 0
    for start, end, *_ in spans:
        before, at = f"{before} {line[at:start]}"[-secrets.GLANCE :], max(at, end)
        yield secrets.key_before(before)


def _respells(key: str, old: str) -> bool:
    """Returns whether `key` corrects the spelling of `old`. A short key may not change, as it could become another."""
    return distance(key, old) <= min(2, len(old) // 4)


class Vault:
    def __init__(self, file: Path, digest: Callable[[bytes], str], writable: bool) -> None:
        self._file, self._digest, self._writable = file, digest, writable
        self._lock = threading.Lock()
        self._places: dict[str, set[tuple[str, str]]] = {}  # value -> (path, key)
        self._named: dict[str, None] = {}  # the one seen longest ago first
        self._finder: KnownSecrets | None = None
        self._unsaved = False
        if file.exists():
            stored = json.loads(file.read_bytes())
            if stored["format"] > FORMAT:
                raise UsageError(f"{file} has format {stored['format']}, from a newer Mayday")
            for value, named, places in stored["secrets"]:
                for path, key in places:
                    self._keep(value, path, key, named)
        self._unsaved = False

    def handle(self, value: str) -> str:
        return f"[secret:{self._digest(value.encode(errors='replace'))[:8]}]"

    def _keep(self, value: str, path: str, key: str, named: bool) -> None:
        with self._lock:
            if len(value) > LONGEST_KEPT or (len(self._places) - len(self._named) >= MOST_KEPT and not named):
                return
            places = self._places.pop(value, set())
            self._unsaved |= (path, key) not in places
            self._places[value] = places | {(path, key)} if len(places) < 100 else places
            if named:
                self._finder = self._finder if value in self._named else None
                self._named.pop(value, None)
                self._named[value] = None
            if len(self._named) > MOST_KEPT:
                oldest = next(iter(self._named))
                del self._named[oldest], self._places[oldest]

    def learn_file(self, path: str, data: bytes, origin: Origin) -> None:
        if text := Text.of(data):
            self._learn(path, [decode(line).rstrip("\r\n") for line in text.lines], origin)

    def learn_line(self, path: str, line: str, origin: Origin = "config") -> None:
        self._learn(path, line.splitlines(), origin)

    def _learn(self, path: str, lines: list[str], origin: Origin) -> None:
        for line, spans in zip(lines, _found(lines, origin), strict=True):
            for (start, end, named), key in zip(sorted(spans), _keys(line, sorted(spans)), strict=True):
                self._keep(line[start:end], path, key, named)

    def learn_value(self, path: str, key: str, value: str) -> None:
        if secrets.is_secret(key, value):
            for piece in {value, *value.splitlines()}:
                self._keep(piece, path, "", True)
        else:
            self.learn_line(path, value)

    def save(self) -> None:
        """Saves the known secrets, so that an old snapshot's secret stays hidden after a restart even if no watched
        file holds it any more.
        """
        with self._lock, contextlib.suppress(OSError):
            if self._unsaved and self._writable:
                kept = [(value, value in self._named, sorted(places)) for value, places in self._places.items()]
                write_durably(self._file, json.dumps({"format": FORMAT, "secrets": kept}).encode())
                self._unsaved = False

    def _known(self) -> KnownSecrets:
        with self._lock:
            self._finder = self._finder or KnownSecrets(self._named)
            return self._finder

    def _hidden(self, line: str, found: Iterable[Span]) -> list[tuple[int, int]]:
        return _merged([*(span[:2] for span in found), *self._known().spans(secrets.without_handles(line))])

    def _swapped(self, line: str, found: Iterable[Span]) -> str:
        out, at = [], 0
        for start, end in self._hidden(line, found):
            out += [line[at:start], self.handle(line[start:end])]
            at = end
        return "".join(out) + line[at:]

    def redact(self, text: str, origin: Origin = "output") -> str:
        """Call it before cutting a text short: a small piece of a secret is not recognised."""
        lines = text.split("\n")
        return "\n".join(map(self._swapped, lines, _found(lines, origin)))

    def redact_all(self, value: Any) -> Any:
        """Redacts every text in a value of plain JSON."""
        if isinstance(value, dict):
            return {key: self.redact_all(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact_all(item) for item in value]
        return self.redact(value) if isinstance(value, str) else value

    def redact_value(self, key: str, value: str) -> str:
        return self.handle(value) if secrets.is_secret(key, value) else self.redact(value, "config")

    def _refuse_broken_handles(self, line: str, replaced: list[str]) -> None:
        """A piece of a handle would be written in the secret's place."""
        for piece in secrets.pieces_of_handles(line):
            with self._lock:
                is_ours = "secret:" in piece or any(self.handle(value).endswith(piece) for value in self._places)
            if is_ours and not any(piece in old for old in replaced):
                raise MisplacedSecret(f"`{piece}` is only a piece of a secret's handle; keep each handle whole")

    def reveal(self, path: str, line: str, replaced: list[str], origin: Origin = "config") -> str:
        """`replaced` are the real lines that this one takes the place of; their secrets may stay where they are."""
        self._refuse_broken_handles(line, replaced)
        if not HANDLE.search(line):
            return line
        standing = []
        for old in (each.rstrip("\r\n") for each in replaced):
            spans = self._hidden(old, secrets.find(old, origin))
            standing += [(old[start:end], key) for (start, end), key in zip(spans, _keys(old, spans), strict=True)]
        with self._lock:
            earlier = [(value, key) for value, places in self._places.items() for at, key in places if at == path]

        def swap(found: re.Match[str]) -> str:
            key = secrets.key_before(line[: found.start()])
            fitting = [value for value, old in standing if _respells(key, old)]
            for value in fitting + [value for value, old in earlier if old == key]:
                if self.handle(value) == found[0]:
                    return value
            raise MisplacedSecret(f"{found[0]} can only be written to the key that it came from")

        return HANDLE.sub(swap, line)
