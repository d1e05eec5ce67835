"""The Judge hears rival hypotheses, and rules on the order of their trials."""

from temporalio import activity

from activities.host import Ref, note
from activities.models.asking import ask
from activities.models.citations import cited, claim_of, failure_of, room_for
from mayday.models.transcript import Attack
from mayday.rules import events
from mayday.rules.investigation import judge
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.judge import Judgement, Opinion
from mayday.rules.value import Value, clip

INSTRUCTIONS = (
    "Investigators disagree on why a service fails. Order their hypotheses for trial, the best supported first, and"
    " reject those that their evidence does not bear out. Doubt a value that no evidence holds."
    " Only a trial can prove a fix."
)


class Dispute(Value):
    ref: Ref
    round: int
    ranked: tuple[Hypothesis, ...]  # in the auction's order
    dismissed: tuple[int, ...] = ()
    attacks: tuple[Attack, ...] = ()
    with_model: bool = False
    backers: tuple[tuple[str, ...], ...] = ()  # for each of `ranked`, if identical fixes were pooled

    def backers_of(self, at: int) -> tuple[str, ...]:
        return self.backers[at] if self.backers else (self.ranked[at].investigator,)


async def _opinion(dispute: Dispute) -> Opinion | None:
    ref, heard = dispute.ref, judge.heard(dispute.ranked)
    lines = [f"Failing: {await failure_of(ref)}"]
    for number, at in enumerate(heard, 1):
        hypothesis, room = dispute.ranked[at], room_for("judge") // len(heard)
        claim = await claim_of(ref, hypothesis, dispute.backers_of(at), await cited(ref, hypothesis.evidence), room)
        lines.append(f"Hypothesis {number}. {claim}")
    lines += [f"{attack.by} attacks {attack.target}: {attack.argument}" for attack in dispute.attacks]
    opinion = await ask(dispute.ref, "judge", INSTRUCTIONS, "\n\n".join(lines), Opinion, seconds=20)
    return opinion and opinion.model_copy(update={"reason": clip(" ".join(opinion.reason.split()), 400)})


@activity.defn(name="judge_dispute")
async def judge_dispute(dispute: Dispute) -> Judgement:
    ruling = judge.rule(dispute.ranked, dispute.dismissed, await _opinion(dispute) if dispute.with_model else None)
    named = {
        at: f"{' and '.join(dispute.backers_of(at))}: {each.fix.summary}"
        for at, each in enumerate(dispute.ranked)
        if each.fix
    }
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
