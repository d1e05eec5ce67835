import shutil
import subprocess
import sys

import pytest

from tests.support import PROJECT

PRIVATELY = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.parametrize(("trouble", "cause"), [("full", "No space left"), ("read-only", "Read-only file system")])
def test_a_revert_that_the_kernel_refuses_names_the_cause_and_the_command_that_recovers(tmp_path, trouble, cause):
    probe = [*PRIVATELY, "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("this user may not mount a file system")
    command = [*PRIVATELY, sys.executable, "-m", "tests.scenarios.crashes.small_disk", tmp_path, trouble]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert cause in done.stdout
    assert "run: mayday undo --config" in done.stdout
