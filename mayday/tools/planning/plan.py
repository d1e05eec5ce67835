"""Turns a fix into the exact writes that it stands for, or refuses it. Nothing is written here."""

import os
import re
import stat
from collections import Counter

from mayday.rules.fixes.fix import ROW, Change, Edit, Fix, Restore, RestoreLines, SetMode, SetRow
from mayday.rules.text.diff import Lines, splice
from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.secrets import HANDLE
from mayday.tools.resources.files.tree import LARGEST_FILE, Entry, Snapshot
from mayday.tools.resources.rows.values import as_text, pack, unpack
from mayday.tools.site import Site
from mayday.tools.snapshots.generations import same
from mayday.tools.snapshots.history import Write

MOST_PARTS = 500


class Refused(ValueError):
    """The fix is not allowed, or makes no sense."""


class Stale(Refused):
    """The fix was made for content that is no longer there."""


def guard(site: Site, path: str) -> None:
    if path.startswith(ROW):
        if not site.area(path):
            raise Refused("this service declares no settings table, or ignores that row")
    elif not site.scope.is_plain(path):
        raise Refused(f"{path[:200]!r} is not a plain path inside the service's root")
    elif site.scope.is_guarded(path) or (
        site.scope.shares_guarded_inode(path) and not os.path.islink(site.root / path)
    ):
        raise Refused(f"{path} belongs to Mayday, or to a check, reload or action, and no fix may change it")
    elif not site.scope.is_watchable(path) or not (site.area(path) or site.generations.versions(path)):
        raise Refused(f"{path} is not among the service's config or code files")


def healthy_version(site: Site, path: str, digest: str) -> Entry:
    """A part may only restore what this same path once held, so that no file's content can be copied to another."""
    pinned = [entry for operation in site.journal.all() for entry in operation.sources.get(path, ())]
    for entry in site.generations.versions(path) + pinned:
        if entry.digest == digest and entry.kind != "opaque":
            return entry
    raise Stale(f"no healthy generation of {path} has that version")


def text_of(site: Site, path: str, entry: Entry | None) -> Text:
    if entry is None:
        return Text([])
    text = Text.of(site.blobs.get(entry.digest)) if entry.kind == "file" else None
    if text is None:
        raise Refused(f"{path} is not a text file of at most {LARGEST_FILE >> 20} MiB")
    return text


def plan(site: Site, fix: Fix, now: Snapshot) -> list[Write]:
    if len(fix.parts) > MOST_PARTS:
        raise Refused(f"a fix has at most {MOST_PARTS} parts")
    if not fix.parts and not site.service.reload:
        raise Refused("this service declares no reload")
    for name in fix.actions:
        if not site.service.action_named(name):
            raise Refused(f"mayday.toml declares no action named {name!r}")
    by_path: dict[str, list[Change]] = {}
    for part in fix.changes:
        by_path.setdefault(part.path, []).append(part)
    writes = []
    for path, parts in by_path.items():
        guard(site, path)
        before = now.get(path)
        if any(part.base != (before and before.digest) for part in parts):
            raise Stale(f"{path} has changed since this fix was made")
        if not before and not path.startswith(ROW) and os.path.lexists(site.root / path):
            raise Refused(f"{path} exists, but is not a watched file")
        try:
            after = _after(site, path, before, parts)
        except Refused:
            raise
        except (ValueError, LookupError) as error:
            raise Refused(f"{path}: {error}") from None
        if not same(before, after):
            writes.append(Write(path=path, before=before, after=after))
    if by_path and not writes:
        raise Refused("the fix changes nothing")
    return writes


def _after(site: Site, path: str, before: Entry | None, parts: list[Change]) -> Entry | None:
    after = before
    lines = [part for part in parts if isinstance(part, Edit | RestoreLines)]
    wholes = [part for part in parts if isinstance(part, Restore | SetRow)]
    if len(wholes) + bool(lines) > 1:
        raise Refused(f"two parts both replace {path}")
    if before and before.kind == "opaque" and (lines or wholes):
        raise Refused(f"{path} is unreadable, or larger than {LARGEST_FILE >> 20} MiB")
    if path.startswith(ROW) != any(isinstance(part, SetRow) for part in parts) and not isinstance(parts[0], Restore):
        raise Refused(f"{path} is not that kind of thing")
    if lines:
        text = text_of(site, path, before)
        data = text.saved(splice(text.lines, [(p.start, p.end, new_lines(site, p, text)) for p in lines]))
        _refuse_copied_secrets(site, path, text, lines)
        if len(data) > LARGEST_FILE:
            raise Refused(f"{path} would be larger than {LARGEST_FILE >> 20} MiB")
        after = (before or _new_file(site, path))._replace(digest=site.blobs.put(data))
    for whole in wholes:
        if isinstance(whole, SetRow):
            after = _row(site, whole, before)
        else:
            after = healthy_version(site, path, whole.source) if whole.source else None
            if before and after and before.kind == after.kind:
                after = before._replace(digest=after.digest)
    for part in parts:
        if isinstance(part, SetMode):
            after = _with_mode(site, part, after)
    return after


