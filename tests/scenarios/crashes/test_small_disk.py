import shutil
import subprocess
import sys

import pytest

from tests.support import PROJECT

PRIVATELY = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        ("removed", ""),
        ("shortened", ""),
        ("killed and shortened", ""),
        ("full before", "no room to take it back"),
        ("read-only", "(Read-only file system). Put that right. Mayday keeps trying; to try at once, run: mayday undo"),
    ],
)
def test_a_full_disk_cannot_stop_a_revert_and_one_that_fails_is_retried(tmp_path, trouble, said):
    (disk := tmp_path / "disk").mkdir()
    probe = [*PRIVATELY, "mount", "-t", "tmpfs", "none", disk]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True, check=False).returncode:
        pytest.skip("this user may not mount a file system")
    command = [*PRIVATELY, sys.executable, "-m", "tests.scenarios.crashes.small_disk", disk, trouble]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert said in done.stdout
