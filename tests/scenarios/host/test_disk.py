import subprocess
import sys

import pytest

from tests.support import PROJECT

PRIVATELY = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.slow
def test_the_cases_on_a_small_disk(tmp_path):
    """They run in a process with mounts of its own."""
    if subprocess.run([*PRIVATELY, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    cases = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/scenarios/host/small_disk_cases.py"]
    command = [*PRIVATELY, *cases, "--basetemp", tmp_path / "cases"]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
