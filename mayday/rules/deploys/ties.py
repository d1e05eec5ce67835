"""Edits that belong together. Undoing one alone would leave code using a name, a column or a file that is gone."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from mayday.rules.fixes.fix import Fix, part_id
from mayday.rules.investigation.hypothesis import Hypothesis

_NAME = re.compile(r"[A-Za-z_]\w{2,}")
_MODIFIERS = r"(?:(?:export|default|async|public|private|protected|static|final|abstract|pub)\s+)*"
_DECLARES = re.compile(
    rf"\s*{_MODIFIERS}(?:def|class|function|func|fn|const|let|var|module|interface|trait|enum)\s+(?:self\.|\$)?(\w+)"
)
_ASSIGNS = re.compile(rf"\s*{_MODIFIERS}(self\.|this\.|\$this->)?[$@]?(\w+)\s*(?::[^=]+)?=(?![=>])")
_IMPORTS = re.compile(r"\s*(?:from\s+\S+\s+)?(?:import|use)\s+(.*?)(?:\s+from\s.*)?$")
_COMMENT = re.compile(r"^\s*(?:#|//|/?\*).*|\s(?:#|//) .*")


class TiedEdit(NamedTuple):
    """One edit, with all its lines."""

    path: str
    now: Sequence[str]
    healthy: Sequence[str]
    is_code: bool
    is_shared: bool  # it stands outside any function, so other files can use what it defines
    whole_file: bool = False


def names_in(lines: Sequence[str]) -> set[str]:
    return {name for line in lines for name in _NAME.findall(_COMMENT.sub("", line[:1000]))}


def _defined(piece: TiedEdit, lines: Sequence[str]) -> dict[str, bool]:
    """Each name that the lines define, and whether other files can use it."""
    found: dict[str, bool] = {}
    in_function: int | None = None  # the indentation of the function that the lines are in
    for line in (line[:1000] for line in lines if line.strip()):
        depth = len(line) - len(line.lstrip())
        in_function = None if in_function is not None and depth <= in_function else in_function
        is_shared = piece.is_shared and in_function is None
        if declared := _DECLARES.match(line):
            opens = bool(re.search(r"\b(def|function|func|fn)\b", declared[0]))
            found[declared[1]] = found.get(declared[1], False) or is_shared or (opens and in_function is None)
            in_function = depth if opens and in_function is None else in_function
        elif imported := _IMPORTS.match(line):
            found = dict.fromkeys(_NAME.findall(imported[1]), False) | found
        elif (assigned := _ASSIGNS.match(line)) and not line.rstrip().endswith(","):  # that would be an argument
            found[assigned[2]] = found.get(assigned[2], False) or is_shared or bool(assigned[1])
    if piece.whole_file and lines:
        found[posixpath.basename(piece.path).partition(".")[0]] = True
    return found


def ties(
    pieces: Sequence[TiedEdit], now: Mapping[str, Collection[str]], healthy: Mapping[str, Collection[str]]
) -> list[set[int]]:
    """For each edit, the positions of those that must be undone with it.

    `now` and `healthy` hold the names in each edited file, as it is and as it was.
    """
    users: dict[str, set[int]] = defaultdict(set)
    past_users: dict[str, set[int]] = defaultdict(set)
    defined = [(_defined(piece, piece.now), _defined(piece, piece.healthy)) for piece in pieces]
    for at, (piece, (defines, did_define)) in enumerate(zip(pieces, defined, strict=True)):
        for lines, own, index in ((piece.now, defines, users), (piece.healthy, did_define, past_users)):
            imported = names_in([line for line in lines if _IMPORTS.match(line[:1000])])
            for name in names_in(lines) - (own.keys() - imported) if piece.is_code else ():
                index[name].add(at)
    found: list[set[int]] = [set() for _ in pieces]

    def reached(
        piece: TiedEdit, name: str, is_shared: bool, using: set[int], lacking: Mapping[str, Collection[str]]
    ) -> set[int]:
        """A name counts only where the other version of both files lacks it, or it may mean something else."""
        if name in lacking[piece.path]:
            return set()
        return {
            at for at in using if (is_shared or pieces[at].path == piece.path) and name not in lacking[pieces[at].path]
        }

    for at, (piece, (defines, did_define)) in enumerate(zip(pieces, defined, strict=True)):
        for name, is_shared in defines.items():
            found[at] |= reached(piece, name, is_shared, users[name], healthy) - {at}
        for name, is_shared in did_define.items():
            for user in reached(piece, name, is_shared, past_users[name], now) - {at}:
                found[user].add(at)
    return found


def with_tied_parts(fix: Fix, hypothesis: Hypothesis) -> Fix:
    """Adds to a cut of the hypothesis's fix every part that must go with it."""
    if hypothesis.fix is None or not any(lead.needs for lead in hypothesis.leads):
        return fix
    pieces = {part_id(part): (part, lead) for part, lead in zip(hypothesis.fix.parts, hypothesis.leads, strict=True)}
    taken = [key for key, (part, lead) in pieces.items() if not {part, *lead.finer}.isdisjoint(fix.parts)]
    given = len(taken)
    for key in taken:  # the list grows as it is read
        taken += [needed for needed in pieces[key][1].needs if needed in pieces and needed not in taken]
    return Fix(parts=(*fix.parts, *(pieces[key][0] for key in taken[given:])))
