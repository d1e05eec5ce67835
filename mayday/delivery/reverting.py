"""Builds the tree in which a bad commit, or some of its edits, is reverted."""

from collections.abc import Collection

from mayday.delivery.scratch import Scratch
from mayday.rules.delivery import pieces
from mayday.rules.delivery.pieces import Piece
from mayday.rules.deploys.ties import names_in
from mayday.rules.text.diff import hunks, split_lines
from mayday.rules.text.encoding import decode
from mayday.tools.resources.git import history
from mayday.tools.resources.git.history import Version

MOST_FILES = 100  # a larger commit is reverted whole


class BadCommit:
    def __init__(self, scratch: Scratch, commit: str) -> None:
        self.scratch, self.commit = scratch, commit
        self.parent = scratch.text("rev-parse", f"{commit}^")
        self._files = {each.name: each for each in history.changes(scratch, self.parent, commit)}
        self._lines: dict[str, tuple[list[bytes], list[bytes]]] = {}
        self.pieces: list[Piece] = []
        names_now, names_then = {}, {}
        for name, file in self._files.items() if len(self._files) <= MOST_FILES else ():
            old, new = (history.content(scratch, version) for version in (file.old, file.new))
            self._lines[name] = split_lines(new), split_lines(old)
            now, then = (list(map(decode, lines)) for lines in self._lines[name])
            names_now[name], names_then[name] = names_in(now), names_in(then)
            if not file.old or not file.new or file.old.mode != file.new.mode or b"\0" in old + new or not old + new:
                self.pieces.append(Piece(name, now, then))
                continue
            for hunk in hunks(*self._lines[name]):
                self.pieces.append(
                    Piece(name, now[hunk.start : hunk.end], then[hunk.source_start : hunk.source_end], hunk)
                )
        self.groups = pieces.groups(self.pieces, names_now, names_then)

    def reverted_on(self, onto: str, chosen: Collection[int]) -> str | None:
        """Returns the tree of `onto` without these pieces, or without the whole commit if none is chosen."""
        files: dict[str, Version | None] = {}
        edited: dict[str, list[bytes]] = {}
        for piece in (self.pieces[at] for at in sorted(chosen, reverse=True)):
            if hunk := piece.hunk:
                now, then = self._lines[piece.path]
                edited.setdefault(piece.path, list(now))[hunk.start : hunk.end] = then[
                    hunk.source_start : hunk.source_end
                ]
            else:
                files[piece.path] = self._files[piece.path].old
        for name, lines in edited.items():
            version = self._files[name].new
            assert version
            files[name] = self.scratch.store(version.mode, b"".join(lines))
        reverted = self.scratch.with_files(self.commit, files) if chosen else self.parent
        return self.scratch.carried(self.commit, reverted, onto)
