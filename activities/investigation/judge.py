"""The Judge hears rival hypotheses, and rules on the order of their trials."""

from temporalio import activity

from activities.host import Ref, note
from activities.models.asking import ask
from activities.models.phases import claim_of, exhibits
from mayday.models.transcript import Attack
from mayday.rules import events
from mayday.rules.investigation import judge
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.judge import Judgement, Opinion
from mayday.rules.value import Value, clip

INSTRUCTIONS = (
    "Investigators disagree on why a service fails. Order their hypotheses for trial, the best supported first, and"
    " reject those that their evidence does not bear out. Only a trial can prove a fix."
)


class Dispute(Value):
    ref: Ref
    round: int
    failure: str
    ranked: tuple[Hypothesis, ...]  # in the auction's order
    dismissed: tuple[int, ...] = ()
    attacks: tuple[Attack, ...] = ()
    with_model: bool = False


async def _opinion(dispute: Dispute) -> Opinion | None:
    lines = [f"Failing: {dispute.failure}"]
    for number, at in enumerate(judge.heard(dispute.ranked), 1):
        evidence = await exhibits(dispute.ref, dispute.ranked[at].evidence[-2:])
        lines.append(f"Hypothesis {number}. {await claim_of(dispute.ref, dispute.ranked[at], list(evidence.values()))}")
    lines += [f"{attack.by} attacks {attack.target}: {attack.argument}" for attack in dispute.attacks]
    opinion = await ask(dispute.ref, "judge", INSTRUCTIONS, "\n\n".join(lines), Opinion, seconds=20)
    return opinion and opinion.model_copy(update={"reason": clip(" ".join(opinion.reason.split()), 400)})


@activity.defn(name="judge_dispute")
async def judge_dispute(dispute: Dispute) -> Judgement:
    ruling = judge.rule(dispute.ranked, dispute.dismissed, await _opinion(dispute) if dispute.with_model else None)
    named = {at: f"{each.investigator}: {each.fix.summary}" for at, each in enumerate(dispute.ranked) if each.fix}
    order = [named[at] for at in ruling.order if at in named]
    rejected = [named[at] for at in ruling.rejected]
    text = f"the Judge puts first {order[0]} ({ruling.reason})" + (
        f"; it rejects {'; '.join(rejected)}" if rejected else ""
    )
    await note(
        dispute.ref,
        events.Judged(
            round=dispute.round,
            order=tuple(order),
            rejected=tuple(rejected),
            reason=ruling.reason,
            by_model=ruling.by_model,
        ),
        "judge",
        text,
    )
    return ruling
