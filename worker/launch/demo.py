"""`mayday demo`: runs a copy of the demo CRM (the patient), and every part of `mayday up` to watch it."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from mayday.config import load
from mayday.errors import UsageError
from mayday.state import State
from mayday.tools.commands import environment
from worker.launch.forking import Forker
from worker.launch.ports import listen
from worker.launch.up import up


@contextlib.contextmanager
def _patient(folder: Path) -> Iterator[str]:
    """Runs the patient, and yields its address.

    The patient runs until its input closes, which is after the last revert, or when this process is killed.
    """
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "patient", "run", str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment(),
        text=True,
        start_new_session=True,
    ) as keeper:
        url = keeper.stdout.readline().strip() if keeper.stdout else ""
        if not url:
            raise UsageError(f"the patient could not start in {folder}")
        yield url


def demo(folder: Path, state: State, port: int, forker: Forker | None = None) -> None:
    """The caller holds the state's `up` lock."""
    config = folder / "mayday.toml"
    with contextlib.ExitStack() as stack:
        with listen("127.0.0.1", port):  # hold the port meanwhile, so that the patient cannot choose it
            url = stack.enter_context(_patient(folder))
        load(config)
        print(f"Patient:     {url}", flush=True)
        for_page = {"MAYDAY_DEMO_FOLDER": str(folder), "MAYDAY_DEMO_URL": url}
        up(config, state, port, web_environment=for_page, forker=forker)
