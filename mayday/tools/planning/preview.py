"""What a fix would really do, and how far the policy lets it go."""

import fnmatch
import re
import time

from mayday.rules.approval.gate import Gate, PartFacts, gate_for_history, gate_for_part, strictest
from mayday.rules.fixes import digests
from mayday.rules.fixes.fix import ROW, Change, Edit, Fix, RestoreLines, RunAction, SetMode, SetRow
from mayday.rules.text import secrets
from mayday.rules.text.addresses import addresses
from mayday.rules.text.diff import Lines, enclosing
from mayday.rules.text.encoding import decode
from mayday.rules.text.globs import first_match
from mayday.tools.api.messages import Preview
from mayday.tools.planning import render, review_facts
from mayday.tools.planning.plan import Refused, new_lines, plan, text_of
from mayday.tools.resources.files.tree import Entry, Snapshot
from mayday.tools.resources.rows.values import as_text
from mayday.tools.site import Site
from mayday.tools.snapshots.history import Write

FACT_LINES = 40


def preview(site: Site, fix: Fix) -> Preview:
    """The diff of a fix, the facts of each part, its policy level and the objections; or why it does not apply."""
    now, _ = site.tracker.look()
    try:
        seen = examine(site, fix, now, plan(site, fix, now))
        objections = review_facts.objections(site, fix, seen.parts, now)
    except Refused as error:
        return Preview(problem=site.vault.redact(str(error)))
    return seen.model_copy(update={"objections": objections, "record": review_facts.record(site, fix)})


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
    actions = [action.command for action in site.service.action if action.name in fix.actions]
    commands = actions if fix.parts else [site.service.reload]
    effect = digests.effect(commands, ((f.path, f.removed, f.added) for f in facts if f.area != "action"))
    whole = gates or [gate_for_part(PartFacts(area="action"), policy.levels)]
    return Preview(
        diff=render.diff(site, fix, writes),
        parts=tuple(facts),
        part_gates=tuple(gates),
        gate=strictest([*whole, _history_gate(site, effect)]),
        effect=effect,
        result=digests.result(commands, afters),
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
    path, earlier = part.path, []
    if isinstance(part, Edit | RestoreLines):
        text = text_of(site, path, before)
        removed = [render.shown(site, path, line) for line in text.lines[part.start : part.end]]
        added = [render.shown(site, path, line) for line in new_lines(site, part, text)]
        earlier = text.lines[: part.start]
    elif isinstance(part, SetMode):
        removed, added = [f"mode {part.base_mode:o}"], [f"mode {part.mode:o}"]
    else:
        removed, added = (render.shown_lines(site, path, entry) or [] for entry in (before, after))
    novelties = _novelties(site, part, before, after)
    restores = review_facts.restores(site, part, before, after)
    return PartFacts(
        area=site.area(path) or "code",
        path=path,
        removed=tuple(line[:300] for line in removed[:FACT_LINES]),
        added=tuple(line[:300] for line in added[:FACT_LINES]),
        lines=max(len(removed), len(added)),
        restores=restores,
        repairs=not restores and isinstance(part, Edit | SetRow) and review_facts.repairs(site, path, removed, added),
        protected=_protected(site, path, earlier, removed) or _protected(site, path, earlier, added),
        novelties=tuple(novelties),
    )


def _key(line: str) -> str:
    found = re.match(r"""[\s#;$"'\[<-]*(?:export\s+)?([\w.-]+)""", line)
    return found[1] if found else ""


def _protected(site: Site, path: str, earlier: Lines, lines: list[str]) -> str | None:
    """`earlier` are the file's lines above these, which tell the sections and blocks that they stand in."""
    patterns = site.service.policy.protect
    if not patterns:
        return None
    names = {path, path.removeprefix(ROW), path.rpartition("/")[2]}
    openers = list(earlier)
    for line in filter(str.strip, lines):
        openers = enclosing(openers, line.encode())
        above = [_key(decode(opener)) for opener in openers]
        keys = {_key(line), *re.findall(r"""(?<![\w.-])([\w.-]++)["']?\]?\s{0,40}[=:]""", line)} - {""}
        names |= {*above, *keys, *(".".join([*above, key]) for key in keys), *(f"{path}:{key}" for key in keys)}
        openers.append(line.encode())
    # Many formats take a key in any case.
    by_name = (pattern for pattern in patterns if fnmatch.filter(map(str.lower, names), pattern.lower()))
    return first_match(path, patterns) or next(by_name, None)


def _content(site: Site, path: str, entry: Entry | None) -> str:
    if entry is None or entry.kind == "opaque":
        return ""
    data = site.blobs.get(entry.digest)
    return f'{path.removeprefix(ROW)} = "{as_text(data)}"' if entry.kind == "row" else decode(data)


def _sensitive(site: Site, path: str, content: str) -> set[tuple[str, str]]:
    # A line that is commented out counts for nothing, or uncommenting it would bring its host in unasked.
    lines = [line.rstrip("\r") for line in content.split("\n") if not re.match(r"\s*(#|//|;)", line)]
    found = {("secret", line[s.start : s.end]) for line in lines for s in secrets.find(line, site.origin(path))}
    found |= {("secret", lines[at][span.start : span.end]) for at, span in secrets.below_their_keys(lines)}
    return found | {("address", address) for line in lines for address in addresses(line, site.origin(path) == "code")}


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
