"""A fault in a real nginx that only a model can heal. The replies are scripted, so this shows the way and no skill."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import PROJECT
from tests.support.processes import environment
from tests.support.servers.scripted_model import call, submit

WARDS = Path(os.environ.get("WARDS_DIR") or PROJECT.parent / "shared" / "wards")
UPSTREAMS = "conf/conf.d/upstreams.conf"


def follow_the_log(request):
    moved = re.search(r"Serving HTTP on \S+ port (\d+)", request.results[0])[1]
    old = re.search(r"server 127\.0\.0\.1:\d+;", request.results[1])[0]
    fix = {"path": UPSTREAMS, "old": old, "new": f"server 127.0.0.1:{moved};"}
    return submit(f"The stock API now listens on port {moved}.", fix)


@pytest.mark.slow
@pytest.mark.skipif(not (WARDS / "run").exists(), reason="there are no wards; WARDS_DIR names their folder")
def test_an_upstream_that_moved_is_healed_from_what_the_tools_showed(scripted, tmp_path):
    reading = [call("log_search", words="Serving HTTP", limit=1), call("config_read", path=UPSTREAMS)]
    model = scripted(ops=[*reading, follow_the_log])
    command = [sys.executable, WARDS / "run", "--mayday", Path(sys.executable).with_name("mayday")]
    ran = subprocess.run(
        [*command, "--json", tmp_path / "results.json", "nginx/upstream-moved"],
        env=environment(embedded=True, OPENAI_BASE_URL=model.url, MAYDAY_MODEL="scripted"),
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    [result] = json.loads((tmp_path / "results.json").read_text())["faults"]
    assert (result["verdict"], result["status"]) == ("pass", "resolved"), ran.stdout
