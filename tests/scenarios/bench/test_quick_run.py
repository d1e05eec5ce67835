import json
import os
import subprocess
import sys

import pytest

from tests.support import PROJECT


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_quick_run_grades_each_responder_by_what_it_did(tmp_path):
    command = [sys.executable, "-m", "bench", "healing", "--quick", "--jobs", "1", "--out", tmp_path]
    subprocess.run(command, cwd=PROJECT, check=True)
    runs = json.loads((tmp_path / "results.json").read_text())["healing"]["figures"]["runs"]
    seen = {run["responder"]: (run["healed"], run["lost"]) for run in runs}
    assert seen["Mayday"] == (True, False)
    assert seen["restart only"] == (False, False)
    assert seen["roll everything back"] == seen["restart, then roll back"] == (True, True)
    assert "| model society | not measured |" in (tmp_path / "tables.md").read_text()
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_model_is_measured_by_its_cures_and_the_requests_that_its_server_got(tmp_path, scripted):
    model = scripted()  # it only chats, so it cures nothing
    command = [sys.executable, "-m", "bench", "models", "--quick", "--jobs", "1", "--out", tmp_path]
    provider = {"OPENAI_BASE_URL": model.url, "MAYDAY_MODEL": "scripted", "OPENAI_API_KEY": ""}
    subprocess.run(command, cwd=PROJECT, check=True, env=os.environ | provider)
    society, single = json.loads((tmp_path / "results.json").read_text())["models"]["figures"]["runs"]
    assert (single["requests"], society["requests"] + single["requests"]) == (
        len(model.of("solo")),
        len(model.requests),
    )
    assert single["tokens"] == 120 * single["requests"] > 0
    assert "| single agent | 0 of 1 | 0 of 0 | 0 |" in (tmp_path / "tables.md").read_text()
