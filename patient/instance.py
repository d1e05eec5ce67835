"""One installed copy of the patient: where its parts lie, and how to reach them."""

import fcntl
import json
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, NamedTuple

# Each check's name, address, and the text that it looks for. The first page needs no login.
CHECKS = {
    "home": ("/", "Revenue by month"),
    "login": ("/login", "Password"),
    "dashboard": ("/dashboard", "Top customers"),
    "customers": ("/customers", "Segment"),
    "orders": ("/orders", "With tax"),
    "reports": ("/reports", "Monthly revenue"),
    "users": ("/users", "Role"),
    "health": ("/health", "All systems operational"),
}
FIRST_DATABASE, MOVED_DATABASE = "data/crm.db", "data/crm-main.db"


class PatientError(Exception):
    """Its message is for the user."""


class Page(NamedTuple):
    status: int  # 0 if there was no answer
    text: str = ""
    cookie: str = ""


class Patient:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.root = self.folder / "crm"
        self.config = self.folder / "mayday.toml"
        self.upstream = self.folder / "upstream"
        self.private = self.folder / "private"
        self._keeper: subprocess.Popen[bytes] | None = None

    @property
    def facts(self) -> dict[str, Any]:
        """The ports and secrets that it was installed with."""
        try:
            return dict(json.loads((self.private / "copy.json").read_text()))
        except (FileNotFoundError, NotADirectoryError):
            raise PatientError(f"no patient is installed in {self.folder}") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.facts['port']}"

    def start(self) -> None:
        """Installs it if need be, and runs the CRM and its upstream until `stop`, or until this process ends."""
        command = [sys.executable, "-P", "-m", "patient", "run", str(self.folder)]
        keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._keeper = keeper
        if not (keeper.stdout and keeper.stdout.readline()):
            self.stop()
            raise PatientError(f"the patient in {self.folder} did not start")

    def stop(self) -> None:
        if self._keeper:
            self._keeper.communicate()
            self._keeper = None

    def ctl(self, verb: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.root / "ctl"), verb]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)

    @contextmanager
    def lock(self, name: str, patience: float) -> Iterator[None]:
        if not self.private.is_dir():
            raise PatientError(f"no patient is installed in {self.folder}")
        deadline = time.monotonic() + patience
        with (self.private / f"{name}.lock").open("w") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise PatientError(f"another process is using the patient in {self.folder}") from None
                    time.sleep(0.02)
            yield

    def read(self, path: str | Path) -> str:
        """Empty if the file is gone. A path is relative to the CRM's root."""
        try:
            return (self.root / path).read_text(errors="replace")
        except FileNotFoundError:
            return ""

    def write(self, path: str | Path, text: str, mode: int | None = None) -> None:
        """At one stroke, so that nobody sees half of it. The file keeps its mode."""
        target, draft = self.root / path, self.private / f"draft-{os.getpid()}"
        draft.write_text(text)
        draft.chmod(mode or (target.stat().st_mode if target.exists() else 0o644))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(target)

    @property
    def database(self) -> Path:
        """The file that has every order, wherever the CRM's config points."""
        return self.root / (MOVED_DATABASE if (self.root / MOVED_DATABASE).exists() else FIRST_DATABASE)

    def sql(self, statement: str, *values: object) -> list[Any]:
        with closing(sqlite3.connect(self.database, timeout=20)) as database, database:
            return database.execute(statement, values).fetchall()

    @property
    def settings(self) -> dict[str, str]:
        return dict(self.sql("select name, value from settings"))

    @property
    def account(self) -> dict[str, str]:
        """The CRM's standing with its billing provider."""
        return dict(json.loads(self.read(self.upstream / "account.json")))

    def set_account(self, account: dict[str, str]) -> None:
        self.write(self.upstream / "account.json", json.dumps(account))

    def fetch(self, path: str, headers: dict[str, str], form: str | None = None, timeout: float = 10) -> Page:
        try:
            with closing(HTTPConnection("127.0.0.1", self.facts["port"], timeout=timeout)) as connection:
                connection.request("GET" if form is None else "POST", path, form, headers)
                response = connection.getresponse()
                cookie = response.getheader("Set-Cookie", "").partition(";")[0]
                return Page(response.status, response.read().decode(errors="replace"), cookie)
        except (OSError, HTTPException):
            return Page(0)

    @property
    def _monitor(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.facts['MONITOR_TOKEN']}"}

    def use(self, path: str, times: int = 20) -> bool:
        """Whether the page bears being asked for again and again."""
        return all(self.fetch(path, self._monitor).status == 200 for _ in range(times))

    def passes(self, check: str, timeout: float = 10) -> bool:
        path, text = CHECKS[check]
        page = self.fetch(path, self._monitor, None, timeout)
        return page.status == 200 and text in page.text

    def failing_checks(self, timeout: float = 10) -> list[str]:
        """Runs the checks of its mayday.toml, with no responder."""
        with ThreadPoolExecutor(len(CHECKS)) as threads:
            passed = threads.map(lambda check: self.passes(check, timeout), CHECKS)
        return [name for name, ok in zip(CHECKS, passed, strict=True) if not ok]
