"""A failure here means that an open incident would not survive the upgrade to this code. See docs/replay.md."""

import pytest
from temporalio.api.history.v1 import History

from temporal_client.histories import has_ended
from tests.scenarios.replay.record import HISTORIES, continues_as_new
from tests.scenarios.replay.recording import traces
from tests.scenarios.replay.scenes import SCENES
from worker import history_file, registry
from worker.replay import replay, workflow_type

FILES = sorted(HISTORIES.rglob("*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(HISTORIES)))
async def test_a_recorded_history_replays_and_shows_nothing_of_its_machine(path):
    history, steps = history_file.read(path), []
    assert await replay(history, steps.append) is None
    assert "start" in [step.kind for step in steps]
    terminated = history.events[-1].HasField("workflow_execution_terminated_event_attributes")
    assert (steps[-1].kind == "end") == (has_ended(history) and not terminated)
    scheduled = [event.activity_task_scheduled_event_attributes.activity_type.name for event in history.events]
    assert [step.name for step in steps if step.kind == "activity"] == list(filter(None, scheduled))
    assert not traces(History(events=history.events).SerializeToString())


def test_every_ending_and_the_workflows_around_an_incident_are_recorded():
    histories = {path.stem: history_file.read(path) for path in FILES}
    assert {f"incident-{name}" for name in SCENES} <= histories.keys()
    assert set(map(workflow_type, histories.values())) == registry.workflows_by_name().keys()
    assert continues_as_new(histories["service-continued"])
    ends = [history.events[-1].workflow_execution_completed_event_attributes for history in histories.values()]
    results = {payload.data for end in ends for payload in end.result.payloads}
    assert {b'"resolved"', b'"recovered"', b'"dismissed"', b'"reported"'} <= results
