"""Mayday with its default timings, and its peers. All have the same checks, interval and timeout."""

import subprocess
import threading
import time
from collections.abc import Sequence
from typing import Protocol

from bench.driver import Incident, Mayday
from bench.race.subject import Subject
from bench.settings import CHECK_TIMEOUT, INTERVAL, RIGHTS, toml_table
from bench.webhook import Webhook


class Racer(Protocol):
    def start(self) -> None:
        """The next requests that the subject gets after this are one of its regular looks."""

    def close(self) -> None: ...


class DefaultMayday:
    def __init__(self, subject: Subject, command: Sequence[str]) -> None:
        self._subject, self.webhook = subject, Webhook()
        self._mayday = Mayday(subject.folder, command=command)

    def start(self) -> None:
        checks = [
            {"name": name, "url": f"http://127.0.0.1:{page.port}{page.path}", "contains": page.text}
            | {"headers": dict(page.headers)}
            for name, page in self._subject.pages.items()
        ]
        service = self._subject.description() | {"check": checks, "policy": RIGHTS}
        toml = toml_table("service", service) + toml_table("notify", {"url": self.webhook.url})
        self._mayday.watch(toml, [str(service["name"])])

    def incidents(self) -> list[Incident]:
        return [self._mayday.whole(each) for each in self._mayday.incidents()]

    def is_done(self, with_soak: bool) -> bool:
        return self._mayday.is_done(with_soak)

    def close(self) -> None:
        self._mayday.close()
        self.webhook.close()


class Monit:
    """Real Monit. It watches the pid file and the pages, and restarts the service at the first failure."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        home, restart = self._subject.folder, f'restart program = "{" ".join(self._subject.restart_command)}"'
        lines = [f"set daemon {INTERVAL}", *(f"set {kind}file {home}/monit.{kind}" for kind in ("pid", "id", "state"))]
        lines += [f"check process server pidfile {self._subject.pid_file}", restart]
        # The pages have an entry of their own, because Monit skips a process's port tests while the process is young.
        lines += ["check host pages address 127.0.0.1", restart]
        for page in self._subject.pages.values():
            headers = ", ".join(f"{name}: {value}" for name, value in page.headers.items())
            lines.append(
                f'if failed port {page.port} protocol http request "{page.path}"'
                + (f" http headers [{headers}]" if headers else "")
                + f' content = "{page.text}" timeout {CHECK_TIMEOUT} seconds then restart'
            )
        (control := home / "monitrc").touch(0o600)
        control.write_text("\n".join([*lines, ""]))
        subprocess.run(["monit", "-t", "-c", control], check=True, capture_output=True)
        with (home / "monit.log").open("wb") as log:
            self._process = subprocess.Popen(["monit", "-I", "-c", control], stdout=log, stderr=log)

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()


class RollbackScript:
    """Looks at the pages at each interval, and rolls back once, at the first failure."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._over = subject, threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def _watch(self) -> None:
        due = time.monotonic() + 0.2  # so that its first look comes after `start` has returned
        while not self._over.wait(max(0.0, due - time.monotonic())):
            if not all(page.works(CHECK_TIMEOUT) for page in self._subject.pages.values()):
                self._subject.roll_back()
                return
            due += INTERVAL

    def close(self) -> None:
        self._over.set()
        if self._thread.is_alive():
            self._thread.join()
