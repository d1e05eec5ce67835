import json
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
