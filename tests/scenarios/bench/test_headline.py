import json
import os
import subprocess
import sys

import pytest

from tests.support import PROJECT


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_quick_headline_run_ends_with_a_summary_of_what_it_measured(tmp_path):
    command = [sys.executable, "-m", "bench", "--quick", "--out", tmp_path]
    environment = os.environ | {"WARDS_DIR": ""}
    done = subprocess.run(command, cwd=PROJECT, env=environment, check=True, stdout=subprocess.PIPE, text=True)
    results = {name: part["figures"] for name, part in json.loads((tmp_path / "results.json").read_text()).items()}
    assert list(results) == ["races", "weight", "cpu"]

    mayday, script = results["races"]["runs"]
    assert script["restarts"] == 1 <= mayday["restarts"]
    for run in (mayday, script):
        assert run["pages"]["about"] < run["pages"]["home"] <= run["downtime"]
    assert mayday["diagnosed"] > 0 and mayday["seconds"]["reloads and checks"] > 0
    assert results["weight"]["idle"]["pss"] > 0
    assert [load["incidents"] for load in results["cpu"]["loads"]] == [0] * 5

    summary = done.stdout.partition("## Summary")[2]
    assert f"| {mayday['downtime']:.2f} | a rollback script: {script['downtime']:.2f} |" in summary
    assert summary in (tmp_path / "tables.md").read_text()
