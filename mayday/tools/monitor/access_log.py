"""Reads requests from the lines of an access log, in the common or combined format or as JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from mayday.rules.fixes.retesting import page_of

_METHOD = "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS"
_COMMON = re.compile(rf'"({_METHOD}) (/\S*) HTTP/[\d.]+" (\d{{3}})\b(?: \S+ "[^"]*" "([^"]*)")?')
_REQUEST_LINE = re.compile(rf'\b({_METHOD}) "?(/[^\s"\',;]*)')
# How Flask and Django name the page of an exception, and how logfmt does. A path with no method may be a file's.
_PAGE_IN_ERROR = re.compile(r'(?:Exception on |Server Error: |\bmethod=\S+ .{0,200}?\b(?:path|uri)="?)(/[^\s"\',;]*)')
_KEYS = {
    "status": ("status", "statuscode", "downstreamstatus", "responsestatus", "responsecode", "httpstatus"),
    "target": ("requesturi", "uri", "originalurl", "requestpath", "url", "path"),
    "method": ("method", "requestmethod", "httpmethod"),
    "agent": ("useragent", "httpuseragent", "requestuseragent", "agent"),
}


class Request(NamedTuple):
    method: str
    target: str  # the path and the query
    status: int
    agent: str | None = None

    @property
    def page(self) -> str:
        return page_of(self.target)

    @property
    def failed(self) -> bool:
        return self.status >= 500


def _leaves(record: dict[str, Any], depth: int = 0) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < 3:
            yield from _leaves(value, depth + 1)
        elif isinstance(first := value[0] if isinstance(value, list) and value else value, str | int):
            yield re.sub(r"[_-]", "", key.rpartition(".")[2].lower()), str(first)


def _from_json(line: str) -> Request | None:
    try:
        fields = dict(_leaves(json.loads(line)))
    except (ValueError, RecursionError):
        return None
    found = {name: next((fields[key] for key in keys if key in fields), "") for name, keys in _KEYS.items()}
    if asked := _REQUEST_LINE.match(fields.get("request", "")):
        found |= {"method": asked[1], "target": asked[2]}
    target = re.sub(r"^https?://[^/]*", "", found["target"])
    if not target.startswith("/") or not re.fullmatch(r"[1-5][0-9][0-9]", found["status"]):
        return next(filter(None, map(_from_text, fields.values())), None)  # a plain line, wrapped by a collector
    return Request(found["method"].upper(), target, int(found["status"]), found["agent"] or None)


def _from_text(line: str) -> Request | None:
    found = _COMMON.search(line)
    return Request(found[1], found[2], int(found[3]), found[4]) if found else None


def request_in(line: str) -> Request | None:
    return _from_json(line) if line.startswith("{") else _from_text(line)


def page_named_in(entry: str) -> str | None:
    """The page that an error says it happened on."""
    if found := _REQUEST_LINE.search(entry):
        return page_of(found[2])
    return page_of(found[1]) if (found := _PAGE_IN_ERROR.search(entry)) else None
