"""Runs a framework's own command for its pending migrations, as the service would run it."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import psutil

from mayday.rules.value import clip
from mayday.tools.probes.deploys import running
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host import paths
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.resources.releases.comparing import read
from mayday.tools.site import Site

PATIENCE = 1800  # a migration that is stopped halfway is worse than a slow one
SHOWN_LINES, SHOWN_OUTPUT = 40, 1200


def digest_of(path: str) -> str:
    return sha256(read(path)).hexdigest()


class RunMigrations(Remedy):
    """The plan holds no environment, because that has secrets. It is read from a running process at the last moment."""

    name = "run-migrations"

    framework: str
    language: str
    command: tuple[str, ...]
    folder: str
    user: int
    migrations: tuple[tuple[str, str], ...]  # the path and the digest of each new one

    @property
    def caution(self) -> str:
        return "it changes the database, and Mayday cannot take that back"

    @property
    def title(self) -> str:
        return f"run the pending {self.framework} migrations"

    @property
    def lasting_cure(self) -> str:
        return "Make each deploy run its migrations before it restarts the service."

    @property
    def paths(self) -> Sequence[str]:
        return [path for path, _ in self.migrations]

    def shown(self, site: Site) -> list[str]:
        lines = [
            f"$ {shlex.join(self.command)}",
            f"It runs in {self.folder}, as {paths.user_name(self.user)}, with the running service's environment.",
            "It applies every migration that is pending. Back up the database before you approve.",
        ]
        for path, _ in self.migrations:
            source = read(path).decode(errors="replace").splitlines()
            lines += [f"{paths.short(site, path)}:", *(f"  {clip(line, 200)}" for line in source[:SHOWN_LINES])]
            lines += [f"  and {len(source) - SHOWN_LINES} more lines"] if source[SHOWN_LINES:] else []
        return lines

    def _worker(self, site: Site) -> psutil.Process:
        worker = running.worker_in(site, self.language)
        if worker is None or worker.uids().effective != self.user:
            raise Stale("the service no longer runs, so Mayday cannot read the environment that its migrations need")
        return worker

    def check(self, site: Site) -> None:
        for path, digest in self.migrations:
            if digest_of(path) != digest:
                raise Stale(f"{paths.short(site, path)} has changed since this remedy was planned")
        try:
            self._worker(site)
        except psutil.Error:
            raise Stale("the service's process has just ended") from None

    def act(self, site: Site) -> None:
        try:
            worker = self._worker(site)
            environment, group = worker.environ(), worker.gids().effective
        except psutil.Error:
            raise Stale("the service's process has just ended") from None
        user: dict[str, Any] = {}
        if self.user != os.geteuid():
            user = {"user": self.user, "group": group, "extra_groups": running.groups_of(worker)}
        # With a file for its output and a session of its own, it runs to its end even if Mayday is killed.
        with tempfile.TemporaryFile() as output:
            try:
                status = subprocess.run(
                    self.command,
                    cwd=self.folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=PATIENCE,
                    start_new_session=True,
                    **user,
                ).returncode
            except subprocess.TimeoutExpired:
                raise OSError(f"it was stopped after {PATIENCE // 60} minutes, so it may be half done") from None
            if status:
                output.seek(max(0, output.seek(0, os.SEEK_END) - 16 * SHOWN_OUTPUT))
                said = site.vault.redact(output.read().decode(errors="replace")).strip()[-SHOWN_OUTPUT:]
                raise OSError(f"it ended with exit {status}, and may be half done: {said}")
