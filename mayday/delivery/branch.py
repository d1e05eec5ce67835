"""Pushes a fix as one commit on top of the remote's branch, so that nothing else of production's can go with it."""

import re

from mayday.config.git import Git
from mayday.delivery.checkouts import live_checkout
from mayday.delivery.errors import Undeliverable
from mayday.delivery.kept import KeptFix
from mayday.delivery.remote import Remote
from mayday.delivery.reverting import BadCommit
from mayday.delivery.scratch import Scratch, scratch_clone
from mayday.rules.delivery import request
from mayday.rules.delivery.drift import Branch, Culprit, Drift, Proof
from mayday.rules.text.diff import hunks, split_lines
from mayday.rules.text.encoding import Text, decode
from mayday.tools.resources.git import history
from mayday.tools.resources.git.history import Version
from mayday.tools.site import Site


def branch_name(incident: str) -> str:
    """A service's name may hold two dots in a row, and a branch's may not."""
    return f"mayday/{re.sub(r'[.]{2,}', '.', incident)}"


def push(settings: Git, kept: KeptFix, drift: Drift) -> Branch | None:
    """Returns None if the remote's branch has nothing that the fix would change."""
    site, name = kept.site, branch_name(drift.incident)
    remote = Remote.of(settings, live_checkout(site))
    with scratch_clone(site, kept.sources) as scratch:
        target, tip = scratch.fetch(remote)
        # An earlier attempt may have pushed it, and a person may have added to it since. It is left as it is.
        pushed = scratch.fetch_branch(remote, name)
        base = scratch.text("merge-base", tip, pushed) if pushed else tip
        left_out: list[str] = []
        if kept.rollback:
            tree, proof = _reverted(kept, scratch, base, drift.culprit)
        else:
            tree, proof, left_out = _edited(kept, scratch, base)
        if pushed:
            proof = proof if scratch.tree_of(pushed) == tree else "none"
        elif tree == scratch.tree_of(tip):
            return None
        else:
            _refuse_secrets(site, scratch, tip, tree)
            message = f"{request.title(site.service.name, drift)}\n\nMayday made this commit for {drift.incident}."
            scratch.push(remote, scratch.commit(tree, tip, message), name)
    return Branch(name=name, target=target, proof=proof, left_out=tuple(map(site.vault.redact, left_out)))


def _reverted(kept: KeptFix, scratch: Scratch, tip: str, culprit: Culprit | None) -> tuple[str, Proof]:
    good, bad = map(scratch.resolve, kept.span or ("", ""))
    if not culprit or not good or not bad:
        raise Undeliverable("Mayday does not know which commits were deployed")
    is_whole = culprit.reverts == "deploy"
    if not scratch.is_ancestor(bad if is_whole else culprit.commit, tip):
        raise Undeliverable("the remote's branch does not hold the bad commit")
    tree = (
        scratch.carried(bad, good, tip)
        if is_whole
        else BadCommit(scratch, culprit.commit).reverted_on(tip, culprit.pieces)
    )
    if tree is None:
        raise Undeliverable("the remote's branch has changed the same lines since the deploy")
    if tree == scratch.tree_of(good):
        return tree, "live"
    return tree, "copy" if culprit.heals_copy and scratch.tree_of(tip) == scratch.tree_of(bad) else "none"


def _edited(kept: KeptFix, scratch: Scratch, tip: str) -> tuple[str, Proof, list[str]]:
    files: dict[str, Version | None] = {}
    edits, operation, clashing = kept.edits, kept.operation, []
    left_out = [f"The action {name} changes no file." for name in operation.fix.actions]
    others = (write.path for write in operation.writes if write not in edits.values())
    left_out += [f"{path} is not a file of the repository." for path in others]
    for name, write in edits.items():
        if not (version := scratch.version(tip, name)):
            left_out.append(f"git does not track {name}.")
        elif (data := kept.applied_to(history.content(scratch, version), write)) is None:
            clashing.append(name)
        else:
            files[name] = scratch.store(version.mode, data)
            if write.before and write.after and write.before[1:3] != write.after[1:3]:
                left_out.append(f"The fix also changed the mode or the owner of {name}.")
    if clashing:
        raise Undeliverable(f"the change to {clashing[0]} does not merge with the remote's branch")
    checkout = live_checkout(kept.site)
    is_as_live = all((checkout.top / name).read_bytes() == history.content(scratch, files[name]) for name in files)
    is_exact = is_as_live and not left_out and tip.startswith(checkout.commit or "?")
    return scratch.with_files(tip, files), "live" if is_exact else "none", left_out


def _refuse_secrets(site: Site, scratch: Scratch, tip: str, tree: str) -> None:
    """A revert can bring back a secret that the bad commit took out, so every line that the commit adds is read."""
    checkout = live_checkout(site)
    for each in history.changes(scratch, tip, tree):
        old, new = (history.content(scratch, version) for version in (each.old, each.new))
        if not (text := Text.of(new)):
            continue  # only a revert writes a binary file, and the remote holds that version already
        path = site.scope.inside(str(checkout.top / each.name))
        lines = [decode(line).rstrip("\r\n") for line in text.lines]
        shown = site.vault.redact("\n".join(lines), "config" if path and site.area(path) == "config" else "code")
        hidden = {
            at for at, (line, redacted) in enumerate(zip(lines, shown.split("\n"), strict=False)) if line != redacted
        }
        before = Text.of(old)
        added = hunks(text.lines, before.lines if before else split_lines(old))
        if any(hidden.intersection(range(hunk.start, hunk.end)) for hunk in added):
            raise Undeliverable(f"the change to {each.name} holds a secret")
