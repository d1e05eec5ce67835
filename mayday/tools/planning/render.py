"""A whole fix as the diff that people read, and as the patch that `git apply` takes."""

import base64
import shlex
from collections.abc import Iterator
from pathlib import Path

from mayday.delivery.checkouts import live_checkout
from mayday.plain import one_line
from mayday.rules.fixes.fix import Fix
from mayday.rules.text.unified import file_names
from mayday.tools.resources.host import plans
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.history import Write

DIFF_CHARS = 300_000


def diff(site: Site, fix: Fix, writes: list[Write]) -> str:
    out = [site.resources.driver_of(write).diff(write) for write in writes]
    out += [plans.shown(site, remedy) for remedy in plans.of(site, fix)]
    for action in filter(None, map(site.service.action_named, fix.actions)):
        out.append(f"action {action.name}: {site.vault.redact(shlex.join(action.command))}\n")
    if not fix.parts and site.service.reload:
        out.append(f"action reload: {site.vault.redact(shlex.join(site.service.reload))}\n")
    text = "".join(out)
    if len(text) > DIFF_CHARS:
        paths = ", ".join(write.path for write in writes)
        return text[:DIFF_CHARS].rpartition("\n")[0] + f"\n(The rest is too long to show. It changes: {paths})\n"
    return text


def patch(site: Site, fix: Fix, writes: list[Write]) -> str | None:
    """The patch in base64, under comments that say what it leaves out. None if it would be empty or too long."""
    checkout = live_checkout(site)
    shares, left_out = [], [f"the action {name}" for name in fix.actions]
    for write in writes:
        driver, name = site.resources.driver_of(write), checkout.name_of(Path(write.place, write.path))
        if not site.resources.is_file(write.path) or not name:
            left_out.append(f"{driver.label(write.path) or write.path}, which is not a file of the service's folder")
        elif (share := driver.patch(write)) is None:
            left_out.append(f"{name}, because it is binary or its changed lines hold a secret")
        else:
            shares.append(_for_git(share, name, write, in_work_tree=checkout.tree is not None))
            left_out += _beyond_git(name, write)
    if not any(shares):
        return None
    notes = [f"Apply this with `git apply`, in your copy of {checkout.top}."]
    notes += [f"It leaves out {each}." for each in left_out]
    whole = "".join(f"# {one_line(site.vault.redact(note))}\n" for note in notes).encode() + b"".join(shares)
    return base64.b64encode(whole).decode() if len(whole) <= DIFF_CHARS else None


def _for_git(share: bytes, name: str, write: Write, in_work_tree: bool) -> bytes:
    """Gives a file's share its name in the repository, and only the modes that git keeps.

    git counts the names in a `diff --git` line from the top of the repository, and skips in silence those outside the
    folder that it runs in. So where the top is unknown, a change of content has no such line, and counts from there.
    """
    body = share[share.index(b"\n@@ ") + 1 :] if b"\n@@ " in share else b""
    old, new = (entry and _git_mode(entry) for entry in (write.before, write.after))
    if old and new:
        modes = f"old mode {old}\nnew mode {new}\n" if old != new else ""
    else:
        modes = f"{'deleted' if old else 'new'} file mode {old or new}\n"
    names = file_names(name, bool(old), bool(new)) if body else ""
    needs_no_mode = old == new != "120000" or {old, new} == {"100644", None}
    if body and needs_no_mode and not in_work_tree:
        return names.encode() + body
    return f"diff --git a/{name} b/{name}\n{modes}{names}".encode() + body if modes or body else b""


def _git_mode(entry: Entry) -> str:
    return "120000" if entry.kind == "link" else "100755" if entry.mode & 0o100 else "100644"


def _beyond_git(name: str, write: Write) -> Iterator[str]:
    before, after = write.before, write.after
    if after and after.kind == "file" and not (before and before.mode == after.mode):
        is_in_patch = after.mode in (0o644, 0o755) and (not before or _git_mode(before) != _git_mode(after))
        if not is_in_patch:
            yield f"the mode {after.mode:o} of {name}, because git keeps only the executable bit"
    if before and after and before.owner != after.owner:
        yield f"the new owner of {name}"
