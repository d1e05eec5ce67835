"""What else goes wrong around a kill: the disk fills, or the worker gets almost no processor time."""

import contextlib
import shutil
import subprocess
import threading

import psutil

ROOMY = 1 << 30  # a ceiling only: the disk is shrunk before it is filled
SLICE = 0.02


def mount(folder, size):
    """The caller must be in a mount namespace of its own."""
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", folder], check=True)
    return folder


def _resize(disk, size):
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)


@contextlib.contextmanager
def _repeating(step):
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            step(stop)

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextlib.contextmanager
def full(disk):
    """A neighbour takes all the space, and whatever is freed afterwards."""
    _resize(disk, shutil.disk_usage(disk).used + (16 << 20))
    with (disk / "spool").open("ab", buffering=0) as spool:

        def take(stop):
            try:
                spool.write(bytes(1 << 16))
            except OSError:
                stop.wait(SLICE)

        with _repeating(take):
            yield
    (disk / "spool").unlink()
    _resize(disk, ROOMY)


def starved(find_process):
    """The process runs for an eighth of the time."""

    def hold(stop):
        with contextlib.suppress(psutil.NoSuchProcess):
            if process := find_process():
                process.suspend()
                stop.wait(7 * SLICE)
                process.resume()
        stop.wait(SLICE)

    return _repeating(hold)
