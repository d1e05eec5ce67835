"""What a fix would really do, and how far the policy lets it go."""

import fnmatch
import re
import time

from mayday.rules import secrets
from mayday.rules.addresses import addresses
from mayday.rules.diff import enclosing
from mayday.rules.fix import ROW, Change, Edit, Fix, Restore, RestoreLines, RunAction, SetMode, SetRow
from mayday.rules.gate import Gate, PartFacts, gate_for_history, gate_for_part, strictest
from mayday.rules.globs import first_match
from mayday.rules.value import short_hash
from mayday.tools import render
from mayday.tools.database import as_text
from mayday.tools.files import Entry, Snapshot
from mayday.tools.journal import Write
from mayday.tools.messages import Preview
from mayday.tools.plan import Refused, new_lines, plan, text_of
from mayday.tools.site import Site
from mayday.tools.text import decode

FACT_LINES = 40


def preview(site: Site, fix: Fix) -> Preview:
    """The diff of a fix, the facts of each part and its policy level; or why it does not apply."""
    now, _ = site.tracker.look()
    try:
        return examine(site, fix, now, plan(site, fix, now))
    except Refused as error:
        return Preview(problem=site.vault.redact(str(error)))


def examine(site: Site, fix: Fix, now: Snapshot, writes: list[Write]) -> Preview:
    policy = site.service.policy
    afters = {write.path: write.after for write in writes}
    facts = [
        _action_facts(site, part)
        if isinstance(part, RunAction)
        else _change_facts(site, part, now.get(part.path), afters.get(part.path, now.get(part.path)))
        for part in fix.parts
    ]
    gates = [gate_for_part(each, policy.levels) for each in facts]
    # By command, not by name: a reload and an action that run the same thing are the same fix.
    commands = [repr(action.command) for action in site.service.action if action.name in fix.actions]
    commands += [] if fix.parts else [repr(site.service.reload)]
    effect = short_hash(*commands, *sorted(repr((f.path, f.removed, f.added)) for f in facts if f.area != "action"))
    whole = gates or [gate_for_part(PartFacts(area="action"), policy.levels)]
    return Preview(
        diff=render.diff(site, fix, writes),
        parts=tuple(facts),
        part_gates=tuple(gates),
        gate=strictest([*whole, _history_gate(site, effect)]),
        effect=effect,
        result=short_hash(*commands, *sorted(repr((write.path, write.after and write.after[:4])) for write in writes)),
        reloads=fix.reloads and site.service.reload is not None,
    )


def _history_gate(site: Site, effect: str) -> Gate:
    policy = site.service.policy
    alike = [operation for operation in site.journal.all() if operation.was_kept and operation.effect == effect]
    recent = [operation for operation in alike if operation.began > time.time() - policy.repeat_window]
    return gate_for_history(len(recent), policy.repeat_limit, undone=bool(alike) and alike[-1].stage == "undone")


def _action_facts(site: Site, part: RunAction) -> PartFacts:
    action = site.service.action_named(part.name)
    assert action
    return PartFacts(area="action", path=action.name, irreversible=action.undo is None)


def _change_facts(site: Site, part: Change, before: Entry | None, after: Entry | None) -> PartFacts:
    path, above = part.path, []
    if isinstance(part, Edit | RestoreLines):
        text = text_of(site, path, before)
        removed = [render.shown(site, path, line) for line in text.lines[part.start : part.end]]
        added = [render.shown(site, path, line) for line in new_lines(site, part, text)]
        first = [*removed, *added, ""][0].encode()
        above = [_key(decode(line)) for line in enclosing(text.lines[: part.start], first)]
    elif isinstance(part, SetMode):
        removed, added = [f"mode {part.base_mode:o}"], [f"mode {part.mode:o}"]
    else:
        removed, added = (render.shown_lines(site, path, entry) or [] for entry in (before, after))
    novelties = _novelties(site, part, before, after)
    same_mode = isinstance(part, SetMode) and any(old.mode == part.mode for old in site.generations.versions(path))
    return PartFacts(
        area=site.area(path) or "code",
        path=path,
        removed=tuple(line[:300] for line in removed[:FACT_LINES]),
        added=tuple(line[:300] for line in added[:FACT_LINES]),
        lines=max(len(removed), len(added)),
        restores=isinstance(part, Restore | RestoreLines) or same_mode,
        protected=_protected(site, path, removed + added, above),
        novelties=tuple(novelties),
    )


def _key(line: str) -> str:
    found = re.match(r"""[\s#;$"'\[<-]*(?:export\s+)?([\w.-]+)""", line)
    return found[1] if found else ""


def _protected(site: Site, path: str, lines: list[str], above: list[str]) -> str | None:
    patterns = site.service.policy.protect
    if not patterns:
        return None
    keys = {
        *filter(None, map(_key, lines)),
        *(key for line in lines for key in re.findall(r"""([\w.-]+)["']?\s*[=:]""", line)),
    }
    names = {path, path.removeprefix(ROW), path.rpartition("/")[2], *keys, *above}
    names |= {".".join([*above, key]) for key in keys} | {f"{path}:{key}" for key in keys}
    by_name = (pattern for pattern in patterns if any(fnmatch.fnmatchcase(name, pattern) for name in names))
    return first_match(path, patterns) or next(by_name, None)


def _content(site: Site, path: str, entry: Entry | None) -> str:
    if entry is None or entry.kind == "opaque":
        return ""
    data = site.blobs.get(entry.digest)
    return f'{path.removeprefix(ROW)} = "{as_text(data)}"' if entry.kind == "row" else decode(data)


def _sensitive(site: Site, path: str, content: str) -> set[tuple[str, str]]:
    # A line that is commented out counts for nothing, or uncommenting it would bring its host in unasked.
    lines = [line for line in content.split("\n") if not re.match(r"\s*(#|//|;)", line)]
    found = {("secret", line[s.start : s.end]) for line in lines for s in secrets.find(line, site.origin(path))}
    return found | {("address", address) for line in lines for address in addresses(line)}


def _novelties(site: Site, part: Change, before: Entry | None, after: Entry | None) -> list[str]:
    path, healthy = part.path, site.generations.versions(part.path)
    if isinstance(part, SetMode):
        wider = all(part.mode & ~mode for mode in [part.base_mode, *(old.mode for old in healthy)])
        return [f"the wider mode {part.mode:o}"] if wider else []
    if not isinstance(part, Edit | SetRow):
        return []
    new = _sensitive(site, path, _content(site, path, after))
    for known in [before, *healthy]:
        if new:
            new -= _sensitive(site, path, _content(site, path, known))
    return sorted(
        {"a secret" if kind == "secret" else f"the address {site.vault.redact(value)}" for kind, value in new}
    )
