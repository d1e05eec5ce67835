"""Tells locks, pid files, sockets and flags from other files, and reads who made them."""

import re
from typing import Literal

Marker = Literal["flag", "lock", "pid file", "socket"]

IN_THE_WAY = (
    r"already (?:running|exists|started|in use|locked)|another (?:instance|process|server|copy)|\block(?:ed|file)?\b"
    r"|stale|(?:is|still) running|in progress"
)
_FLAG = re.compile(
    r"[._]?(?:(?:in|under)[._-])?(?:maintenance|maint|down|offline|updating|upgrading|upgrade|deploying|paused?|drain)"
    r"(?:[._-](?:mode|on|enabled?|flag|lock|in[._-]progress))*(?:\.(?:txt|html|json|yml))?|.+\.flag"
    r"|.+[._-]in[._-]?progress",
    re.IGNORECASE,
)
_LOCK = re.compile(r"(?:.*[._-])?(?:lock|lck|lockfile|running)(?:\.d|dir)?", re.IGNORECASE)
# These list a project's packages, and no process holds them.
_MANIFEST = re.compile(
    r"(?:composer|yarn|poetry|pipfile|gemfile|cargo|uv|flake|pdm|mix|bun|deno|pubspec|podfile|chart|symfony|pixi)\.lock",
    re.IGNORECASE,
)
_FOR_RUN_TIME = re.compile(r"run|te?mp|pids?|sock(?:et)?s?|locks?|caches?|logs?|sessions?")
_EXISTS = re.compile(r"exist|is_?file|\bfile\?|(?<![\w-])-[fe]\b", re.IGNORECASE)
_DEATH = re.compile(
    r"\bkilled\b|terminated|SIGKILL|SIGTERM|segmentation fault|out of memory|\baborted\b|interrupted|fatal error"
    r"|traceback|connection (?:closed|lost)|hangup|\bdied\b|crashed",
    re.IGNORECASE,
)


def marker(name: str, is_socket: bool = False) -> Marker | None:
    if is_socket:
        return "socket"
    if _FLAG.fullmatch(name):
        return "flag"
    if re.fullmatch(r"(?:.*[._])?pid(?:file)?", name, re.IGNORECASE):
        return "pid file"
    return "lock" if _LOCK.fullmatch(name) and not _MANIFEST.fullmatch(name) else None


def is_for_run_time(folder: str) -> bool:
    """By its place or its name, the folder holds nothing that a service cannot make again."""
    return folder.startswith(("/run/", "/dev/shm/")) or bool(_FOR_RUN_TIME.fullmatch(folder.rpartition("/")[2]))


def is_tested_for(name: str, source: str) -> bool:
    """Whether code or settings ask if a file of this name exists, which makes it a flag whatever it is called."""
    if name not in source:
        return False
    mention = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
    return any(mention.search(line) and _EXISTS.search(line) for line in source.split("\n") if len(line) < 500)


def maker(content: str) -> int | None:
    """The process id that a marker holds, alone on its first line or after the word `pid`."""
    found = re.match(r"\s*(\d{1,7})[ \t]*(?:\r?\n|\Z)", content) or re.search(
        r"(?i)\b(?:pid|process)\W{1,4}(\d{1,7})\b", content
    )
    # A flag often holds a plain 0 or 1.
    return int(found[1]) if found and int(found[1]) > 1 else None


def tells_of_a_death(log_end: str) -> bool:
    return bool(_DEATH.search(log_end))
