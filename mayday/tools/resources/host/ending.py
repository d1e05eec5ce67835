"""Ends the service's own orphans, which keep its port from a new process."""

import contextlib
import os
import signal
import time

from mayday.rules.host.kinship import Member
from mayday.rules.host.wording import counted
from mayday.tools import commands
from mayday.tools.probes.host import family
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host import paths
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site

PATIENCE = {signal.SIGTERM: 2, signal.SIGKILL: 5}


class EndOrphans(Remedy):
    name = "end-orphans"
    reload = "always"

    port: int
    orphans: tuple[Member, ...]

    @property
    def title(self) -> str:
        return f"end {counted(len(self.orphans), 'orphan')} of the service on port {self.port}"

    @property
    def lasting_cure(self) -> str:
        return "A supervisor that stops the whole process group, as systemd does by default, would end that."

    def shown(self, site: Site) -> list[str]:
        lines = [
            f"process {each.pid}: {each.name}, of {paths.user_name(each.user.id)}, in {each.folder}"
            for each in self.orphans
        ]
        return [*lines, f"Each gets SIGTERM, and SIGKILL {PATIENCE[signal.SIGTERM]} s later."]

    def check(self, site: Site) -> None:
        holders = {each.identity for each in family.holders(self.port)}
        if not holders or not holders <= {each.identity for each in self.orphans}:
            raise Stale(f"port {self.port} is no longer held by just those processes")

    def _alive(self) -> list[Member]:
        return [each for each in self.orphans if commands.birth(each.pid) == each.born]

    def act(self, site: Site) -> None:
        for number, seconds in PATIENCE.items():
            for orphan in self._alive():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(orphan.pid, number)
            deadline = time.monotonic() + seconds
            while self._alive() and time.monotonic() < deadline:
                time.sleep(0.02)
        if left := self._alive():
            raise OSError(f"process {left[0].pid} outlived SIGKILL")
