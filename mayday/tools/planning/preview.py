"""What a fix would really do, and how far the policy lets it go."""

import time
from collections.abc import Iterator

from mayday.rules.approval.gate import Gate, PartFacts, gate_for_history, gate_for_part, strictest
from mayday.rules.fixes import digests
from mayday.rules.fixes.difference import MOST_DIFFERENCES, MOST_DISCARDED
from mayday.rules.fixes.fix import Edit, Fix, Part, Restore, RestoreLines, RunAction, RunRemedy, SetRow
from mayday.tools.api.messages import Preview
from mayday.tools.planning import render, review_facts
from mayday.tools.planning.plan import plan
from mayday.tools.reading.proved_bad import proved_bad_by
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.host import plans
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Snapshot
from mayday.tools.snapshots.history import Write


def preview(site: Site, fix: Fix) -> Preview:
    """The diff of a fix, the facts of each part, its policy level and the objections; or why it does not apply."""
    now, _ = site.tracker.look()
    try:
        examined = examine(site, fix, now, plan(site, fix, now))
        objections = review_facts.objections(site, fix, examined.parts, now)
    except Refused as error:
        return Preview(problem=site.vault.redact(str(error)))
    return examined.model_copy(update={"objections": objections, "record": review_facts.record(site, fix)})


def examine(site: Site, fix: Fix, now: Snapshot, writes: list[Write]) -> Preview:
    policy = site.service.policy
    afters = {write.path: write.after for write in writes}
    remedies = {part: plans.planned(site, part) for part in fix.remedies}
    facts = [
        _action_facts(site, part)
        if isinstance(part, RunAction)
        else plans.facts(site, remedies[part])
        if isinstance(part, RunRemedy)
        else site.resources.driver(part.path).facts(part, now.get(part.path), afters.get(part.path, now.get(part.path)))
        for part in fix.parts
    ]
    gates = [
        strictest([gate_for_part(each, policy.levels), *_cautions(site, part, each)])
        for part, each in zip(fix.parts, facts, strict=True)
    ]
    # By command, not by name: a reload and an action that run the same thing are the same fix.
    actions = [action.command for action in site.service.action if action.name in fix.actions]
    commands = actions if fix.parts else [site.service.reload]
    effect = digests.effect(commands, ((f.path, f.removed, f.added) for f in facts if f.area != "action"))
    commands = [*commands, *(("remedy", part.name, part.plan) for part in remedies)]
    reloads = site.resources.need_reload(fix) or any(remedy.reload != "never" for remedy in remedies.values())
    whole = gates or [gate_for_part(PartFacts(area="action"), policy.levels)]
    return Preview(
        diff=render.diff(site, fix, writes),
        parts=tuple(facts),
        part_gates=tuple(gates),
        gate=strictest(
            [
                *whole,
                _history_gate(site, effect, bool(remedies)),
                *(_repeat_gate(site, each) for each in remedies.values()),
            ]
        ),
        effect=effect,
        result=digests.result(commands, afters),
        reloads=reloads and site.service.reload is not None,
        controllable=all(remedy.controllable for remedy in remedies.values()),
    )


def _cautions(site: Site, part: Part, facts: PartFacts) -> Iterator[Gate]:
    if isinstance(part, Edit | SetRow):
        if incident := proved_bad_by(site, facts.path, facts.added):
            yield Gate(level="never", reasons=(f"it brings back what the fix of {incident} had to take out",))
    elif isinstance(part, Restore | RestoreLines) and part.source and site.resources.is_file(part.path):
        replaced = facts.removed if isinstance(part, Restore) else set(facts.removed) - set(facts.added)
        if len(replaced) > MOST_DISCARDED:
            reason = (
                f"it replaces more than {MOST_DISCARDED} lines of {facts.path} in one piece, and so may discard good"
                f" edits; Mayday tells at most {MOST_DIFFERENCES:,} edits apart"
            )
            yield Gate(level="ask-first", reasons=(reason,))


def _history_gate(site: Site, effect: str, has_remedies: bool) -> Gate:
    policy = site.service.policy
    alike = [operation for operation in site.history.all() if operation.was_kept and operation.effect == effect]
    recent = [operation for operation in alike if operation.began > time.time() - policy.repeat_window]
    undone = bool(alike) and alike[-1].stage == "undone"
    return gate_for_history(0 if has_remedies else len(recent), policy.repeat_limit, undone)


def _repeat_gate(site: Site, remedy: Remedy) -> Gate:
    """A remedy counts whichever fix it was a part of, and whichever files or processes it met that time."""
    policy = site.service.policy
    since = time.time() - policy.host_repeat_window
    runs = (run for op in site.history.all() if op.began > since and (op.was_kept or op.lasting) for run in op.remedies)
    needed = sum((run.name, run.subject) == (remedy.name, remedy.subject) for run in runs)
    return gate_for_history(needed, policy.repeat_limit, undone=False, lasting_cure=remedy.lasting_cure)


def _action_facts(site: Site, part: RunAction) -> PartFacts:
    action = site.service.action_named(part.name)
    assert action
    return PartFacts(area="action", path=action.name, irreversible=action.undo is None)
