"""The state folder: where everything lies, and the locks that keep it to one user at a time."""

import fcntl
import hashlib
import json
import os
import secrets
import socket
import stat
import time
from pathlib import Path
from typing import IO

from mayday.disk import write_durably
from mayday.errors import UsageError

FORMAT = 2  # of a new folder; an older one keeps its number, because each store and record in it has its own
LONGEST_SOCKET_PATH = 100
PART_VARIABLE = "MAYDAY_PART"  # marks the processes of Mayday, so that no probe takes one for a service's
PART_PREFIX = "mayday "  # begins the name of a forked part, whose variables others cannot see


class State:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    def prepare(self) -> "State":
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = self._once("format", str(FORMAT))
        except OSError as error:
            raise UsageError(f"cannot use {self.folder} as the state folder: {error.strerror}") from None
        if not found.isdigit() or int(found) > FORMAT:
            raise UsageError(f"{self.folder} has format {found}, from a newer Mayday; this one reads up to {FORMAT}")
        return self

    def private(self, *names: str) -> Path:
        """A folder that no other user can enter, even if the state folder was made by somebody else."""
        path = self.folder
        for name in names:
            path /= name
            path.mkdir(mode=0o700, exist_ok=True)
        return path

    def _once(self, name: str, value: str) -> str:
        """The first process to ask sets it."""
        path = self.folder / name
        if not path.exists():
            write_durably(path, value.encode(), replace=False)
        return path.read_text().strip()

    @property
    def token(self) -> str:
        return os.environ.get("MAYDAY_TOKEN") or self._once("token", secrets.token_urlsafe(24))

    @property
    def has_token(self) -> bool:
        return bool(os.environ.get("MAYDAY_TOKEN")) or (self.folder / "token").exists()

    @property
    def task_queue(self) -> str:
        """Tied to this folder, because only a worker that has the journal can revert a trial."""
        return self._once("queue", f"mayday-{socket.gethostname()[:30]}-{secrets.token_hex(3)}")

    @property
    def database_url(self) -> str:
        return os.environ.get("MAYDAY_DATABASE_URL") or f"sqlite:///{self.private('store') / 'mayday.db'}"

    @property
    def temporal_ports(self) -> dict[str, int] | None:
        """Those of the embedded server, if it has ever run here."""
        path = self.folder / "temporal" / "ports.json"
        return dict(json.loads(path.read_bytes())) if path.exists() else None

    @property
    def temporal_ui(self) -> str | None:
        ports = None if os.environ.get("TEMPORAL_ADDRESS") else self.temporal_ports
        embedded = f"http://127.0.0.1:{ports['ui']}" if ports else None
        return os.environ.get("TEMPORAL_UI_URL", "").rstrip("/") or embedded

    @property
    def socket(self) -> Path:
        path = self.private("run") / "tools.sock"
        if len(os.fsencode(path)) <= LONGEST_SOCKET_PATH:
            return path
        folder = Path("/tmp", f"mayday-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        info = folder.lstat()
        if not stat.S_ISDIR(info.st_mode) or info.st_uid != os.getuid() or info.st_mode & 0o077:
            raise UsageError(f"{folder} is not private; remove it, or use a shorter --state path")
        return folder / f"{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]}.sock"

    def lock(self, name: str, patience: float = 0) -> IO[bytes] | None:
        """Held until the file is closed or its process ends. None if somebody else holds it."""
        file = (self.private("run") / f"{name}.lock").open("ab")
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    file.close()
                    return None
                time.sleep(0.02)
            else:
                return file
