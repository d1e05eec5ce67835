"""The base driver for what a deploy moves. One value stands for many files, and they go back together or not at all."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

from mayday.rules.approval.gate import Area, Gate, PartFacts, gate_for_area, policy_says, strictest
from mayday.rules.approval.protection import protected_by
from mayday.rules.deploys import migrations
from mayday.rules.deploys.deploy import ChangedFile, Deploy
from mayday.rules.fixes.difference import Difference
from mayday.rules.fixes.fix import Change, Draft, Restore
from mayday.rules.text.diff import hunks, split_lines
from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.unified import file_names, unified
from mayday.tools.resources.driver import Context
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.files.scope import FileArea, Scope
from mayday.tools.resources.value_driver import ValueDriver
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.history import Write

SHOWN_FILES, NAMED_FILES = 40, 300
VERSION_CHARS = 12  # of a digest; the whole would be redacted as a secret


class DeployDriver(ValueDriver):
    """A subclass needs `scan`, `place`, `swap` and `deploy`."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.moved_at: dict[str, float] = {}  # as of the last scan, where the driver can tell

    @abstractmethod
    def deploy(self, path: str, old: Entry, new: Entry) -> Deploy:
        """What the move from the healthy version `old` to the present one has changed."""

    def glance(self, path: str, old: Entry, new: Entry) -> Deploy:
        """The same for a diagnosis, which has only a few seconds. It may leave files out, so no policy goes by it."""
        return self.deploy(path, old, new)

    def content(self, path: str, entry: Entry, file: ChangedFile) -> bytes:
        """One of the deploy's files in that version. It is empty if the file is absent, or too large to read."""
        return b""

    def own_edits(self, path: str, old: Entry, new: Entry | None, files: Sequence[str]) -> dict[str, list[range]]:
        """Which of these watched files the deploy has changed, each with the lines that somebody has edited since."""
        return {}

    def was_seen(self, path: str) -> bool:
        newest = self.context.generations.newest_first[:1]
        return any(name.startswith(path) for old in newest for name in old.entries)

    def entry(self, value: str, extra: str | None = None) -> Entry:
        put = self.context.blobs.put
        return Entry(put(value.encode(errors="surrogateescape")), kind=self.name, extra=extra and put(extra.encode()))

    def text(self, entry: Entry) -> str:
        return self.context.blobs.get(entry.digest).decode(errors="surrogateescape")

    def extra(self, entry: Entry) -> str:
        return decode(self.context.blobs.get(entry.extra)) if entry.extra else ""

    def short(self, entry: Entry) -> str:
        return self.text(entry)

    def area(self, path: str) -> Area | None:
        return "code"  # `facts` gives the area of one particular rollback

    def shown(self, path: str, entry: Entry | None) -> list[str]:
        return [self.context.vault.redact(f"{self.label(path)} is at {self.short(entry)}")] if entry else []

    def searchable(self, path: str, entry: Entry) -> bytes | None:
        return None

    def differences(self, path: str, now: Entry | None, healthy: Entry | None) -> Iterator[Difference]:
        """A deploy is no edit. The diagnosis names it, and the `deploys` investigator proposes its rollback."""
        return iter(())

    def drafted(self, path: str, entry: Entry | None, draft: Draft) -> list[Change]:
        """`new` names a healthy version: by the start of its digest, or as people see it."""
        for old in self.context.generations.versions(path):
            if draft.new in (old.digest[:VERSION_CHARS], self.short(old), self.text(old)):
                base, back_to = entry and entry.digest, self.context.vault.redact(self.short(old))
                return [Restore(path=path, label=self.label(path), base=base, source=old.digest, back_to=back_to)]
        raise Refused(f"{self.label(path)} can only go back to a version that has been healthy")

    def planned(self, path: str, before: Entry | None, parts: Sequence[Change]) -> Entry | None:
        after = super().planned(path, before, parts)
        if before is None or after is None:
            raise Refused(f"{self.label(path)} can be rolled back, but not made or removed")
        healthy = self.context.healthy_version(path, after.digest)
        if obstacle := self.deploy(path, healthy, before).obstacle:
            raise Refused(f"{self.label(path)} cannot be rolled back, because {obstacle}")
        return healthy

    def facts(self, part: Change, before: Entry | None, after: Entry | None) -> PartFacts:
        facts = super().facts(part, before, after)
        assert before and after
        policy, scope = self.context.service.policy, Scope(self.context.service, self.context.ours)
        deploy = self.deploy(part.path, after, before)
        areas = {file: _area(scope, file) for file in deploy.files}
        gates = [Gate(level="ask-first", reasons=(each,)) for each in _cautions(scope, deploy)]
        unwatched = [file.name for file, area in areas.items() if area is None]
        touched: set[Area] = {area or "code" for area in areas.values()}
        if unwatched or not deploy.complete:
            what = unwatched[0] if unwatched else "an image" if deploy.kind == "image" else "files"
            reason = f"it changes {what}, which `config` and `code` do not cover, and"
            reason += f" {policy_says('rollback', policy.rollback)}"
            gates.append(Gate(level=policy.rollback, reasons=(reason,)))
            touched.add("code")
        gates += [gate_for_area(area, policy.levels[area]) for area in sorted(touched)]
        return facts.model_copy(
            update={
                "area": "config" if touched == {"config"} else "code",
                "lines": max(1, len(deploy.files)),
                "protected": facts.protected or self._protected(part.path, before, after, deploy),
                "gate": strictest(gates),
            }
        )

    def _protected(self, path: str, before: Entry, after: Entry, deploy: Deploy) -> str | None:
        patterns = self.context.service.policy.protect
        for file in deploy.files if patterns else ():
            one, other = (split_lines(self.content(path, entry, file)) for entry in (before, after))
            spans = [(one, h.start, h.end) for h in hunks(one, other)]
            spans += [(other, h.source_start, h.source_end) for h in hunks(one, other)]
            for name in (*file.paths, file.name):
                for lines, start, end in spans or [([], 0, 0)]:
                    if found := protected_by(patterns, name, name, lines[:start], list(map(decode, lines[start:end]))):
                        return found
        return None

    def diff(self, write: Write) -> str:
        """Shows the lines of watched files alone, because Mayday has no leave to show the others."""
        assert write.before and write.after
        scope = Scope(self.context.service, self.context.ours)
        files = self.deploy(write.path, write.after, write.before).files
        watched = [(file, area) for file in files if (area := _area(scope, file))][:SHOWN_FILES]
        others = [file for file in files if file not in dict(watched)]
        verbs = {"added": "without", "changed": "with the earlier", "removed": "with"}
        listed = [f"The service will run {verbs[file.what]} {file.name!r}.\n" for file in others[:NAMED_FILES]]
        listed += [f"{len(others) - NAMED_FILES} more files differ.\n"] if others[NAMED_FILES:] else []
        shown = (self._file_diff(write, file, area) for file, area in watched)
        return "".join([super().diff(write), *shown, self.context.vault.redact("".join(listed))])

    def _file_diff(self, write: Write, file: ChangedFile, area: FileArea) -> str:
        assert write.before and write.after
        vault, sides = self.context.vault, [self.content(write.path, e, file) for e in (write.before, write.after)]
        header = file_names(file.name, file.what != "removed", file.what != "added")
        now, healthy = map(Text.of, sides)
        if now is None or healthy is None:
            return f"{header}Binary files differ\n"
        for data in sides:  # no patrol has read a release that never was live
            vault.learn_file(file.paths[0], data, area)
        rows = (row for line in unified(now.lines, healthy.lines) for row in split_lines(line))
        return header + "".join(f"{chr(row[0])}{vault.redact(decode(row[1:]).rstrip(), area)}\n" for row in rows)


def _area(scope: Scope, file: ChangedFile) -> FileArea | None:
    areas = {scope.area_by_name(path) for path in file.paths}
    if not all(map(scope.is_watchable, file.paths)):
        return None
    return "code" if "code" in areas else "config" if "config" in areas else None


def _cautions(scope: Scope, deploy: Deploy) -> Iterator[str]:
    yield from deploy.cautions
    if brought := migrations.migrations_among(file.name for file in deploy.files if file.what == "added"):
        yield migrations.caution(brought)
    if guarded := [file.name for file in deploy.files if any(map(scope.is_guarded, file.paths))]:
        yield f"it changes {guarded[0]}, which belongs to Mayday, or to a check, reload or action"
