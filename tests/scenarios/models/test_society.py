"""What the society costs, and when it debates. The replies are scripted, so these show the protocol and no skill."""

import pytest

from tests.scenarios.models.test_investigating import CURE, NO_CURE, READ
from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF
from tests.support.servers.scripted_model import call, message, submit, tool_call

WORKERS = {"path": "conf/app.conf", "old": "workers = 2", "new": "workers = 3"}
ROLES = ("code", "ops", "data")


def by_seat(model_of, first, others):
    """Gives the auction's winner one script, and each of the others a copy of the other."""
    scripts = {}

    def reply(request):
        if request.role not in ROLES:
            return call("answer", objects=False, order=[1])
        script = scripts.setdefault(request.role, list(others if scripts else first))
        return script.pop(0)

    return model_of(reply)


def asked(model):
    return [request.role for request in model.requests]


def test_a_confident_right_fix_is_healed_by_the_winner_alone_within_six_requests(shop, scripted, models_alone):
    forgetful = submit("No such backend.", CURE, confidence=0.9, evidence=[])
    many = message("tool_calls", tool_calls=[tool_call("log_search", words=f"word{n}") for n in range(6)])
    model = by_seat(scripted, [many, READ, forgetful, submit("No such backend.", CURE, confidence=0.9)], [])
    incident = models_alone(model).await_status("resolved")

    assert shop.read("conf/app.conf") == CONF
    winner = model.requests[0].role
    assert asked(model) == [winner] * 4 + ["reviewer"]
    assert not events(incident, "attack") and not events(incident, "judge")
    assert "it cites no result" in model.requests[3].last
    first, second = model.requests[:2]
    assert len(first.text) < 6000 and "6 turns and 30 tool calls, at most 4 a turn" in first.messages[0]["content"]
    assert "your last 2 did not run" in second.last and "5 turns left" in second.last


@pytest.mark.slow
def test_a_wrong_first_answer_is_corrected_through_the_debate(shop, scripted, models_alone):
    first = [READ, submit("Too many workers.", WORKERS | {"new": "workers = 1"}, confidence=0.9)]
    first += [READ, submit("Too few workers.", WORKERS), call("attack", argument="Names do not matter.")]
    first += [submit("My rival is right about the backend.", CURE)]
    rival = [READ, submit("No such backend.", CURE), call("attack", argument="No error names the workers.")]
    model = by_seat(scripted, first, [*rival, call("hold", argument="The error names the backend.")])
    incident = models_alone(model, off=["data"]).await_status("resolved")

    assert verdicts(incident) == ["refuted", "proven"] and shop.read("conf/app.conf") == CONF
    assert "because the first answer did not heal the service" in events(incident, "auction")[-1]["text"]
    assert [event["actor"] for event in events(incident, "hypothesis") if event["data"]["revised"]] == asked(model)[:1]
    assert set(events(incident, "agreed")[0]["data"]["backers"]) == {"code", "ops"}
    assert "judge" not in asked(model)


@pytest.mark.slow
def test_an_unsure_winner_is_joined_at_once_and_the_judge_hears_each_fix_once(scripted, models_alone):
    debate = [call("attack", argument="No."), call("hold", argument="Yes.")]
    unsure, sure = submit("It is slow.", NO_CURE, confidence=0.3), submit("No such backend.", CURE, confidence=0.9)
    model = by_seat(scripted, [READ, unsure, *debate], [READ, sure, *debate])
    incident = models_alone(model).await_status("resolved")

    assert verdicts(incident) == ["proven"]
    assert "is only 30% sure" in events(incident, "auction")[-1]["text"]
    [question] = [request.last for request in model.of("judge")]
    assert question.count("Hypothesis ") == 2 and ", backed by " in question
    assert "Error: " in question and question.count("] config_read") == 3
    assert "which none of this evidence holds: 60" in question
    assert all(event["data"]["right"] for event in events(incident, "trust")) and len(events(incident, "trust")) == 2


@pytest.mark.slow
def test_three_who_find_no_fix_agree_and_hand_over(scripted, models_alone):
    def conclude(request):
        cause, steps = f"The supplier is away, says {request.role}.", ["Ring the supplier."]
        return call(
            "submit_hypothesis", cause=cause, confidence=0.9, evidence=request.call_ids, layer="dependency", next=steps
        )

    model = by_seat(scripted, [READ, conclude], [READ, conclude])
    incident = models_alone(model).await_status("inconclusive")

    assert sorted(asked(model)) == sorted(ROLES * 2)
    assert "agree that no fix is in reach" in events(incident, "agreed")[0]["text"]
    assert not events(incident, "applied")
    told = incident["diagnosis"]
    assert (told["layer"], told["basis"], told["next"][0]) == ("dependency", "model", "Ring the supplier.")


@pytest.mark.slow
def test_a_hand_over_does_not_stop_built_in_investigators_that_make_progress(shop, scripted, run_mayday):
    sound = "".join(f"shelf{number} = {number};\n" for number in range(12))
    shop.write("conf/shelves.cfg", sound.replace("= 1;", "= 1").replace("= 10;", "= 10"))
    parse = """awk '!/;$/ { print FILENAME ":" NR ": syntax error, expected \\";\\""; exit 1 }' conf/shelves.cfg"""
    give_up = submit("The supplier is away.", confidence=0.9)
    model = scripted(ops=lambda request: give_up if request.results else READ)
    mayday = run_mayday(
        shop.settings(check=[{"name": "parses", "command": ["sh", "-c", f"cd {shop.root} && {parse}"]}]),
        more=model.toml(when="always", patience="5m") + '[investigators]\noff = ["code", "data"]',
        cold=True,
    )
    incident = mayday.await_status("resolved")

    assert shop.read("conf/shelves.cfg") == sound
    staked = [(event["actor"], event["data"]["round"]) for event in events(incident, "hypothesis")]
    assert {("ops", 1), ("errors", 1), ("errors", 2)} <= set(staked)


@pytest.mark.slow
def test_a_cause_whose_fix_never_applies_is_not_taken_for_a_hand_over(scripted, models_alone):
    unfit = submit("The moon.", CURE | {"old": "backend = nowhere"}, confidence=0.95)
    model = scripted(ops=lambda request: unfit if request.results else READ)
    incident = models_alone(model, off=["code", "data"]).await_status("inconclusive")

    assert "the fix of ops is dropped" in events(incident, "unfit")[-1]["text"]
    assert not events(incident, "hypothesis") and incident["diagnosis"]["basis"] == "findings"
