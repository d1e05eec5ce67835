"""Finds a service's git work tree, reads its HEAD without starting a process, and runs git in it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mayday.config import Service
from mayday.rules.text.globs import segments

PATIENCE = 60
# A repository's hooks and monitor are programs that nobody has declared to Mayday.
_OPTIONS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class GitError(OSError):
    pass


class Head(NamedTuple):
    commit: str
    branch: str  # such as refs/heads/main; empty if HEAD is detached


def find(service: Service) -> Path | None:
    """The work tree that holds the root, or else the one that the globs start in."""
    root = Path(os.path.realpath(service.root))
    below = dict.fromkeys(root / segments(pattern)[0] for pattern in (*service.code, *service.config))
    return next((each.resolve() for each in (root, *below, *root.parents) if os.path.lexists(each / ".git")), None)


@dataclass(frozen=True)
class WorkTree:
    top: Path

    def folders(self) -> tuple[Path, Path]:
        """The folder that holds its HEAD, and the one that holds the branches. They differ after `git worktree add`."""
        own = self.top / ".git"
        if own.is_file():
            own = self.top / own.read_text().removeprefix("gitdir:").strip()
        shared = own / "commondir"
        return own, own / shared.read_text().strip() if shared.exists() else own

    def read_head(self) -> tuple[Head | None, list[Path]]:
        """Also returns the files that must change if HEAD moves. A repository with no commit has no head."""
        own, shared = self.folders()
        files = [own / "HEAD"]
        named = files[0].read_text().strip()
        branch = named.removeprefix("ref:").strip() if named.startswith("ref:") else ""
        if (shared / "reftable").is_dir():
            named, branch = self.text("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
            branch = "" if branch == "HEAD" else branch
            files = [folder / "reftable/tables.list" for folder in (own, shared)]
        elif branch:
            files += [loose := shared / branch, packed := shared / "packed-refs"]
            if loose.exists():
                named = loose.read_text().strip()
            elif packed.exists() and (found := re.search(rf"(?m)^(\w+) {re.escape(branch)}$", packed.read_text())):
                named = found[1]
        return Head(named, branch) if _HASH.fullmatch(named) else None, files

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        """Root runs git as the repository's owner, so that its files stay theirs and its filters gain no rights."""
        environment = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"}
        environment |= {"GIT_LITERAL_PATHSPECS": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_NO_LAZY_FETCH": "1"}
        owner = (self.top / ".git").stat()
        user: dict[str, Any] = {}
        if os.geteuid() == 0 and owner.st_uid != 0:
            user = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
        elif "HOME" in os.environ:
            environment["HOME"] = os.environ["HOME"]
        try:
            # In its own session it outlives a killed Mayday, and so leaves no lock behind.
            done: subprocess.CompletedProcess[bytes] = subprocess.run(
                ["git", *_OPTIONS, *arguments],
                cwd=self.top,
                env=environment,
                input=given,
                capture_output=True,
                timeout=PATIENCE,
                start_new_session=True,
                **user,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {arguments[0]} did not end within {PATIENCE} s") from None
        except OSError as error:
            raise GitError(f"git cannot be run ({error.strerror})") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(f"git {arguments[0]} failed ({said})")
        return done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()
