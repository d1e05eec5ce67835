from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.fixes.fix import Fix, RunAction, SetRow
from mayday.rules.investigation import judge
from mayday.rules.investigation.auction import Bid, seat, trial_order
from mayday.rules.investigation.contract import READ_TOOLS, Amendment, Contract, Spend, admit, admit_request, amend
from mayday.rules.investigation.debate import differ, pairings
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.trust import moved

CEILING = Spend(calls=20, tokens=20, seconds=20, requests=20)
FIRST = Contract(investigator="ops", tools={"log_search"}, limit=Spend(calls=5, tokens=5, seconds=5, requests=5))
unit = st.floats(0, 1)
amounts = st.integers(-2, 25)
spends = st.builds(Spend, calls=amounts, tokens=amounts, seconds=amounts, requests=amounts)
tools = st.sampled_from([None, "apply", "undo", "foreign_call", "other__read", *sorted(READ_TOOLS)])
parts = st.sampled_from(
    [RunAction(name="a"), RunAction(name="b"), *(SetRow(path=p, base=None, value="") for p in "xyz")]
)
hypotheses = st.lists(
    st.builds(
        Hypothesis,
        investigator=st.sampled_from(["changes", "code", "ops"]),
        cause=st.just("c"),
        confidence=unit,
        fix=st.none() | parts.map(lambda part: Fix(parts=(part,))),
    ),
    max_size=8,
)
numbers = st.lists(st.integers(0, 5), max_size=4).map(tuple)


def staked(name, confidence, row="x", evidence=("call",)):
    fix = Fix(parts=(SetRow(path=row, base=None, value=""),))
    return Hypothesis(investigator=name, cause="c", confidence=confidence, fix=fix, evidence=evidence)


@given(st.lists(st.builds(Amendment, reason=st.sampled_from(["", "why"]), tool=tools, more=st.just(Spend()) | spends)))
def test_no_run_of_amendments_passes_the_ceiling_or_yields_a_write_tool(pleas):
    contract = FIRST
    for plea in pleas:
        before = contract
        contract, decision = amend(before, plea, Spend(), CEILING, READ_TOOLS | {"apply"})
        assert decision.granted == ((contract.tools, contract.limit) != (before.tools, before.limit))
        assert bool(decision.reason) != decision.granted
    assert contract.tools <= READ_TOOLS
    assert len(contract.tools) <= 3
    assert not contract.tools & contract.denied
    assert all(5 <= amount <= 20 for amount in contract.limit.model_dump().values())


def test_an_amendment_is_denied_what_the_others_have_spent():
    plea = Amendment(reason="why", more=Spend(calls=5))
    assert amend(FIRST, plea, Spend(calls=15), CEILING, ())[1].granted
    assert not amend(FIRST, plea, Spend(calls=16), CEILING, ())[1].granted


@given(tools.filter(bool), spends, spends)
def test_the_broker_grants_no_write_even_under_a_contract_that_names_it(tool, own, incident):
    granted = admit(FIRST.model_copy(update={"tools": {tool}}), tool, own, incident, CEILING).granted
    readable = tool in READ_TOOLS or tool == "other__read"
    assert granted == (readable and own.calls < 5 and own.seconds < 5 and incident.calls < 20)


@given(st.lists(st.integers(0, 8), max_size=40), st.none() | st.just(FIRST))
def test_requests_never_pass_a_limit(costs, contract):
    spent, limit = Spend(), contract.limit if contract else CEILING
    for tokens in costs:
        if admit_request(contract, tokens, spent, spent, CEILING).granted:
            spent = Spend(requests=spent.requests + 1, tokens=spent.tokens + tokens)
    assert spent.requests <= limit.requests
    assert spent.tokens <= limit.tokens


@given(unit, unit, unit)
def test_confidently_wrong_costs_most(trust, one, other):
    low, high = sorted([one, other])
    assert 0 <= moved(trust, high, False) <= moved(trust, low, False) <= trust <= moved(trust, low, True) <= 1


def test_a_record_outweighs_a_bid_and_a_newcomer_still_gets_a_seat():
    def bid(name, amount, trust, cases):
        return Bid(investigator=name, amount=amount, reason="", trust=trust, cases=cases, model=True)

    bids = seat([bid("code", 0.9, 0.05, 4), bid("ops", 0.6, 0.9, 4), bid("data", 0.1, 0.5, 0)], model_seats=1)
    assert [(each.investigator, each.seated) for each in bids] == [("ops", True), ("code", False), ("data", True)]
    order = trial_order([staked("data", 1, evidence=()), staked("code", 0.9), staked("ops", 0.5)], bids)
    assert [each.investigator for each in order] == ["ops", "code", "data"]


@given(hypotheses)
def test_a_debater_attacks_only_another_investigator_that_disagrees(ranked):
    pairs = pairings(ranked, ranked)
    assert all(own.investigator != rival.investigator and differ(own, rival) for own, rival in pairs)
    assert len(pairs) == sum(any(a.investigator != b.investigator and differ(a, b) for b in ranked) for a in ranked)


def test_the_judge_is_called_only_when_rivals_diverge_beyond_the_gap():
    assert judge.diverge([staked("code", 0.9), staked("ops", 0.5, "y")], 0.3)
    assert not judge.diverge([staked("code", 0.9), staked("ops", 0.6, "y")], 0.3)
    assert not judge.diverge([staked("code", 0.9), staked("ops", 0.5)], 0.3)
    assert not judge.diverge([staked("code", 0.9), staked("code", 0.5, "y")], 0.3)


@given(hypotheses, st.none() | st.builds(judge.Opinion, order=numbers, rejected=numbers))
def test_no_opinion_drops_a_hypothesis_or_hurries_an_action(ranked, opinion):
    ruling = judge.rule(ranked, (), opinion)
    assert sorted(ruling.order) == list(range(len(ranked)))
    assert ruling.by_model or (list(ruling.order) == sorted(ruling.order) and not ruling.rejected)
    for action in (at for at in judge.heard(ranked) if ranked[at].fix.actions):
        assert all(ruling.order.index(at) < ruling.order.index(action) for at in judge.heard(ranked) if at < action)


def test_the_judge_reorders_and_what_it_rejects_is_tried_last():
    ranked = [staked("code", 0.9), staked("ops", 0.5, "y"), staked("data", 0.4, "z")]
    assert judge.rule(ranked, (), judge.Opinion(order=(3,), rejected=(1,))).order == (2, 1, 0)
    assert judge.rule(ranked, [0]).order == (1, 2, 0)
    assert not judge.rule(ranked, (), judge.Opinion(order=(4,))).by_model
