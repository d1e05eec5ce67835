"""Records the histories that test_recorded.py replays: `python -m tests.scenarios.replay.record FOLDER [SCENE ...]`.

It replaces the folder's histories. Those of a released version must go on replaying, so always give a new folder.
"""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

from temporalio.api.history.v1 import History
from temporalio.client import WorkflowHistory

from activities.signals import incident_workflow, service_workflow
from temporal_client import histories
from tests.scenarios.replay.recording import clean_message, studio
from tests.scenarios.replay.scenes import SCENES
from tests.support.apps.shop import Shop, write_toml
from tests.support.rig import Rig
from tests.support.waiting import until
from worker import history_file, registry
from worker.replay import replay, workflow_type

HISTORIES = Path(__file__).with_name("histories")


def as_json(history, folder):
    """One event a line."""
    events = clean_message(History(events=history.events), folder).events
    listed = WorkflowHistory(history.workflow_id, events).to_json_dict()["events"]
    return '{"events":[\n' + ",\n".join(json.dumps(event, separators=(",", ":")) for event in listed) + "\n]}\n"


def continues_as_new(history):
    return history.events[-1].HasField("workflow_execution_continued_as_new_event_attributes")


def at_rest(rig, incident):
    """The incident's history, once its workflow has ended or waits."""

    def fetched():
        history = rig.wait_for(histories.fetch(rig.temporal, histories.Run(incident_workflow(incident["id"]))))
        if incident["closed_at"]:
            return histories.has_ended(history) and history
        seen.append(len(history.events))
        return seen[-20:] == [seen[-1]] * 20 and history

    seen = []
    return until(fetched, "the workflow to come to rest")


async def others(client, service):
    """Temporal's list lags a little, so the service's workflow is asked for by name."""
    runs = [histories.Run(each.id, each.run_id) async for each in client.list_workflows("WorkflowType != 'incident'")]
    return [await histories.fetch(client, run) for run in [histories.Run(service_workflow(service)), *runs]]


def play(name, folder):
    """Gives the scene's incident, and every other history so far."""
    rigs = []
    with contextlib.ExitStack() as stack:

        def start(*services, more=""):
            config = write_toml(folder / name / "mayday.toml", services, more)
            rigs.append(stack.enter_context(contextlib.closing(Rig(config, folder / name / "state"))))
            rigs[0].await_patrol()
            return rigs[0]

        shop = stack.enter_context(contextlib.closing(Shop(folder / name / "shop")))
        incident = SCENES[name](shop, start)
        return at_rest(rigs[0], incident), rigs[0].wait_for(others(rigs[0].temporal, shop.name))


def record(target, scenes):
    kept = {}
    with studio() as folder:
        for name in scenes:
            print(f"recording {name}", flush=True)
            kept[f"incident-{name}"], met = play(name, folder)
            for history in met:  # of each other type the longest, which takes the most turns
                kind = workflow_type(history) + ("-continued" if continues_as_new(history) else "")
                kept[kind] = max(kept.get(kind, history), history, key=lambda each: len(each.events))
    texts = {name: as_json(history, folder) for name, history in kept.items()}
    for name, text in texts.items():
        failure = asyncio.run(replay(history_file.parse(text.encode())))
        assert failure is None, f"{name} does not replay against the code that has just recorded it: {failure}"
    target.mkdir(parents=True, exist_ok=True)
    for old in target.glob("*.json"):
        old.unlink()
    for name, text in texts.items():
        (target / f"{name}.json").write_text(text)
    print(f"wrote {len(texts)} histories, {sum(map(len, texts.values())) // 1000} kB")
    if missed := registry.workflows_by_name().keys() - set(map(workflow_type, kept.values())):
        print(f"no scene in scenes.py reaches these workflows: {', '.join(sorted(missed))}")


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2:] or SCENES)
