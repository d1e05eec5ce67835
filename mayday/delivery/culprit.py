"""Names a deploy's bad commit, and chooses the smallest revert. Production is never touched."""

import contextlib
from collections.abc import Sequence

from mayday.delivery import bisecting
from mayday.delivery.bisecting import Copies
from mayday.delivery.checkouts import live_checkout
from mayday.delivery.errors import Undeliverable
from mayday.delivery.kept import KeptFix
from mayday.delivery.remote import Remote
from mayday.delivery.reverting import BadCommit
from mayday.delivery.scratch import Scratch, scratch_clone
from mayday.rules.delivery.drift import Basis, Culprit
from mayday.rules.delivery.pieces import is_pointed_at
from mayday.rules.deploys import blame
from mayday.rules.deploys.deploy import ChangedFile, Deploy
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.text.diff import hunks, split_lines
from mayday.rules.text.encoding import decode
from mayday.rules.value import clip
from mayday.tools.changes.changer import Changer
from mayday.tools.changes.shadow_copy import NoCopy
from mayday.tools.resources.git import history

BLAMED_LINES = 3


def find(changer: Changer, kept: KeptFix, clues: Clues) -> Culprit | None:
    """Returns None where no commit was deployed, or where there is no repository to read."""
    site, span = changer.site, kept.span
    if not span or not (site.service.git or any(source.tree for source in kept.sources)):
        return None
    with scratch_clone(site, kept.sources) as scratch:
        if site.service.git and not all(map(scratch.resolve, span)):
            scratch.fetch(Remote.of(site.service.git, live_checkout(site)))
        good, bad = map(scratch.resolve, span)
        if not good or not bad:
            raise Undeliverable("the repository's branch does not hold the commits that were deployed")
        if not (count := history.count(scratch, good, bad)):
            raise Undeliverable("the deploy went back to an older commit, so no new commit is to blame")
        found = (
            _of_rollback(changer, scratch, good, bad, clues) if kept.rollback else _of_edits(kept, scratch, good, bad)
        )
        if found is None:
            return None
        subject = scratch.text("log", "-1", "--no-show-signature", "--format=%s", found.commit) if found.commit else ""
    return found.model_copy(update={"count": count, "subject": clip(site.vault.redact(subject), 200)})


def _of_edits(kept: KeptFix, scratch: Scratch, good: str, bad: str) -> Culprit | None:
    """The proven fix shows which lines were wrong, and `git blame` shows which commit wrote them."""
    blamed = set()
    for name, write in kept.edits.items():
        committed = history.content(scratch, scratch.version(bad, name))
        lines = split_lines(committed)
        for hunk in hunks(lines, split_lines(kept.applied_to(committed, write) or committed)):
            if hunk.end > hunk.start:
                blamed.add(history.blamed(scratch, good, bad, name, hunk.start + 1))
    new = [commit for commit in scratch.text("rev-list", f"{good}..{bad}").split() if commit in blamed]
    return Culprit(basis="fix", commit=new.pop()) if len(new) == 1 else None


def _of_rollback(changer: Changer, scratch: Scratch, good: str, bad: str, clues: Clues) -> Culprit:
    commits, why_not = scratch.text("rev-list", f"{good}..{bad}").split(), ""
    if changer.site.service.shadow:
        try:
            return _on_copies(Copies(changer, scratch, good), bad, "bisected" if commits[1:] else "only")
        except (NoCopy, OSError) as error:
            why_not = changer.site.vault.redact(str(error))
    if not (named := _from_evidence(scratch, good, bad, clues)):
        return Culprit(basis="unknown", reverts="deploy", why_not_bisected=why_not)
    found = Culprit(
        basis="evidence" if commits[1:] else "only",
        commit=named.commit.hash,
        evidence=changer.site.vault.redact(named.why),
        why_not_bisected=why_not,
    )
    suspect = BadCommit(scratch, found.commit)
    failing = _failing_lines(scratch, bad, {piece.path for piece in suspect.pieces}, clues)
    pointed = [
        group for group in suspect.groups if any(is_pointed_at(suspect.pieces[at], clues, failing) for at in group)
    ]
    pieces = _pieces(suspect, pointed)
    return found.model_copy(update={"pieces": pieces} if suspect.reverted_on(bad, pieces) else {"reverts": "deploy"})


def _pieces(suspect: BadCommit, groups: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """No pieces stand for the whole commit."""
    return () if len(groups) == len(suspect.groups) else tuple(sorted(at for group in groups for at in group))


def _on_copies(copies: Copies, bad: str, basis: Basis) -> Culprit:
    bisecting.check_ends(copies, bad)
    suspect = BadCommit(copies.scratch, bisecting.first_bad(copies, bad))
    found = Culprit(basis=basis, commit=suspect.commit, heals_copy=True)

    def heals(groups: Sequence[Sequence[int]]) -> bool:
        tree = suspect.reverted_on(bad, _pieces(suspect, groups))
        return tree is not None and copies.pass_with(tree)

    needed = suspect.groups
    if not heals(needed):  # a later commit builds on this one, or is bad too
        return found.model_copy(update={"reverts": "deploy"})
    with contextlib.suppress(NoCopy):  # when the runs are spent, the smallest fix so far stands
        for group in suspect.groups:
            if (others := [each for each in needed if each != group]) and heals(others):
                needed = others
    return found.model_copy(update={"pieces": _pieces(suspect, needed)})


def _failing_lines(scratch: Scratch, bad: str, names: set[str], clues: Clues) -> set[tuple[str, str]]:
    found = set()
    for name in filter(clues.lines_in, names):
        lines = split_lines(history.content(scratch, scratch.version(bad, name)))
        found |= {(name, decode(lines[at - 1]).strip()) for at in clues.lines_in(name) if 0 < at <= len(lines)}
    return found


def _from_evidence(scratch: Scratch, good: str, bad: str, clues: Clues) -> blame.Suspect | None:
    """Weighs the commits by the same rule as the diagnosis does."""
    files = tuple(ChangedFile(each.name, "changed") for each in history.changes(scratch, good, bad))
    lines = list(blame.lines_named(Deploy("git", "", good, bad, files), clues))[:BLAMED_LINES]
    blamed = [(f"{name}:{line}", history.blamed(scratch, good, bad, name, line) or "") for name, line in lines]
    return blame.suspect(history.commits(scratch, good, bad), history.count(scratch, good, bad), blamed, clues)
