"""A git work tree has the path `git:HEAD`, and holds the full hash of its commit."""

import contextlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from mayday.rules.deploys.deploy import SHORT_HASH, ChangedFile, Deploy
from mayday.rules.fixes.fix import Change
from mayday.rules.text.diff import hunks, split_lines
from mayday.tools.resources.deploy_driver import DeployDriver
from mayday.tools.resources.driver import Context
from mayday.tools.resources.errors import Untouched, WriteConflict
from mayday.tools.resources.files.tree import LARGEST_FILE
from mayday.tools.resources.git import history, moving, work_tree
from mayday.tools.resources.git.work_tree import GitError, Head, WorkTree
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.history import Write
from mayday.tools.snapshots.tracker import Scan

HEAD = "git:HEAD"
_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG", "rebase-merge", "rebase-apply")


def _stamps(files: Sequence[Path]) -> list[tuple[int, int]]:
    return [(info.st_ino, info.st_ctime_ns) for file in files if file.exists() and (info := file.stat())]


class GitWorkTree(DeployDriver):
    name, prefix, noun = "git", "git:", "git"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._last: tuple[Path, list[Path], list[tuple[int, int]], Scan] | None = None

    @property
    def place(self) -> str:
        return str(work_tree.find(self.context.service) or "")

    @property
    def tree(self) -> WorkTree:
        return WorkTree(Path(self.place))

    def short(self, entry: Entry) -> str:
        return self.text(entry)[:SHORT_HASH]

    def scan(self) -> Scan:
        if (top := work_tree.find(self.context.service)) is None:
            return Scan()
        try:
            last = self._last
            if last and last[0] == top and last[2] == _stamps(last[1]):
                return last[3]
            files = WorkTree(top).read_head()[1]
            stamps = _stamps(files)  # taken before the read that counts, so that a move in between is seen next time
            head = WorkTree(top).read_head()[0]
        except (OSError, ValueError):
            return Scan(unread=(HEAD,), problem=f"Mayday cannot read {top}/.git") if self.was_seen(HEAD) else Scan()
        self.moved_at = {HEAD: max((at for _, at in stamps), default=0) / 1e9}
        scan = Scan({HEAD: self.entry(*head)} if head else {}, changed_at=self.moved_at)
        self._last = (top, files, stamps, scan)
        return scan

    def paths_on_disk(self) -> list[str]:
        return list(map(str, self._last[1])) if self._last else []

    def _head(self, entry: Entry) -> Head:
        return Head(self.text(entry), self.extra(entry))

    def _path_of(self, top: Path) -> tuple[str, str]:
        """The start that a name in the repository loses, and the one that it gains, to be relative to the root."""
        root = Path(os.path.realpath(self.context.service.root))
        if root == top:
            return "", ""
        return (f"{root.relative_to(top)}/", "") if root.is_relative_to(top) else ("", f"{os.path.relpath(top, root)}/")

    def deploy(self, path: str, old: Entry, new: Entry) -> Deploy:
        tree, then, now = self.tree, self.text(old), self.text(new)
        loses, gains = self._path_of(tree.top)
        try:
            files = tuple(
                ChangedFile(
                    each.name,
                    "added" if each.old is None else "removed" if each.new is None else "changed",
                    (gains + each.name.removeprefix(loses),) if each.name.startswith(loses) else (),
                )
                for each in history.changes(tree, then, now)
            )
            obstacle, made_here = _obstacle(tree, now, then), history.made_here(tree, then)
            only_here = history.unpushed(tree, then, now)
        except OSError as error:
            return Deploy("git", str(tree.top), then, now, complete=False, obstacle=str(error))
        caution = f"it takes commits off the branch that were written here and never pushed, up to {self.short(new)}"
        return Deploy(
            kind="git",
            subject=str(tree.top),
            old=then,
            new=now,
            files=files,
            obstacle=obstacle,
            cautions=(caution,) if only_here else (),
            command=shlex.join(["git", "-C", str(tree.top), "reset", "--keep", self.short(old)]),
            made_here=made_here,
        )

    def content(self, path: str, entry: Entry, file: ChangedFile) -> bytes:
        with contextlib.suppress(GitError):
            data = self.tree.run("cat-file", "blob", f"{self.text(entry)}:{file.name}")
            return data if len(data) <= LARGEST_FILE else b""
        return b""

    def own_edits(self, path: str, old: Entry, new: Entry | None, files: Sequence[str]) -> dict[str, list[range]]:
        if new is None:
            return {}
        tree, wanted = self.tree, set(files)
        loses, gains = self._path_of(tree.top)
        found: dict[str, list[range]] = {}
        with contextlib.suppress(OSError):  # without git nothing can be rolled back, so its files count as edited
            if history.made_here(tree, self.text(old)):
                return {}
            changes = history.changes(tree, self.text(old), self.text(new))
            named = {gains + each.name.removeprefix(loses): each for each in changes if each.name.startswith(loses)}
            held = moving.held_blobs(tree, [each.name for file, each in named.items() if file in wanted])
            for file in wanted & named.keys():
                name, _, version = named[file]
                if held.get(name) == (version and version.blob):
                    found[file] = []
                elif version and name in held and not (tree.top / name).is_symlink():
                    edited, committed = (tree.top / name).read_bytes(), moving.checked_out(tree, name, version)
                    found[file] = [range(h.start, h.end) for h in hunks(split_lines(edited), split_lines(committed))]
        return found

    def planned(self, path: str, before: Entry | None, parts: Sequence[Change]) -> Entry | None:
        """The work tree stays on its branch, unless the deploy itself was a switch to that branch."""
        after = super().planned(path, before, parts)
        assert before and after
        tree, now, then = self.tree, self._head(before), self._head(after)
        if now.branch == then.branch or (now.branch and then.commit in dict(history.reflog(tree, now.branch))):
            return self.entry(then.commit, now.branch)
        stands = then.branch and tree.text("for-each-ref", "--format=%(objectname)", then.branch) == then.commit
        return self.entry(then.commit, then.branch if stands else "")

    def swap(self, place: str, path: str, expected: Entry | None, new: Entry | None) -> Entry | None:
        assert expected and new
        tree, start, end = WorkTree(Path(place)), self._head(expected), self._head(new)
        try:
            if (head := tree.read_head()[0]) != start:
                return None
            move = moving.survey(tree, head.commit, end.commit)
        except OSError as error:
            raise Untouched(str(error)) from None
        if move.clashing:
            raise WriteConflict.at(move.clashing[0])
        self._move(tree, start, end, move)
        return expected

    def _move(self, tree: WorkTree, start: Head, end: Head, move: moving.Move) -> None:
        moving.carry_out(tree, start, end, move)
        moving.point_head(tree, start, end)
        self._last = None

    def take_back(self, write: Write, interrupted: bool) -> bool:
        assert write.before and write.after
        tree, start, end = WorkTree(Path(write.place)), self._head(write.after), self._head(write.before)
        head = tree.read_head()[0]
        if head != start and not (head == end and interrupted):
            return head != end
        move = moving.survey(tree, start.commit, end.commit, interrupted)
        if head == start:
            self._move(tree, start, end, move)
        else:  # the write was cut short before HEAD moved
            moving.carry_out(tree, start, end, move)
        return bool(move.clashing)


def _obstacle(tree: WorkTree, now: str, then: str) -> str | None:
    if any((tree.folders()[0] / name).exists() for name in _UNDER_WAY):
        return "a merge, a rebase or a bisection is under way in the work tree"
    for each in history.changes(tree, now, then):
        if history.SUBMODULE in {side.mode for side in (each.old, each.new) if side}:
            return f"the deploy has moved the submodule {each.name}"
    if clashing := moving.survey(tree, now, then).clashing:
        return f"that would overwrite an uncommitted change to {clashing[0]}"
    return None
