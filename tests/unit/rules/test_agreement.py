"""When the model investigators have something to settle."""

import pytest
from hypothesis import given

from mayday.rules.approval.assessment import Assessment
from mayday.rules.approval.review import Objection
from mayday.rules.approval.risk import Risk
from mayday.rules.diagnosis.diagnosis import Diagnosis, Finding
from mayday.rules.investigation import judge
from mayday.rules.investigation.agreement import pooled
from mayday.rules.investigation.debate import pairings
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.opening import doubt, hands_over
from tests.unit.rules.test_investigation import hypotheses, staked


def no_fix(name, confidence=0.9):
    return Hypothesis(investigator=name, cause=f"In {name}'s words.", confidence=confidence, evidence=("call",))


@pytest.mark.parametrize(
    ("opening", "assessment", "reason"),
    [
        (None, None, "staked no hypothesis"),
        (staked("ops", 0.6), Assessment(), "60% sure"),
        (staked("ops", 1, evidence=()), Assessment(), "no evidence"),
        (staked("ops", 0.9), Assessment(irreversible=True), "cannot be undone"),
        (staked("ops", 0.9), Assessment(risk=Risk(score=0.8)), "risk of 0.8"),
        (staked("ops", 0.9), Assessment(objections=(Objection(kind="model", claim="c", experiment="e"),)), "hide"),
        (no_fix("ops"), None, "no fix"),
    ],
)
def test_the_others_join_when_the_winner_is_unsure_or_its_fix_is_risky(opening, assessment, reason):
    assert reason in doubt(opening, assessment, 0.7, None)


def test_a_sure_winner_is_enough_with_a_safe_fix_or_when_the_probes_agree_that_there_is_none():
    outside = Finding(layer="dependency", kind="refuses", certainty=0.9, summary="s", rules_out_edits=True)
    assert doubt(staked("ops", 0.7), Assessment(risk=Risk(score=0.7)), 0.7, None) is None
    assert doubt(no_fix("ops"), None, 0.7, Diagnosis(layer="dependency", summary="s", findings=(outside,))) is None


def test_those_who_find_no_fix_hold_no_debate_and_hand_over_if_one_is_sure():
    three = [no_fix("code", 0.4), no_fix("ops"), no_fix("data", 0.4)]
    assert pairings(three, three) == [] and hands_over(three)
    assert not any(map(hands_over, ([], three[:1], [*three, staked("solo", 0.2)])))


@given(hypotheses)
def test_pooling_loses_no_hypothesis_and_offers_no_fix_twice_or_after_its_refutation(ranked):
    refuted = {staked("any", 1).fix.id}
    pools, last = pooled(ranked, refuted)
    offered = [pool.joint.fix and pool.joint.fix.id for pool in pools]
    assert len(set(offered)) == len(offered) and not refuted & set(offered)
    assert sorted(map(id, [*(each for pool in pools for each in pool.members), *last])) == sorted(map(id, ranked))


def test_a_refuted_rival_calls_no_judge():
    ranked = [staked("code", 0.9), staked("ops", 0.9), staked("errors", 0.3, "y")]
    assert judge.diverge([pool.joint for pool in pooled(ranked)[0]], 0.3)
    assert not judge.diverge([pool.joint for pool in pooled(ranked, {ranked[2].fix.id})[0]], 0.3)
