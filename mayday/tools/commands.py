"""Running a declared command."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

OUTPUT_BYTES = 256 << 10
LEAST_ROOM = 16 << 20
_running: set[int] = set()  # the commands that have not ended yet; each leads a session


@dataclass(frozen=True)
class Finished:
    status: int | None  # None if it ran out of time and was killed
    output: str
    seconds: float

    @property
    def failure(self) -> str | None:
        if self.status == 0:
            return None
        how = f"timed out after {self.seconds:.1f} s" if self.status is None else f"exit {self.status}"
        return f"{how}: {self.output.strip()}".removesuffix(": ")


def environment() -> dict[str, str]:
    """Returns a command's environment, without Mayday's token and store.

    A service may have its own OPENAI_ settings.
    """
    return {name: value for name, value in os.environ.items() if not name.startswith("MAYDAY_")}


@contextlib.contextmanager
def _scratch_name() -> Iterator[str]:
    """On a full disk the output goes to memory, or a clean-up would fail at the first line that it prints."""
    with contextlib.ExitStack() as stack:
        name = None
        with contextlib.suppress(OSError):
            if sys.platform != "linux" or shutil.disk_usage(tempfile.gettempdir()).free > LEAST_ROOM:
                name = stack.enter_context(tempfile.NamedTemporaryFile()).name
        if name is None and sys.platform == "linux":
            stack.callback(os.close, descriptor := os.memfd_create("output"))
            name = f"/proc/self/fd/{descriptor}"
        yield name or os.devnull


@contextlib.contextmanager
def _scratch() -> Iterator[IO[bytes]]:
    """Opens a file for a command's output. A daemon would hold a pipe open, and later die writing to it."""
    with contextlib.ExitStack() as stack:
        try:
            with _scratch_name() as name:
                ours = stack.enter_context(open(name, "r+b"))
                stack.callback(_discard_if_held, ours)
                theirs = stack.enter_context(open(name, "a+b"))
            fcntl.flock(theirs, fcntl.LOCK_SH)
        except OSError:  # a revert's reload must run, even if its output is lost
            theirs = stack.enter_context(open(os.devnull, "r+b"))
        yield theirs


def _discard_if_held(file: IO[bytes]) -> None:
    """A daemon that the command left behind would otherwise fill the disk through a file that nobody can see."""

    def discard(own: int) -> None:
        with contextlib.suppress(OSError), open(own, "r+b") as held:
            time.sleep(0.2)  # most holders are children that end a moment after the command
            if _is_held(held):
                program = [sys.executable, "-I", "-S", str(Path(__file__).with_name("discarding.py"))]
                quiet = subprocess.DEVNULL
                subprocess.run(program, stdin=held, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True)

    if _is_held(file):
        threading.Thread(target=discard, args=[os.dup(file.fileno())], daemon=True).start()


def _is_held(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def start(command: Sequence[str], folder: Path, output: IO[bytes]) -> subprocess.Popen[bytes]:
    """Starts the command in its own session, so that a daemon which it starts outlives Mayday."""
    return subprocess.Popen(
        command,
        cwd=folder,
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )


def run(command: Sequence[str], folder: Path, timeout: float, started: Callable[[int], None] | None = None) -> Finished:
    began = time.monotonic()
    with _scratch() as output:
        try:
            process = start(command, folder, output)
        except OSError as error:
            return Finished(127, f"cannot run {command[0]}: {error.strerror}", 0)
        _running.add(process.pid)
        timer = threading.Timer(timeout, kill_group, [process.pid])
        timer.daemon = True
        timer.start()
        if started:
            started(process.pid)
        status = process.wait()
        _running.discard(process.pid)
        timer.cancel()
        seconds = time.monotonic() - began
        size = os.fstat(output.fileno()).st_size
        data = os.pread(output.fileno(), OUTPUT_BYTES, max(0, size - OUTPUT_BYTES))
    text = (data.partition(b"\n")[2] if size > OUTPUT_BYTES else data).decode(errors="replace")
    return Finished(None if status == -signal.SIGKILL and seconds >= timeout else status, text, seconds)


def is_ours(pid: int) -> bool:
    """Whether a process belongs to a command that Mayday is running now."""
    return os.getsid(pid) in _running


def birth(pid: int) -> str | None:
    """Returns a mark that tells this process from a later one with the same id.

    Returns None if the process is gone, or if there is no /proc.
    """
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields[19]


def birth_time(born: str) -> float:
    """The time at which a process with this mark began. psutil's `create_time` can be up to a second early."""
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + int(born) / os.sysconf("SC_CLK_TCK")


def outwait(pid: int, born: str, timeout: float) -> None:
    """Waits for a command that a killed tool server left running, so that it cannot race the revert."""
    deadline = time.monotonic() + timeout
    while birth(pid) == born:
        if time.monotonic() > deadline:
            kill_group(pid)
            return
        time.sleep(0.05)