def _refuse_copied_secrets(site: Site, path: str, text: Text, parts: list[Edit | RestoreLines]) -> None:
    """A second line with the same key could stand anywhere in the file, such as in a text that the service shows."""
    written = Counter(handle for part in parts if isinstance(part, Edit) for handle in HANDLE.findall(part.text))
    if not written:
        return

    def handles(lines: Lines) -> Counter[str]:
        return Counter(HANDLE.findall(site.vault.redact("".join(map(decode, lines)), site.origin(path))))

    gained = written - handles([line for part in parts for line in text.lines[part.start : part.end]])
    if gained:
        most = now = handles(text.lines)
        for old in site.generations.versions(path):
            if old.kind == "file" and (version := Text.of(site.blobs.get(old.digest))):
                most = most | handles(version.lines)
        if copied := [handle for handle in gained if now[handle] + gained[handle] > max(1, most[handle])]:
            raise Refused(f"{copied[0]} can be put back, but not copied")


def _new_file(site: Site, path: str) -> Entry:
    """Like its last healthy self, whose mode may keep a secret; else like its folder."""
    if known := [entry for entry in site.generations.versions(path) if entry.kind == "file"]:
        return known[0]
    folder = next(parent for parent in (site.root / path).parents if parent.exists()).stat()
    if not stat.S_ISDIR(folder.st_mode):
        raise Refused(f"{path} lies below a file")
    return Entry("", 0o644, (folder.st_uid, folder.st_gid) if os.geteuid() == 0 else (os.geteuid(), os.getegid()))


def _with_mode(site: Site, part: SetMode, entry: Entry | None) -> Entry:
    if entry is None or entry.kind in ("link", "row"):
        raise Refused(f"{part.path} has no mode")
    if entry.mode != part.base_mode:
        raise Stale(f"the mode of {part.path} has changed since this fix was made")
    healthy = site.generations.versions(part.path)
    if not 0 <= part.mode <= 0o777 and all(part.mode != old.mode for old in healthy):
        raise Refused("a new mode lies between 000 and 777")
    if part.owner and all(part.owner != old.owner for old in [entry, *healthy]):
        raise Refused(f"no healthy generation of {part.path} had that owner")
    return entry._replace(mode=part.mode, owner=part.owner or entry.owner)


def _row(site: Site, part: SetRow, before: Entry | None) -> Entry:
    old = [as_text(site.blobs.get(before.digest))] if before else []
    lines = [line for each in old for line in each.split("\n")]
    value: object = "\n".join(site.vault.reveal(part.path, line, lines) for line in part.value.split("\n"))
    if before and type(unpack(site.blobs.get(before.digest))) is int and re.fullmatch(r"-?\d{1,18}", part.value):
        value = int(part.value)
    return Entry(site.blobs.put(pack(value)), kind="row", extra=before and before.extra)


def new_lines(site: Site, part: Edit | RestoreLines, text: Text) -> Lines:
    if isinstance(part, RestoreLines):
        source = text_of(site, part.path, healthy_version(site, part.path, part.source))
        lines = source.lines[part.source_start : part.source_end]
        if text.lines and source.newline != text.newline and part.end - part.start < len(text.lines):
            return [line.rstrip(b"\r\n") + text.newline if line.endswith(b"\n") else line for line in lines]
        return lines
    replaced = text.lines[part.start : part.end]
    real = [decode(line) for line in replaced]
    shown = [site.vault.redact(line.rstrip("\r\n"), site.origin(part.path)) for line in real]
    untouched = dict(zip(shown, replaced, strict=True))
    encoding, result = text.encoding, []
    for line in part.text.removesuffix("\n").split("\n") if part.text else []:
        line = line.removesuffix("\r")
        try:
            new = untouched.get(line) or site.vault.reveal(part.path, line, real, site.origin(part.path)).encode(
                encoding
            )
            result.append(new if new.endswith(b"\n") else new + text.newline)
        except UnicodeEncodeError:
            raise Refused(f"{part.path} is {encoding}, which cannot hold the new text") from None
    if result and replaced and not replaced[-1].endswith(b"\n"):
        result[-1] = result[-1].rstrip(b"\r\n")
    return result
