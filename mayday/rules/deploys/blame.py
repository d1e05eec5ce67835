"""What the errors say about a deploy: whether they point at it, and at which of its commits."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mayday.rules.deploys.deploy import ChangedFile, Commit, Deploy
from mayday.rules.diagnosis.clues import Clues, names_file

_COMPOUND = re.compile(r"\w[_.-]\w|[a-z][A-Z]")
MOST_FILES = 2000


class Suspect(NamedTuple):
    commit: Commit
    why: str  # a clause


def lines_named(deploy: Deploy, clues: Clues) -> Iterator[tuple[str, int]]:
    """The lines of the deploy's files that the errors give, the nearest to each error first."""
    for mention, line in clues.places[:10]:
        named = (file.name for file in deploy.files[:MOST_FILES] if names_file(mention, file.name))
        if "-packages/" not in mention and (name := max(named, key=len, default=None)):
            yield name, line


def file_named(deploy: Deploy, clues: Clues) -> ChangedFile | None:
    """A file in the error's own words goes before one in a stack frame."""
    files, spoken = deploy.files[:MOST_FILES], clues.spoken
    said = next((file for file in files if spoken.mentions_file(file.name)), None)
    framed = next((name for name, _ in lines_named(deploy, clues)), None)
    return said or next((file for file in files if file.name == framed), None)


def word_named(commit: Commit, clues: Clues) -> str | None:
    """A name that the commit changed, and that the error quotes or that is too particular to be there by chance."""
    said = set(clues.quoted) | {word for word in clues.spoken.words if _COMPOUND.search(word) and "Error" not in word}
    return max(sorted(word for word in commit.words & said if len(word) > 2), key=len, default=None)


def suspect(commits: Sequence[Commit], total: int, blamed: Sequence[tuple[str, str]], clues: Clues) -> Suspect | None:
    """`blamed` pairs each place that the errors give with the commit that last changed it. A tie names nobody."""
    if total == 1 and commits:
        return Suspect(commits[0], "it is the only one")
    spoken, scored = clues.spoken, []
    for commit in commits:
        word = word_named(commit, clues)
        signs = [
            (4 if at == 0 else 2, f"it wrote {place}, which the error points at")
            for at, (place, author) in enumerate(blamed)
            if author == commit.hash
        ][:1]
        signs += [(3, f"it changed `{word}`, which the error names")] if word else []
        named = [name for name in sorted(commit.files)[:MOST_FILES] if clues.mentions_file(name)]
        signs += [(1 + spoken.mentions_file(name), f"it changed {name}, which the error names") for name in named[:1]]
        if signs:
            scored.append((sum(weight for weight, _ in signs), Suspect(commit, max(signs)[1])))
    scored.sort(key=lambda pair: -pair[0])
    return scored[0][1] if scored and (len(scored) == 1 or scored[0][0] > scored[1][0]) else None
