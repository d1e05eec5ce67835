import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.parliament import dependencies
from mayday.rules.parliament.dependencies import Node
from mayday.rules.parliament.motion import Blocker, Charge, Claim, Limits, Motion, Outcome, Party
from mayday.rules.parliament.ruling import HOUR, OVERDUE_SECONDS, rule
from mayday.rules.parliament.slots import Bookings, Reservation

NOW = 100_000.0


def claim(name, waited=0, **more):
    return Claim(incident=name, service=name, asked_at=NOW - waited, **more)


def charge(name, restarts, age=0, **more):
    return Charge(incident=name, service=name, at=NOW - age, restarts=restarts, **more)


def ruled(*claims, holders=(), charges=(), **limits):
    limits = Limits(**{"slots": 1, "patience": 900, "dependency_wait": 120} | limits)
    parties = [Party(incident=name, service=name) for name in holders]
    outcome = rule(Motion(at=NOW, limits=limits, claims=claims, holders=parties, charges=charges))
    return {decision.service: decision for decision in outcome.decisions}


def verdicts(*claims, **more):
    return {name: decision.verdict for name, decision in ruled(*claims, **more).items()}


@pytest.mark.parametrize("edge", [{"impact": 6}, {"dependents": 1}, {"risk": 0.1}, {"waited": 5}])
def test_each_member_can_decide_the_vote(edge):
    decisions = ruled(claim("a", risk=0.5), claim("b", **{"risk": 0.5} | edge))
    assert (decisions["b"].verdict, decisions["b"].by) == ("granted", "vote")
    assert (decisions["a"].verdict, decisions["a"].conflict.rivals) == ("queued", ("b",))


def test_the_coordinator_gives_a_tie_to_whoever_asked_first():
    decisions = ruled(claim("a"), claim("b", waited=0.01))
    assert (decisions["b"].verdict, decisions["b"].by) == ("granted", "coordinator")


def test_an_overdue_claim_goes_before_the_most_popular():
    small = claim("small", waited=OVERDUE_SECONDS, impact=1, risk=1)
    assert verdicts(claim("big", impact=10, dependents=9), small) == {"small": "granted", "big": "queued"}


def test_finance_vetoes_the_winner_and_the_runner_up_goes():
    claims = claim("winner", impact=10, restarts=2), claim("cheap", impact=1, restarts=1, commit=True)
    decisions = ruled(*claims, charges=[charge("old", 8, age=HOUR - 60)], restarts_per_hour=10)
    assert [(d.service, d.verdict) for d in decisions.values()] == [("winner", "vetoed"), ("cheap", "granted")]
    assert (decisions["winner"].by, decisions["winner"].conflict.rivals) == ("finance", ("old",))


def test_cheap_claims_stop_overtaking_a_vetoed_one_when_it_is_overdue():
    claims = claim("dear", waited=OVERDUE_SECONDS, restarts=2), claim("cheap", restarts=1, commit=True)
    charges = [charge("old", 8, age=HOUR - 60)]
    assert verdicts(*claims, charges=charges, restarts_per_hour=10) == {"dear": "vetoed", "cheap": "vetoed"}


@pytest.mark.parametrize(
    ("age", "verdict"), [(0, "refused"), (HOUR - 901, "refused"), (HOUR - 899, "vetoed"), (HOUR, "granted")]
)
def test_a_veto_is_waited_out_only_if_it_ends_within_patience(age, verdict):
    assert verdicts(claim("a", restarts=2), charges=[charge("old", 10, age)], restarts_per_hour=10) == {"a": verdict}


def test_the_restarts_for_a_commit_are_kept_for_the_incident_that_proved_it():
    claims = claim("proved", restarts=2, commit=True), claim("late", impact=10, restarts=1, commit=True)
    found = verdicts(*claims, charges=[charge("proved", 2, earmark=2)], restarts_per_hour=4, slots=2)
    assert found == {"late": "vetoed", "proved": "granted"}


@pytest.mark.parametrize(
    ("state", "waited", "verdict"),
    [("healing", 899, "behind"), ("healing", 900, "granted"), ("stuck", 119, "behind"), ("stuck", 120, "granted")],
)
def test_the_wait_for_a_dependency_has_an_end(state, waited, verdict):
    assert verdicts(claim("app", blockers=[Blocker(service="db", state=state, since=NOW - waited)])) == {"app": verdict}


