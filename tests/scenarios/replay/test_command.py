import base64
import json
import re
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cli.replaying import Narrator, explain
from mayday.errors import UsageError
from tests.scenarios.replay.record import HISTORIES
from tests.support.processes import MAYDAY, environment, mayday
from worker import history_file
from worker.replay import replay

RESOLVED, TRIAL = HISTORIES / "incident-resolved.json", HISTORIES / "trial.json"
SCHEDULED = "activityTaskScheduledEventAttributes"


def edited(path, change):
    history = json.loads(path.read_text())
    change(history["events"])
    return json.dumps(history).encode()


def first(events, attributes):
    return next(event[attributes] for event in events if attributes in event)


def payload(value):
    return base64.b64encode(json.dumps(value).encode()).decode()


async def explained(data):
    return " ".join(explain(await replay(history_file.parse(data)), "2"))


def test_a_file_is_told_step_by_step_with_no_settings_and_no_temporal(tmp_path):
    done = mayday("replay", RESOLVED, cwd=tmp_path, embedded=True)
    assert (done.returncode, done.stderr) == (0, "")
    story = r"1 .* start +incident.* child +trial.* activity +soak.* end +returned +resolved\nReplayed 1 of 1 history"
    assert re.search(story, done.stdout, re.S), done.stdout
    assert list(tmp_path.iterdir()) == []


def test_another_activity_than_the_code_asks_for_is_explained(tmp_path):
    path = tmp_path / "old.json"
    path.write_bytes(edited(TRIAL, lambda events: first(events, SCHEDULED)["activityType"].update(name="ponder")))
    done = mayday("replay", path, "--quiet")
    assert (done.returncode, done.stderr) == (1, "")
    assert "The history has the activity 'ponder' here, but the code asks for 'apply'." in done.stdout
    assert "step 2 (apply)" in done.stdout
    assert "workflow.patched" in done.stdout


async def test_another_child_than_the_code_starts_is_explained():
    def rename(events):
        first(events, "startChildWorkflowExecutionInitiatedEventAttributes")["workflowType"]["name"] = "older"

    assert "has the child workflow 'older' here" in await explained(edited(RESOLVED, rename))


async def test_a_history_of_another_workflow_s_steps_is_explained():
    def swap(events):
        other = first(json.loads(TRIAL.read_text())["events"], "workflowExecutionStartedEventAttributes")
        first(events, "workflowExecutionStartedEventAttributes").update(other)

    assert "takes another path" in await explained(edited(HISTORIES / "undo.json", swap))


async def test_a_value_that_the_code_can_no_longer_read_is_explained():
    def spoil(events):
        first(events, "activityTaskCompletedEventAttributes")["result"]["payloads"][0]["data"] = payload([1])

    assert "cannot read a value in the history" in await explained(edited(TRIAL, spoil))


async def test_a_workflow_that_is_not_mayday_s_is_named():
    def rename(events):
        first(events, "workflowExecutionStartedEventAttributes")["workflowType"]["name"] = "SayHello"

    with pytest.raises(UsageError, match="'SayHello', which Mayday does not have"):
        await replay(history_file.parse(edited(TRIAL, rename)))


async def test_text_from_a_log_cannot_steer_the_terminal(capsys):
    def hostile(events):
        given = first(events, "workflowExecutionStartedEventAttributes")["input"]["payloads"][0]
        given["data"] = payload(json.loads(base64.b64decode(given["data"])) | {"incident": "\x1b[2J\x9b\nforged"})

    await Narrator(verbose=True).follow(history_file.parse(edited(HISTORIES / "undo.json", hostile)))
    shown = capsys.readouterr().out
    assert "[2J  forged" in shown
    assert not {"\x1b", "\x9b"} & set(shown)


@pytest.mark.slow
def test_the_debugger_stops_in_the_workflow_s_code_for_as_long_as_one_likes():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": environment()}
    with subprocess.Popen([*MAYDAY, "replay", TRIAL, "--break", "apply"], **pipes) as process:
        assert any("In the debugger" in line for line in process.stdout)
        time.sleep(2.3)  # Temporal calls two seconds without progress a deadlock
        process.stdin.write("p 'it is', type(step).__module__\nc\n")
        process.stdin.close()
        rest = process.stdout.read()
    assert "workflows/trial/workflow.py" in rest
    assert "('it is', 'activities.trial.steps')" in rest
    assert (process.returncode, "Replayed 1 of 1" in rest) == (0, True)


def test_leaving_the_debugger_does_not_claim_a_replay():
    done = mayday("replay", TRIAL, "--break", "2", input="q\n")
    assert (done.returncode, done.stderr, done.stdout.endswith("Stopped before the end.\n")) == (1, "", True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b"\xff\xd8\xff\xe0 a picture", "it is not JSON"),
        (b"[" * 100_000, "it is not JSON"),
        (TRIAL.read_bytes()[:3000], "is cut short"),
        (b"[1, 2]", "no list of `events`"),
        (b'{"detail": "there is no such incident"}', "the API's error 'there is no such incident'"),
        (b'{"id": "a", "status": "resolved", "events": []}', "it is an incident; its history is at"),
        (b'{"events": [7]}', "its events are not Temporal's"),
        (b'{"events": []}', "does not begin with a workflow's start"),
        (edited(TRIAL, lambda events: events.pop(4)), "event 5 is missing"),
        (edited(TRIAL, lambda events: events[2].pop("eventType")), "event 3 is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_history_is_refused_with_the_cause(tmp_path, data, cause):
    (tmp_path / "file.json").write_bytes(data)
    with pytest.raises(UsageError, match=rf"file\.json is not a workflow history: .*{re.escape(cause)}"):
        history_file.read(tmp_path / "file.json")


def test_a_missing_or_huge_file_is_refused(tmp_path):
    done = mayday("replay", "nothing.json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "mayday: nothing.json: No such file or directory\n")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(history_file.LARGEST_BYTES + 1)
    with pytest.raises(UsageError, match="larger than 200 MiB"):
        history_file.read(tmp_path / "huge.json")


@settings(max_examples=60)
@given(st.data())
async def test_a_damaged_history_ends_in_a_verdict_or_a_plain_error(data):
    def damage(events):
        del events[data.draw(st.integers(1, len(events))) :]
        holder = data.draw(st.sampled_from(events))
        while isinstance(holder[key := data.draw(st.sampled_from(sorted(holder)))], dict) and holder[key]:
            holder = holder[key]
        holder[key] = data.draw(st.sampled_from([None, 0, -1, "", "7", [], {}]))

    try:
        failure = await replay(history_file.parse(edited(TRIAL, damage)))
    except (ValueError, UsageError) as error:
        assert str(error)
    else:
        assert failure is None or explain(failure, None)[-1].startswith("Temporal says: ")
