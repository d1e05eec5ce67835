"""What each part loads, and how the parts share it."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from mayday.tools.probes.processes import is_mayday
from tests.support.waiting import until

# Each of these serves a feature that few use, and is imported where that feature begins.
RARE = "alembic apprise cryptography docker mcp openai prometheus_client psycopg pymysql rattler redis rich"
NEW_STORE = "from mayday.store.connection import Store; Store('sqlite:///new.db')"
LOADS = {
    "up": (f"import cli.sharing, worker.launch.up; cli.sharing.load(); {NEW_STORE}", RARE),
    "worker": ("import worker.run, worker.registry as r; r.workflows(), r.activities()", f"{RARE} fastapi uvicorn"),
    "mcp": ("import mayday.tools.server.serving", f"{RARE} fastapi sqlalchemy temporalio"),
    "web": ("import web.server, web.app; web.app.routers()", f"{RARE} temporalio.worker"),
    "help": ("import cli.main as m; m.mayday(['--help'], standalone_mode=False)", f"{RARE} asyncio pydantic"),
}
linux = pytest.mark.skipif(sys.platform != "linux", reason="only on Linux are the parts forked")


@pytest.mark.parametrize("part", LOADS)
@pytest.mark.slow
def test_a_part_loads_no_heavy_library_that_it_does_not_need(part, tmp_path):
    program, unneeded = LOADS[part]
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert not set(output.splitlines()[-1].split()) & set(unneeded.split())


@linux
@pytest.mark.slow
def test_the_forked_parts_are_told_apart_hold_nothing_of_the_supervisors_and_end_alone(shop, mayday_up):
    up = mayday_up(shop.settings())
    parts = {word: up.child(word) for word in ("worker", "mcp", "web")}
    for word, part in parts.items():
        assert (part.name(), " ".join(part.cmdline()).partition(" --")[0]) == (f"mayday {word}",) * 2
        assert is_mayday(part)
        assert not [each for each in part.open_files() if each.path.endswith(("/up.lock", "/temporal.lock"))]

    parts["mcp"].send_signal(signal.SIGKILL)
    parts["web"].send_signal(signal.SIGTERM)
    until(lambda: all(up.child(word) not in (None, parts[word]) for word in ("mcp", "web")), "their restarts")
    assert up.child("worker") == parts["worker"]
    assert "the tool server ended with status -9" in up.output()
    shop.break_config()
    up.await_status("resolved")

    children = psutil.Process(up.process.pid).children()
    up.process.kill()
    until(lambda: all(map(has_ended, children)), "the parts to end with their supervisor")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


FORKING = """
import os, sys, threading, time
from worker.launch.forking import Forker

forker = Forker(lambda: __import__("library"), lambda: {main})
print(forker.start(["web"], {{}}, None).wait())
{then}
print(forker.start(["web"], {{}}, None))
"""


@linux
@pytest.mark.parametrize(
    ("main", "status", "then"),
    [
        ("sys.exit(2)", "2", "os.utime('library.py', (0, 0))"),
        ("1 / 0", "1", "threading.Thread(target=time.sleep, args=[60], daemon=True).start()"),
    ],
    ids=["after an upgrade", "beside a thread"],
)
def test_a_fork_reports_its_status_and_none_is_made_when_that_is_unsafe(tmp_path, main, status, then):
    (tmp_path / "library.py").touch()
    command = [sys.executable, "-c", FORKING.format(main=main, then=then)]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.split() == [status, "None"]
