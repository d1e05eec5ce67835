"""Which files may go when a disk is full. A file is kept unless both its name and its place show what it is."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from mayday.rules.text.globs import first_match
from mayday.rules.value import Value

HOUR, DAY = 3600, 86400
DJANGO_SESSION = 14 * DAY
Kind = Literal["rotated log", "runaway log", "expired session", "stale temporary file"]

_PRECIOUS_FOLDER = re.compile(
    r"upload|backup|snapshot|dump|media|attachment|invoice|export|spool|queue|audit|binlog|ledger|(?<![a-z])(?:wal|xlog"
    r"|db|database|mail|maildir|git|node_modules|site-packages|vendor|pgdata|mysql-bin)(?![a-z])",
    re.IGNORECASE,
)
_PRECIOUS_NAME = re.compile(
    r"^\.|^\d+\.log|upload|backup|audit|ledger|transaction|binlog|[-_]bin\.|relay|ib_log|redo|appendonly|commitlog"
    r"|(?<![a-z])wal(?![a-z])|\.(?:db|sqlite\d?|sql|rdb|aof|dump|bak|ibd|mdb|tar|tgz|zip|pem|key|pid|lock|sock)(?![a-z])",
    re.IGNORECASE,
)
_STAMP = r"(?:\d{1,4}|\d{4}-?\d\d-?\d\d(?:[-_T.]?[\d:_-]{1,10})?)"
_ROTATED = re.compile(
    rf"(?:(?P<after>.+?)[._-]{_STAMP}|(?P<before>.+?)[._-]{_STAMP}(?P<ending>\.log))(?:\.(?:gz|bz2|xz|zst))?"
)
_LOG_NAME = re.compile(r".*[._]log|.*\.(?:out|err)")
# These are logs wherever they lie. Elsewhere, a name such as orders.log may be the only record of something.
_DIAGNOSTIC = re.compile(r"(?:.*[._-])?(?:debug|trace|errors?|access|std(?:out|err)|console)[._]log|nohup\.out")
_SESSION = re.compile(r"(?:sess_|ci_session|sessionid)[\w,-]{20,}")
_TOKEN = re.compile(r"(?=.*\d)[\w,-]{20,}(?:\.(?:json|sess|session|cache))?")
_SESSION_FOLDER = re.compile(r"(?:.*[._-])?sess(?:ions?)?(?:[._-](?:files|store|data))?", re.IGNORECASE)
_NUMBERED_SESSION = re.compile(r"sess(?:ion)?[._-](?=.*\d)[\w,-]+|[0-9a-f]{12,}(?:\.json)?")
_SCRATCH = re.compile(r"(?:te?mp|php|cache).*|(?:.*[._-])?(?:[0-9a-f]{6,}|\d{4,})")
_DATA = re.compile(r"\.(?:csv|tsv|xlsx?|parquet|pgdump|duckdb|myd|myi|frm|ldb|sst)(?![a-z])", re.IGNORECASE)
_TEMPORARY = re.compile(r".+\.(?:tmp|temp)")
# What a web framework writes to its temporary folder while a request's body arrives.
_UNFINISHED_UPLOAD = re.compile(r"[\w-]*upload[\w-]*(?:\.(?:tmp|temp|part|partial))?", re.IGNORECASE)
_LIFETIME = re.compile(
    r"(?im)^[^#;\n]*?((?:session|sess|cookie)[\w.]{0,20}(?:lifetime|(?<!stor)(?<!mess)age|ttl|timeout|expir\w*)\w*)\W{1,6}([^\n#;]{1,60})"
)
_KEEP = re.compile(
    r"only copy|never (?:be )?(?:delet|remov|prun|truncat|touch)|(?:not|n't) (?:be )?(?:delet|remov|prun|truncat|touch)"
    r"|must (?:be kept|stay|keep)|\bretain|by law|legal",
    re.IGNORECASE,
)


class File(Value):
    path: str  # absolute, and through no link
    name: str  # from the service's root, or from the outside folder that holds it
    bytes: int  # what it takes on the disk
    length: int
    inode: int
    changed: float


@dataclass(frozen=True)
class Habits:
    """What a service's own settings and runbooks say about its files."""

    logs: tuple[str, ...] = ()  # absolute globs
    session_life: float = DAY
    kept: frozenset[str] = frozenset()  # the names of files and folders that a runbook says must be kept


