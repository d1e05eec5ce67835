"""Finding Temporal's server: on PATH, in the user's cache, or fetched into that cache once."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mayday.errors import UsageError

PACKAGE = "temporalio-cli >=1.7,<2"


def _cached() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mayday", "temporal").absolute()


def installed() -> Path | None:
    if found := shutil.which("temporal"):
        return Path(found).absolute()
    return _cached() if _cached().exists() else None


def temporal_binary() -> Path:
    if found := installed():
        return found
    cached = _cached()
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with (cached.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not cached.exists():
                _fetch_in_child(cached)
    except OSError as error:
        raise UsageError(f"cannot keep Temporal in {cached.parent}: {error.strerror}; set XDG_CACHE_HOME") from None
    return cached


def _fetch_in_child(cached: Path) -> None:
    """Fetches the server in a child process, so that the supervisor does not keep the installer in memory."""
    print(f"Fetching Temporal once, from conda-forge: about 50 MB, and 600 MB in {cached.parent} ", end="", flush=True)
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdout=output, stderr=output)
        while True:
            try:
                child.wait(1)
                break
            except subprocess.TimeoutExpired:
                print(".", end="", flush=True)
        print(" done" if cached.exists() else " failed", flush=True)
        if not cached.exists():
            output.seek(0)
            cause = output.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise UsageError(f"cannot fetch Temporal ({cause}); put `temporal` on PATH, or set TEMPORAL_ADDRESS")


async def _fetch() -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    cached = _cached()
    with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
        gateway = Gateway(cache_dir=Path(scratch, "index"))
        records = await solve(["conda-forge"], [PACKAGE], gateway=gateway, virtual_packages=VirtualPackage.detect())
        await install(records, Path(scratch, "env"), cache_dir=Path(scratch, "packages"), show_progress=False)
        os.replace(Path(scratch, "env", "bin", "temporal"), cached)  # one static file


if __name__ == "__main__":
    asyncio.run(_fetch())
