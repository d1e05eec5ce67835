"""Choosing a config value that a drill can break, with little harm and a good chance that a check notices."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from mayday.errors import UsageError
from mayday.rules.fixes.fix import Draft
from mayday.rules.text.secrets import HANDLE
from mayday.tools.planning import drafts, preview
from mayday.tools.resources.errors import Refused
from mayday.tools.site import Site

MARK = "mayday-drill"
MOST_BREAKS = 3
MOST_LINES = 5000
_SETTING = re.compile(
    r"""(?:^\s*(?:export\s+)?|[{;]\s*)["']?(?P<key>[A-Za-z_][\w.-]*)["']?(?:\s*[=:]\s*|\s+)"""
    r"""["']?(?P<value>[^\s"'#;,{}\[\]=:][^\s"'#;,{}]*)(?=["']?\s*(?:[;,#]|$))"""
)
# A wrong value for these keys could lose data, send it elsewhere or lift a protection. An undo cannot repair that.
_RISKY = re.compile(
    r"log(?!in)|pid|lock|data|\bdb|db\b|dsn|sql|redis|mongo|queue|dir|cache|te?mp\b|stor|upload|backup|spool|save|write"
    r"|\bout|media|secret|pass(?! url)|key|token|auth|allow|deny|ssl|tls|cert|secur|user|group|host|port|listen|bind"
    r"|addr|server|mail|debug|\benv\b|mode|include|header|redirect|rewrite|return",
    re.IGNORECASE,
)
_SWITCH = re.compile(r"(?i)on|off|true|false|yes|no|none|null")


class Break(NamedTuple):
    path: str
    line: int
    old: str  # the whole line, with handles for secrets
    new: str

    @property
    def draft(self) -> Draft:
        return Draft(path=self.path, line=self.line, old=self.old, new=self.new)


def _spoiled(value: str) -> str:
    """Returns a broken value. An address keeps its host and port, so that no request goes to anybody else."""
    return f"{value.rstrip('/')}/{MARK}/" if "://" in value else f"{value.rstrip('/')}-{MARK}"


def _break(path: str, number: int, line: str, found: re.Match[str], value: str | None = None) -> Break:
    new = _spoiled(found["value"]) if value is None else value
    return Break(path, number, line, line[: found.start("value")] + new + line[found.end("value") :])


def _lines(site: Site, path: str) -> list[str]:
    tree = site.resources.files.tree
    return [tree.shown(path, line) for line in tree.text_of(path, site.tracker.latest[path]).lines[:MOST_LINES]]


def _likelihood(site: Site, key: str, value: str) -> int:
    """Scores how likely a check is to notice this value breaking. Returns 0 for a value that must be left alone."""
    words = key.replace("_", " ") + (" url" if "://" in value else "")
    if _RISKY.search(words) or _SWITCH.fullmatch(value) or HANDLE.search(value) or "$" in value:
        return 0
    if "://" in value:
        return 3 if value.startswith("http") and not {"@", "?"} & set(value) else 0
    if re.fullmatch(r"[\d.]+[a-zA-Z]{0,2}", value):
        return 1
    if re.search(r"[.:]\d|\.(db|sqlite3?|rdb|sock|log|pid)$", value):
        return 0
    if os.path.exists(site.root / value):
        return 4
    return 0 if re.fullmatch(r"[\w-]+(\.[\w-]+)+", value) else 2  # that may be a host's name


def _ranked(site: Site) -> Iterator[tuple[int, Break]]:
    now, _ = site.tracker.look()
    for path in sorted(path for path in now if site.area(path) == "config"):
        try:
            lines = _lines(site, path)
        except Refused:
            continue
        for number, line in enumerate(lines, 1):
            for found in () if line.lstrip().startswith(("#", ";", "//")) else _SETTING.finditer(line[:1000]):
                if rank := _likelihood(site, found["key"], found["value"]):
                    yield rank, _break(path, number, line, found)


def _is_protected(site: Site, candidate: Break) -> bool:
    fix = drafts.draft_fix(site, [candidate.draft]).fix
    return fix is None or any(part.protected for part in preview.preview(site, fix).parts)


def likeliest(site: Site) -> list[Break]:
    ranked = (candidate for _, candidate in sorted(_ranked(site), key=lambda pair: -pair[0]))
    allowed = (candidate for candidate in ranked if not _is_protected(site, candidate))
    return [candidate for _, candidate in zip(range(MOST_BREAKS), allowed, strict=False)]


def chosen(site: Site, place: str, value: str | None) -> Break:
    name, _, number = place.rpartition(":")
    if not name or not number.isdecimal():
        raise UsageError("--at takes FILE:LINE, with FILE relative to the service's root")
    if value is not None and not value.isprintable():
        raise UsageError("--value takes one line of printable text")
    try:
        path = site.resources.files.tree.real_path(name)
        if path not in site.tracker.look()[0]:
            raise Refused(f"{path} is not one of the service's config files")
        lines = _lines(site, path)
    except Refused as error:
        raise UsageError(str(error)) from None
    line = lines[int(number) - 1] if 0 < int(number) <= len(lines) else ""
    found = [*_SETTING.finditer(line[:1000])]
    if not found or HANDLE.search(found[-1]["value"]):
        raise UsageError(f"{path}:{number} does not set a key to one plain value")
    return _break(path, int(number), line, found[-1], value)