@pytest.mark.parametrize(
    ("database", "states"),
    [
        (Node(patrolled_at=11), []),
        (Node(patrolled_at=9), ["unseen"]),
        (Node(patrolled_at=9, watched=False), []),
        (Node(failing=True, patrolled_at=11), ["unseen"]),
        (Node(status="verifying"), ["healing"]),
        (Node(status="investigating", alert_only=True, patrolled_at=11), []),
        (Node(status="awaiting_approval", failing=True), ["stuck"]),
        (Node(status="investigating", failing=True, watched=False), ["stuck"]),
        (Node(failing=True, left_alone=True), ["stuck"]),
        (Node(status="investigating", failing=True, depends_on=("app",)), []),
    ],
)
def test_what_a_dependency_is_waited_for(database, states):
    nodes = {"app": Node(depends_on=("db", "unknown"), status="investigating", opened_at=10), "db": database}
    assert [blocker.state for blocker in dependencies.blockers(nodes, "app", 12)] == states


def test_dependents_are_counted_through_a_chain():
    nodes = {"db": Node(), "api": Node(("db",)), "web": Node(("api",), status="investigating")}
    assert dependencies.dependents(nodes) == {"db": 1, "api": 1, "web": 0}


ASKS = st.fixed_dictionaries(
    {
        "restarts": st.integers(0, 4),
        "commit": st.booleans(),
        "impact": st.integers(1, 10),
        "risk": st.floats(0, 1),
        "dependents": st.integers(0, 6),
    }
)
LIMITS = st.builds(Limits, slots=st.integers(1, 4), restarts_per_hour=st.integers(0, 30), patience=st.just(900))


@given(st.lists(st.tuples(ASKS, st.floats(0, 200)), max_size=8), LIMITS, st.randoms())
def test_the_same_motion_gets_the_same_ruling_in_any_order_and_after_storage(asks, limits, dice):
    claims = [claim(f"s{number}", waited, **ask) for number, (ask, waited) in enumerate(asks)]
    outcome = rule(Motion(at=NOW, limits=limits, claims=claims))
    dice.shuffle(claims)
    stored = Motion(at=NOW, limits=limits, claims=claims).model_dump_json()
    assert rule(Motion.model_validate_json(stored)) == Outcome.model_validate_json(outcome.model_dump_json())


def sat(bookings, at, limits):
    bookings = bookings.settled(at, working={f"s{number}" for number in range(6)}, soaking=(), resolved=())
    claims, holders = (
        [reservation.claim for reservation in bookings.waiting],
        [reservation.claim for reservation in bookings.holders],
    )
    outcome = rule(Motion(at=at, limits=limits, claims=claims, holders=holders, charges=bookings.charges))
    bookings = bookings.after(outcome.decisions, at)
    for reservation in bookings.holders:
        bookings = bookings.with_reservation(reservation.model_copy(update={"heard": True}))
    return bookings


@given(st.lists(st.tuples(st.integers(0, 5), ASKS, st.sampled_from([0.1, 30, 1000])), min_size=10, max_size=40), LIMITS)
def test_no_run_of_turns_passes_the_slots_or_the_restarts_of_any_hour(moves, limits):
    bookings, at, restarts = Bookings(), NOW, []
    for number, ask, pause in moves:
        name, at = f"s{number}", at + pause
        if (reservation := bookings.reservations.get(name)) is None:
            asked = Claim(incident=name, service=name, asked_at=at, **ask)
            bookings = bookings.with_reservation(Reservation(turn=str(at), run=name, claim=asked))
        elif not reservation.waits:
            restarts += [at] * reservation.claim.restarts * (reservation.verdict == "granted")
            bookings = bookings.without(name, at)
        bookings = sat(bookings, at, limits)
        assert len(bookings.holders) <= limits.slots
        assert sum(moment > at - HOUR for moment in restarts) <= limits.restarts_per_hour


def test_a_small_service_gets_its_turn_among_greater_ones_that_never_stop_asking():
    bookings = Bookings().with_reservation(Reservation(turn="", run="", claim=claim("small", impact=1, risk=1)))
    for at in range(int(NOW), int(NOW) + OVERDUE_SECONDS + 1, 5):
        for name in {"a", "b", "c"} - set(bookings.reservations):
            great = Claim(incident=name, service=name, asked_at=at, impact=10, dependents=4)
            bookings = bookings.with_reservation(Reservation(turn="", run="", claim=great))
        bookings = sat(bookings, at, Limits(slots=1))
        holder = bookings.holders[0].claim.incident
        assert (holder == "small") == (at == NOW + OVERDUE_SECONDS)
        bookings = bookings.without(holder, at)
