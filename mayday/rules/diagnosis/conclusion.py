"""Turns findings into one diagnosis."""

from collections.abc import Sequence

from mayday.rules.diagnosis.actions import ActionInfo, destroys, pointed_at
from mayday.rules.diagnosis.diagnosis import Diagnosis, Finding
from mayday.rules.diagnosis.runbooks import Advice
from mayday.rules.diagnosis.symptoms import Symptoms, gist
from mayday.rules.fixes.sampling import Tally

MOST_FINDINGS, MOST_CHANGES, MOST_STEPS = 6, 10, 6


def conclude(
    symptoms: Symptoms, findings: Sequence[Finding], actions: Sequence[ActionInfo], tally: Tally, advice: Advice | None
) -> Diagnosis:
    ranked = sorted(findings, key=lambda finding: -finding.certainty)
    leading = ranked[0] if ranked and ranked[0].certainty >= 0.5 else None
    telling = symptoms.telling
    changed = list(dict.fromkeys(change for finding in ranked for change in finding.changed))
    meant = pointed_at(actions, leading, symptoms.health, symptoms.clues)
    if advice and (leading is None or leading.cure_words is None):
        harmless = {each.name for each in actions if not destroys(each)}
        meant = tuple(dict.fromkeys([*(name for name in advice.actions if name in harmless), *meant]))
    steps = [*(leading.next if leading else _steps_without_a_cause(symptoms))]
    steps += [f"Run the action {each.name}: `{each.command}`" for each in actions if each.name in meant[:1]]
    if leading is None and not meant and actions and not symptoms.health.healthy:
        steps.append(f"Nothing points at a declared action, but one may help: {', '.join(a.name for a in actions)}.")
    summary = leading.summary if leading else _unexplained(symptoms)
    if tally.is_intermittent:
        summary = f"The failure is intermittent: {tally.failures} of {tally.samples} checks failed. {summary}"
    return Diagnosis(
        layer=leading.layer if leading else "unknown",
        summary=summary,
        error=gist(telling.text) if telling else None,
        error_count=telling.times if telling else 0,
        changed=tuple(changed[:MOST_CHANGES]),
        next=tuple(dict.fromkeys(filter(None, [*steps[: MOST_STEPS - 1], advice and advice.step]))),
        findings=tuple(ranked[:MOST_FINDINGS]),
        actions=meant,
        intermittent=tally.is_intermittent,
        baseline=symptoms.seen_healthy,
    )


def _unexplained(symptoms: Symptoms) -> str:
    if symptoms.health.healthy:
        return "Every check passes."
    known = (
        "Nothing that Mayday watches has changed since it was healthy"
        if symptoms.seen_healthy
        else "Mayday has never seen it healthy, so it cannot tell what changed"
    )
    errors = "its errors name no cause that Mayday knows" if symptoms.errors else "its logs show no error"
    return f"The service fails its checks ({symptoms.health.summary}). {known}, and {errors}."


def _steps_without_a_cause(symptoms: Symptoms) -> list[str]:
    if symptoms.health.healthy:
        return []
    if symptoms.errors and (telling := symptoms.telling):
        return [f"Read what comes before the error in {telling.source}."]
    return ["Look at the service's own output. If it logs to a place that `logs` in mayday.toml lacks, add that place."]
