"""Splitting a log's text into entries, and telling which are errors."""

import json
import re
from collections.abc import Iterator
from typing import Any

LONGEST_LINE = 8000
_ERROR = re.compile(
    r"error|exception|traceback|fatal|panic|\bemerg|\bcrit|\balert\b|severe|fail|denied|refused|cannot|can't|could not"
    r"|unable|invalid|unknown|undefined|unexpected|unrecogni[sz]ed|not found|no such|\bbad\b|timed out|warning"
    r'|" 5\d\d\b|\bstatus(?:_?code)?="?5\d\d\b|\blevel=[56]0\b|\b(?:at|on) line \d',
    re.IGNORECASE,
)
_CONTINUES = re.compile(r"\s|Traceback \(|Caused by|During handling|The above exc|Stack trace|#\d+ |goroutine |[>^}]")
# What `docker logs --timestamps` and journalctl put before every line, those of a traceback too.
_STAMP = re.compile(
    r"(?m)^(?:[\d-]{10}T[\d:]{8}\.\d{9}Z|(?:[\d-]{10}T[\d:.+-]+|\w{3} [ \d]\d [\d:.]+) \S+ [^\s\[]+\[\d+\]:) "
)
_NOISE_KEYS = frozenset({"time", "timestamp", "ts", "@timestamp", "pid", "hostname"})


def _fields(record: dict[str, Any], depth: int = 0) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < 5:
            yield from _fields(value, depth + 1)
        elif key not in _NOISE_KEYS and value not in (None, "", False):
            yield (
                f"\n{value}"
                if isinstance(value, str) and "\n" in value
                else f"{key}={json.dumps(value, ensure_ascii=False)}"
            )


def _flattened(line: str) -> str:
    """A JSON line as plain text, with a traceback inside it on lines of its own, and last."""
    try:
        record = json.loads(line) if line.startswith("{") else None
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        return line
    return " ".join(sorted(_fields(record), key=lambda field: field.startswith("\n"))).encode(errors="replace").decode()


def _cut(line: str) -> str:
    """Between words, because half a secret is not recognised."""
    return line[:LONGEST_LINE].rpartition(" ")[0] + " […]"


def lines_of(text: str) -> list[str]:
    """The lines that hold text, without colours. Not `splitlines`, which would cut JSON at a Unicode separator."""
    plain = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", text).replace("\0", "").replace("\ufeff", "")
    return list(filter(None, plain.replace("\r", "\n").split("\n")))


def unstamped(text: str) -> str:
    return _STAMP.sub("", text)


def entries(text: str) -> list[str]:
    found: list[list[str]] = []
    in_traceback = False
    for raw in lines_of(text):
        if not raw.strip():
            continue
        line = raw if len(raw) <= LONGEST_LINE or raw.startswith("{") else _cut(raw)
        if found and (in_traceback or _CONTINUES.match(line)):
            found[-1].append(line)
        else:
            found.append([_flattened(line)])
        # A Python traceback ends with its first line that is not indented.
        in_traceback = line.startswith("Traceback (") or (in_traceback and line[:1].isspace())
    return ["\n".join(lines) for lines in found]


def is_error(entry: str) -> bool:
    return bool(_ERROR.search(entry))


def shortened(entry: str, root: str) -> str:
    """Of a long traceback, keeps the start, the frames in the service's own files, and the end."""
    lines = entry.split("\n")
    if len(lines) <= 14:
        return entry
    own = [at for at, line in enumerate(lines) if root in line and "-packages/" not in line][-3:]
    kept = {0, 1, 2, *own, *(at + 1 for at in own), *range(len(lines) - 4, len(lines))}
    return "\n".join(line for at, line in enumerate(lines) if at in kept)