def session_life(settings: Iterable[str]) -> float:
    """The longest lifetime that the settings may mean, and at least a day. One that cannot be read counts as a year."""
    lives = [float(DAY)]
    for key, value in (found for text in settings for found in _LIFETIME.findall(text)):
        number = re.fullmatch(r"(\d{1,12})[\"',\s]*", value)
        in_minutes = key.upper() == "SESSION_LIFETIME" or "minute" in key.lower()
        unit = DAY if "day" in key.lower() else HOUR if "hour" in key.lower() else 60 if in_minutes else 1
        lives.append(int(number[1]) * unit if number else 365 * DAY)
    return max(lives)


def names_to_keep(runbooks: Iterable[str]) -> frozenset[str]:
    sentences = (each for text in runbooks for each in re.split(r"(?<=[.!?])\s|\n\n|\n(?=[-*#|])", text))
    quoted = (found for each in sentences if _KEEP.search(each) for found in re.findall(r"`([^`\s]+)`|(\S+/\S*)", each))
    return frozenset(filter(None, ((code or plain).strip("(),.:").strip("/") for code, plain in quoted)))


def is_precious(file: File, habits: Habits) -> bool:
    folder, name = posixpath.split(file.name)
    told = (f"**/{kept}{rest}" for kept in habits.kept for rest in ("", "[._-]*", "/**"))
    if posixpath.basename(folder) in ("tmp", "temp") and _UNFINISHED_UPLOAD.fullmatch(name):
        name = name.lower().replace("upload", "")
    return bool(_PRECIOUS_FOLDER.search(folder) or _PRECIOUS_NAME.search(name) or first_match(file.path[1:], told))


def _in_folder(file: File, *names: str) -> bool:
    return not set(names).isdisjoint(file.name.lower().split("/")[:-1])


def is_log(file: File, habits: Habits, name: str = "") -> bool:
    """Whether the file, or one of that name beside it, is a log."""
    folder, own_name = posixpath.split(file.path)
    name = name or own_name
    declared = first_match(f"{folder}/{name}"[1:], habits.logs)
    named = bool(_LOG_NAME.fullmatch(name))
    is_placed = (bool(declared) and (named or "." not in name)) or (named and _in_folder(file, "log", "logs"))
    return is_placed or bool(_DIAGNOSTIC.fullmatch(name))


def rotation_of(file: File, habits: Habits) -> str | None:
    """The path of the log of which this file is an earlier part."""
    folder, name = posixpath.split(file.path)
    found = _ROTATED.fullmatch(name)
    base = found and (found["after"] or found["before"] + found["ending"])
    return f"{folder}/{base}" if base and is_log(file, habits, base) else None


def _is_in_scratch_folder(file: File) -> bool:
    """People keep databases and stored files below tmp/ too, so a subfolder counts only if its name looks temporary."""
    *folders, name = file.name.split("/")
    below = list(itertools.takewhile(lambda folder: folder.lower() not in ("tmp", "temp"), reversed(folders)))
    if len(below) == len(folders) or _DATA.search(name):
        return False
    # An outside folder's name leaves out what lies above it, as in /srv/uploads/tmp.
    above = file.path.split("/")[-len(below) - 3 : -len(below) - 2]
    return not any(map(_PRECIOUS_FOLDER.search, above)) and (not below or bool(_SCRATCH.fullmatch(below[-1])))


def _kind(file: File, habits: Habits, age: float) -> Kind | None:
    name = posixpath.basename(file.path)
    among_sessions = any(map(_SESSION_FOLDER.fullmatch, file.name.split("/")[:-1]))
    if _SESSION.fullmatch(name) or (among_sessions and (_TOKEN.fullmatch(name) or _NUMBERED_SESSION.fullmatch(name))):
        life = max(habits.session_life, DJANGO_SESSION if name.startswith("sessionid") else 0)
        return "expired session" if age > life and file.length < 1 << 20 else None
    if rotation_of(file, habits):
        return "rotated log" if age > HOUR else None
    cached = _in_folder(file, "cache") and _TOKEN.fullmatch(name)
    temporary = _is_in_scratch_folder(file) or _TEMPORARY.fullmatch(name) or cached
    return "stale temporary file" if temporary and age > DAY else None


def expendable(files: Sequence[File], habits: Habits, now: float) -> list[tuple[File, Kind]]:
    """The files that may be deleted whole, oldest first. The newest rotation of each log is never among them."""
    found: list[tuple[File, Kind]] = []
    seen_logs: set[str | None] = set()
    for file in sorted(files, key=lambda file: (-file.changed, file.path)):
        log = rotation_of(file, habits)
        is_newest = log is not None and log not in seen_logs
        seen_logs.add(log)
        if not is_newest and (kind := _kind(file, habits, now - file.changed)) and not is_precious(file, habits):
            found.append((file, kind))
    return found[::-1]
