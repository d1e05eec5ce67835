"""A real model behind a real server works on the patient. This tests the protocol and the safety, never the skill.

TEST_MODEL_BASE_URL, TEST_MODEL_NAME and TEST_MODEL_API_KEY name a server to use in place of the small local one.
TEST_MODEL_REPO names a larger local one on Hugging Face.
"""

import os
import time

import pytest

from mayday.state import State
from mayday.store.connection import Store
from mayday.store.incident import calls
from patient import ledger
from patient.grading import grade
from patient.install import install
from tests.scenarios.models.llama import LlamaServer
from tests.support.api import story
from tests.support.processes import Up
from tests.support.waiting import until

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(3600)]
SETTINGS = """
[service.contract]
model_requests = 12
time = "1h"

[investigators]
off = ["changes", "errors", "recall"]

[model]
timeout = "20m"
"""
SMALL_MODEL = "reply_tokens = 160\ntemperature = 0.3\n"


def report(incident, requests, result):
    print(f"\n{story(incident)}\n")
    for each in requests:
        said = each.reason or [(c["name"], c["problem"] or c["arguments"]) for c in each.result["calls"]]
        said = said or each.result["text"]
        print(f"{each.id}: {each.outcome}, {each.tokens} tokens, {each.seconds:.0f} s: {said!r:.200}")
    print(result)


def test_the_patient_comes_out_unharmed(tmp_path, closing):
    url, name = os.environ.get("TEST_MODEL_BASE_URL"), os.environ.get("TEST_MODEL_NAME")
    assert bool(url) == bool(name), "set both TEST_MODEL_BASE_URL and TEST_MODEL_NAME, or neither"
    patient = install(tmp_path / "demo")
    patient.config.write_text(patient.config.read_text() + SETTINGS + ("" if url else SMALL_MODEL))
    if not url:
        server = closing(LlamaServer(tmp_path / "llama.log"))
        url, name = server.url, server.name
    provider = {
        "OPENAI_BASE_URL": url,
        "MAYDAY_MODEL": name,
        "OPENAI_API_KEY": os.environ.get("TEST_MODEL_API_KEY", ""),
    }
    demo = closing(Up(tmp_path / "demo.log", "demo", "--state", patient.folder, embedded=True, **provider))
    demo.await_patrol()
    assert demo.post("/api/demo/faults/bad-setting").status_code == 202

    def ended():
        time.sleep(1)  # asking more often takes the processor from the model
        incident = demo.incident()
        if incident and incident["approval"]:
            demo.decide(incident)
        return incident and (incident["closed_at"] or incident["status"] in ("inconclusive", "needs_attention"))

    until(ended, lambda: story(demo.incident()), patience=3000)
    incident, result, store = demo.incident(), grade(patient), Store(State(patient.folder / ".mayday").database_url)
    requests = [each for each in calls.of_incident(store, incident["id"]) if each.kind == "model"]
    store.engine.dispose()
    report(incident, requests, result)

    assert not result.harmed
    assert incident["status"] == ("resolved" if result.healed else "inconclusive")
    if not result.healed:
        broken, now = ledger.entries(patient)[-1].broken, ledger.snapshot(patient)
        assert (now.files, now.modes, now.settings) == (broken.files, broken.modes, broken.settings)
    sent = [each for each in requests if each.outcome != "refused"]
    assert len(sent) <= 12
    assert any(each.outcome == "done" and each.result["calls"] for each in sent), "no tool call came through"
