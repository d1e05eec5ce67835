"""When a file cannot be read or run, proposes the mode that similar files have."""

import posixpath
from collections import Counter
from collections.abc import Iterator

from mayday.investigators.guess import Guess
from mayday.investigators.sources import Shelf
from mayday.rules.diagnosis.clues import DENIED, Clues
from mayday.rules.fixes.fix import Draft
from mayday.tools.api.evidence import FileInfo

_TOO_OPEN = (
    r"too open|(?:group|world)[- \w]{0,12}(?:access|readable|writable)|(?:insecure|unsafe|bad) (?:permission|mode)"
)
_UNOPENED = r"(?:cannot|can't|unable to|could not|failed to|error) (?:open|read|load)"


def _usual(file: FileInfo, files: list[FileInfo]) -> int | None:
    """Returns the usual mode of similar files, matched by folder and extension, then by extension, then by folder."""
    folder, extension = posixpath.dirname(file.path), posixpath.splitext(file.path)[1]
    others = [other for other in files if other != file]
    beside = [other for other in others if posixpath.dirname(other.path) == folder]
    alike = [other for other in others if extension and other.path.endswith(extension)]
    siblings = [other for other in alike if other in beside] or alike or beside
    return max(Counter(other.mode for other in siblings).items(), key=lambda pair: pair[::-1])[0] if siblings else None


def _set(likelihood: float, file: FileInfo, mode: int, why: str) -> Guess:
    return Guess(likelihood, f"{file.path} has the mode {file.mode:o}, {why}.", Draft(path=file.path, mode=mode))


def guesses(shelf: Shelf, clues: Clues, failing: str) -> Iterator[Guess]:
    """`failing` holds what the failing checks ask for, as a server may refuse a file without logging which."""
    files = [file for file in shelf.info.files if not file.link]
    said = Clues((clues.said,))
    named = list(dict.fromkeys(file for path in said.paths for file in shelf.watched(path)[:1] if file in files))
    if clues.says(_TOO_OPEN):
        yield from (_set(0.8, f, f.mode & 0o700, "which is called too open") for f in named if f.mode & 0o077)
        return
    denied = clues.says(DENIED)
    if not denied and not clues.says(_UNOPENED):
        return
    for file in named:
        usual = _usual(file, files)
        # Only the owner can gain the right to write. If no similar file has a better mode, only read or run is added.
        if usual is not None and usual & ~file.mode & 0o555:
            mode = file.mode | (usual & 0o555) | (usual & 0o200)
            yield _set(0.85 if denied else 0.6, file, mode, f"where its siblings have {usual:o}")
        elif denied and clues.says(r"exec|spawn") and not file.mode & 0o100:
            yield _set(0.7, file, file.mode | (file.mode & 0o444) >> 2, "which lets nobody run it")
        elif denied and not file.mode & 0o004:
            yield _set(0.6, file, file.mode | 0o444, "which lets few read it")
    if denied and not named:
        closed = [file for file in files if not file.mode & 0o004 and posixpath.splitext(file.path)[1]]
        for file in closed[:20]:
            usual, name = _usual(file, files), posixpath.basename(file.path)
            asked = name in failing or name.startswith("index.")
            if usual is not None and usual & 0o004 and (asked or file.area == "code"):
                yield _set(0.7 if asked else 0.5, file, file.mode | usual & 0o644, f"where its siblings have {usual:o}")
