"""Which files a fix may change."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from mayday.config import Service
from mayday.rules.text.globs import first_match

FileArea = Literal["config", "code"]
SKIPPED_FOLDERS = frozenset({".git", ".hg", ".svn", "__pycache__"})
LONGEST_PATH = 1000
_LITTER = re.compile(r"(\.py[co]|\.sw[a-p]|\.pid|\.sock|-wal|-shm|-journal)$|(^|/)\.mayday-")
_INTERPRETER = re.compile(r"(ba|da|z|k)?sh|python[\d.]*|php[\d.]*|node|deno|bun|perl|ruby|lua|awk|source|\.|uv|npx")
_SCRIPT = re.compile(r"[^\s=]+\.(sh|bash|py|php|[cm]?js|ts|pl|rb|lua|awk)")


def is_litter(path: str) -> bool:
    return bool(_LITTER.search(path))


def _scripts(folder: Path, command: Sequence[str]) -> Iterator[Path]:
    """The files that a command runs, as opposed to those that it reads, such as the one after `server -c`."""
    interpreter = ""  # an interpreter that has not been given its script yet
    for previous, word in zip(["", *command], command, strict=False):
        name, file = os.path.basename(word), folder / word.removeprefix("{dir}/")
        if interpreter.endswith("sh") and re.fullmatch(r"-[a-z]*c", previous):
            yield from _in_shell(folder, word)
            arguments = (folder / each for each in command[command.index(word) + 1 :])
            yield from (each for each in arguments if _SCRIPT.fullmatch(each.name) or _is_program(each))
            return
        if interpreter and previous == "-m":
            stem = folder / word.replace(".", "/")
            yield from (Path(f"{stem}.py"), stem / "__main__.py")
            interpreter = ""
        elif interpreter.startswith("php") and previous == "-c":
            continue  # this is PHP's ini file
        # A fix must not create a missing script.
        elif interpreter and (os.path.isfile(file) or _SCRIPT.fullmatch(word)):
            yield file
            interpreter = interpreter if previous in ("-r", "--require", "--import", "--loader") else ""
        elif (not previous and "/" in word) or _is_program(file):
            yield file
        if _INTERPRETER.fullmatch(name) and (name != "." or not previous):
            interpreter = name
        if name == "make":
            yield from (folder / makefile for makefile in ("Makefile", "makefile", "GNUmakefile"))
        elif previous == "-f" and "make" in command:
            yield file


def _is_program(file: Path) -> bool:
    return os.path.isfile(file) and os.access(file, os.X_OK)


def _in_shell(folder: Path, script: str) -> Iterator[Path]:
    for command in re.split(r"[;&|\n`()]+", script):
        try:
            words = shlex.split(command)
        except ValueError:
            words = command.split()
        if len(words) == 2 and words[0] == "cd":
            folder = folder / words[1]
        else:
            yield from _scripts(folder, words)


class Scope:
    def __init__(self, service: Service, ours: Sequence[Path]) -> None:
        self.service = service
        self.root = Path(os.path.realpath(service.root))
        # A shadow's command starts the service itself, whose code is what a fix is there to change.
        shadow = service.shadow and service.shadow.command
        scripts = [
            script
            for command in service.commands
            for script in _scripts(self.root, command)
            if command is not shadow or self.area_by_name(self.inside(os.path.abspath(script)) or "") != "code"
        ]
        database = service.database and re.sub(r"^sqlite[^:]*:///|\?.*", "", service.database.url)
        guarded = [*ours, *scripts, *([self.root / database] if database else [])]
        forms = {form for path in guarded for form in (os.path.abspath(path), os.path.realpath(path))}
        self.guarded = {name for form in forms if (name := self.inside(form))}
        # A file outside the root goes by its absolute path.
        self._guarded_outside = {form for form in forms if not self.inside(form)}
        self.outside = tuple(os.path.abspath(service.root / pattern) for pattern in service.outside)
        self._inodes = {(info.st_dev, info.st_ino) for path in guarded if (info := _stat(path))}
        self._ignored = (*service.ignore, *(log for log in service.logs if isinstance(log, str)))

    def inside(self, absolute: str) -> str | None:
        prefix = f"{self.root}/".replace("//", "/")
        return absolute[len(prefix) :] if absolute.startswith(prefix) else None

    def name(self, absolute: str) -> str:
        """A file's path: relative if it lies inside the root, and otherwise absolute."""
        return self.inside(absolute) or absolute

    def is_guarded(self, path: str) -> bool:
        """Returns whether the path is one of Mayday's own files, or the script of a check, reload or action."""
        guarded = self._guarded_outside if path.startswith("/") else self.guarded
        return any(path == name or path.startswith(f"{name}/") for name in guarded)

    def shares_guarded_inode(self, path: str) -> bool:
        info = _stat(self.root / path)
        return info is not None and (info.st_dev, info.st_ino) in self._inodes

    def is_watchable(self, path: str) -> bool:
        if is_litter(path) or not path.isprintable():
            return False
        if SKIPPED_FOLDERS.intersection(path.split("/")):
            return False
        return not self.is_guarded(path) and not first_match(path, self._ignored)

    def skips_folder(self, path: str) -> bool:
        whole = (pattern.removesuffix("/**") for pattern in self.service.ignore if pattern.endswith("/**"))
        return path in self.guarded or path in self._guarded_outside or bool(path and first_match(path, whole))

    def area_by_name(self, path: str) -> FileArea | None:
        if path.startswith("/"):
            return "config" if first_match(path.lstrip("/"), self.outside) else None
        if first_match(path, self.service.code):
            return "code"
        return "config" if first_match(path, self.service.config) else None

    def is_plain(self, path: str) -> bool:
        """Returns whether the path is spelled as a scan spells it, has no `..`, and passes through no link."""
        if "\0" in path or os.path.normpath(path) != path or path.startswith(("//", "../")) or path in (".", ".."):
            return False
        if self.inside(path):
            return False
        if len(path) > LONGEST_PATH or any(len(name.encode(errors="replace")) > 255 for name in path.split("/")):
            return False
        folder = (self.root / path).parent
        return os.path.realpath(folder) == str(folder)


def _stat(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None
