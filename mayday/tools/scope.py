"""Which files a fix may change."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from mayday.config import Service
from mayday.config.service import LogCommand
from mayday.rules.fix import ROW
from mayday.rules.globs import first_match

FileArea = Literal["config", "code"]
SKIPPED_FOLDERS = frozenset({".git", ".hg", ".svn", "__pycache__"})
_LITTER = re.compile(r"(\.py[co]|\.sw[a-p]|\.pid|\.sock|-wal|-shm|-journal)$|(^|/)\.mayday-")
_RUNNER = re.compile(
    r"((ba|da|z|k)?sh|python[\d.]*|php[\d.]*|node|deno|bun|perl|ruby|lua|awk|source|\.|env|sudo|timeout|nice|nohup"
    r"|flock|setsid|exec|uv|poetry|bundle|npx)"
)


def commands_of(service: Service) -> Iterator[Sequence[str]]:
    every = [service.reload, service.shadow.command if service.shadow else None]
    every += [check.command for check in service.check]
    every += [command for action in service.action for command in (action.command, action.undo)]
    every += [log.command for log in service.logs if isinstance(log, LogCommand)]
    return filter(None, every)


def _scripts(root: Path, command: Sequence[str]) -> Iterator[Path]:
    """The files that a command runs, as opposed to those that it reads, such as the one after `server -c`."""
    runs_next = True
    for previous, word in zip(["", *command], command, strict=False):
        if runs_next and " " in word and previous.startswith("-"):
            for inner in re.split(r"[;&|\n]+", word):
                try:
                    yield from _scripts(root, shlex.split(inner))
                except ValueError:
                    yield from _scripts(root, inner.split())
            continue
        stem = word.replace(".", "/")
        for name in (f"{stem}.py", f"{stem}/__main__.py") if previous == "-m" else (word.removeprefix("{dir}/"),):
            if os.path.isfile(root / name) and (runs_next or os.access(root / name, os.X_OK)):
                yield root / name
                runs_next = runs_next and previous.startswith("-") and previous != "-m"
        if not previous and not _RUNNER.fullmatch(os.path.basename(word)):
            yield root / word
            runs_next = False
        if os.path.basename(word) == "make":
            yield root / "Makefile"


class Scope:
    def __init__(self, service: Service, ours: Sequence[Path]) -> None:
        self.service = service
        self.root = Path(os.path.realpath(service.root))
        scripts = [script for command in commands_of(service) for script in _scripts(self.root, command)]
        database = service.database and re.sub(r"^sqlite[^:]*:///|\?.*", "", service.database.url)
        guarded = [*ours, *scripts, *([self.root / database] if database else [])]
        forms = {form for path in guarded for form in (os.path.abspath(path), os.path.realpath(path))}
        self.guarded = {name for form in forms if (name := self.inside(form))}
        self._inodes = {(info.st_dev, info.st_ino) for path in guarded if (info := _stat(path))}
        self._ignored = (*service.ignore, *(log for log in service.logs if isinstance(log, str)))

    def inside(self, absolute: str) -> str | None:
        prefix = f"{self.root}/".replace("//", "/")
        return absolute[len(prefix) :] if absolute.startswith(prefix) else None

    def is_guarded(self, path: str) -> bool:
        """Mayday's own files, and the scripts of checks, reloads and actions."""
        return any(path == name or path.startswith(f"{name}/") for name in self.guarded)

    def shares_guarded_inode(self, path: str) -> bool:
        info = _stat(self.root / path)
        return info is not None and (info.st_dev, info.st_ino) in self._inodes

    def is_watchable(self, path: str) -> bool:
        if _LITTER.search(path) or path.startswith(ROW) or not path.isprintable():
            return False
        if SKIPPED_FOLDERS.intersection(path.split("/")):
            return False
        return not self.is_guarded(path) and not first_match(path, self._ignored)

    def area_by_name(self, path: str) -> FileArea | None:
        if first_match(path, self.service.code):
            return "code"
        return "config" if first_match(path, self.service.config) else None

    def is_plain(self, path: str) -> bool:
        """Inside root, and spelled with no `..` and through no link."""
        if "\0" in path or os.path.normpath(path) != path or path.startswith(("/", "../")) or path in (".", ".."):
            return False
        folder = (self.root / path).parent
        return os.path.realpath(folder) == str(folder)


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None
