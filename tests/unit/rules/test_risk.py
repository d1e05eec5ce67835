from hypothesis import given
from hypothesis import strategies as st

from mayday.config.service import Contract
from mayday.rules.approval.assessment import Assessment
from mayday.rules.approval.gate import Gate, PartFacts, gate_for_history, gate_for_part, permits, strictest
from mayday.rules.approval.review import Objection
from mayday.rules.approval.risk import Exposure, TrackRecord, gate_for_risk, score

LEVELS = ["auto", "approve", "ask-first", "never"]
levels, many = st.sampled_from(LEVELS), st.integers(0, 10**7)
changes = {"area": st.sampled_from(["config", "code"]), "path": st.text("abc", max_size=4), "lines": many}
actions = st.builds(PartFacts, area=st.just("action"), irreversible=st.booleans())
familiar = (
    actions
    | st.builds(PartFacts, restores=st.just(True), **changes)
    | st.builds(PartFacts, repairs=st.just(True), **changes)
)
parts = familiar | st.builds(PartFacts, **changes)
exposures = st.builds(Exposure, reloads=st.booleans(), passing=many, checks=many, dependents=many)
records = st.builds(TrackRecord, held=many, went_badly=many)


@given(st.lists(familiar, max_size=60), exposures, records)
def test_by_default_risk_holds_up_no_action_restore_or_repair_however_large(fix, exposure, record):
    assert gate_for_risk(score(fix, exposure, record), Contract().risk, "block").level == "auto"


def test_the_worst_case_of_them_all_still_goes_ahead():
    worst = [PartFacts(area="action", irreversible=True), PartFacts(area="code", lines=10**9, restores=True)]
    exposure = Exposure(reloads=True, passing=50, checks=50, dependents=10**9)
    assert score(worst, exposure, TrackRecord(went_badly=10**9)).score == Contract().risk


@given(st.lists(parts, max_size=6), parts, exposures, records)
def test_one_more_part_or_one_more_bad_ending_never_lowers_the_score(fix, part, exposure, record):
    risk = score(fix, exposure, record)
    worse = TrackRecord(held=record.held, went_badly=record.went_badly + 1)
    assert 0 < risk.score <= score([*fix, part], exposure, record).score <= 1
    assert risk.score <= score(fix, exposure, worse).score
    assert risk.reasons


def test_a_rewrite_goes_over_the_default_threshold_and_one_new_line_does_not():
    def gate(lines, over):
        risk = score([PartFacts(area="code", lines=lines)], Exposure(reloads=True), TrackRecord())
        return gate_for_risk(risk, Contract().risk, over).level

    assert (gate(1, "ask"), gate(30, "ask"), gate(30, "block")) == ("auto", "ask-first", "never")


@given(parts, st.fixed_dictionaries(dict.fromkeys(["config", "code", "action"], levels)), st.booleans(), st.booleans())
def test_a_parts_gate_is_never_looser_than_its_policy(part, policy, protected, novel):
    facts = part.model_copy(update={"protected": "x" if protected else None, "novelties": ("a secret",) * novel})
    least = max(LEVELS.index(policy[part.area]), LEVELS.index("ask-first") * (protected or novel))
    gate = gate_for_part(facts, policy)
    assert LEVELS.index(gate.level) >= least
    assert gate.level == "auto" or gate.reasons


@given(st.lists(levels, min_size=1))
def test_a_fix_takes_the_strictest_level_of_its_parts(each):
    assert strictest(Gate(level=level) for level in each).level == max(each, key=LEVELS.index)


@given(levels, st.booleans())
def test_a_review_never_loosens_the_gate(level, objects):
    still_open = [Objection(kind="model", claim="it hides the error", experiment="")] * objects
    after = Assessment(gate=Gate(level=level)).after_review(still_open).gate.level
    assert LEVELS.index(after) == max(LEVELS.index(level), objects)


def test_each_level_permits_what_the_manual_says():
    unasked = {level: (permits(level, False, False), permits(level, True, False)) for level in LEVELS}
    assert unasked == {"auto": (1, 1), "approve": (1, 0), "ask-first": (0, 0), "never": (0, 0)}
    assert [permits(level, True, True) for level in LEVELS] == [True, True, True, False]


def test_the_third_time_and_a_fix_that_a_person_undid_ask_first():
    assert [gate_for_history(count, 3, False).level for count in (0, 1, 2)] == ["auto", "auto", "ask-first"]
    assert gate_for_history(0, 3, True).level == "ask-first"
