"""The remedies that go through systemd: restarting the service's unit, and undoing a change to it."""

import contextlib
import difflib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from mayday.disk import sync
from mayday.rules.diagnosis.units import Unit
from mayday.rules.value import Value
from mayday.tools.probes.systemd import systemctl, units
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site

DAEMON_RELOAD_SECONDS = 30


def _own_unit(site: Site, name: str) -> Unit:
    try:
        if name not in units.names(site):
            raise Stale(f"{name} is no longer a unit of this service")
        return systemctl.show(name)
    except OSError as error:
        raise Stale(str(error)) from None


class RestartUnit(Remedy):
    name = "restart-unit"
    reload = "never"

    state: str
    run: str

    @classmethod
    def of(cls, unit: Unit) -> Self:
        return cls(subject=unit.name, state=unit.state, run=unit.run)

    @property
    def title(self) -> str:
        return f"restart {self.subject} through systemd"

    @property
    def lasting_cure(self) -> str:
        return (
            f"Find out in its journal why {self.subject} stops, and see that it is enabled and has Restart=on-failure."
        )

    @property
    def paths(self) -> Sequence[str]:
        return [self.subject]

    def shown(self, site: Site) -> list[str]:
        return [f"systemctl reset-failed {self.subject}", f"systemctl restart {self.subject}"]

    def check(self, site: Site) -> None:
        unit = _own_unit(site, self.subject)
        if (unit.state, unit.run, unit.load) != (self.state, self.run, "loaded"):
            raise Stale(f"somebody has started, stopped, reset or masked {self.subject} since")

    def act(self, site: Site) -> None:
        systemctl.restart(self.subject, site.service.reload_timeout)


class UnitFile(Value):
    """A unit's file or drop-in. None stands for no file."""

    path: str
    healthy: units.Version | None
    now: units.Version | None

    @property
    def is_administrators(self) -> bool:
        """A package's own unit goes with that package's version, and is not put back alone."""
        is_new_link = self.healthy is None and os.path.islink(self.path)  # removing it would remove what it points at
        return not is_new_link and not os.path.realpath(self.path).startswith(
            ("/usr/", "/lib/", "/run/systemd/generator", "/dev/")
        )

    def diff(self, site: Site) -> list[str]:
        """From the file as it is to the healthy one."""
        now, healthy = (units.content(site, each).decode(errors="replace") for each in (self.now, self.healthy))
        names = (self.path if self.now else "/dev/null", self.path if self.healthy else "/dev/null")
        return list(difflib.unified_diff(now.splitlines(), healthy.splitlines(), *names, n=1, lineterm=""))

    def summary(self, site: Site) -> str:
        try:
            lines = site.vault.redact("\n".join(self.diff(site)[2:]), "config").split("\n")
        except OSError:  # a Mayday that only reads has kept no copy
            return f"{self.path} differs"
        added, lost = ([f"`{line[1:]}`" for line in lines if line.startswith(sign) and "=" in line] for sign in "-+")
        if not self.now:
            return f"{self.path} is gone"
        if not added and not lost:
            return f"{self.path} differs"
        return f"{self.path} {'now has ' + ', '.join(added[:3]) if added else 'has lost ' + ', '.join(lost[:3])}"

    def swap(self, site: Site, expected: units.Version | None, new: units.Version | None) -> bool:
        """Writes the file only if it holds what is expected. Returns whether it did."""
        path = Path(os.path.realpath(self.path))
        if units.version(site, self.path) != expected:
            return False
        if new is None:
            path.unlink()
            return True
        path.parent.mkdir(exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".mayday-")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(units.content(site, new))
                os.fchmod(descriptor, new.mode)
                os.fchown(descriptor, *new.owner)
            sync(Path(draft))
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
        return True


class PutBackUnit(Remedy):
    name = "put-back-unit"
    reversible = True
    reload = "never"

    files: tuple[UnitFile, ...]

    @property
    def title(self) -> str:
        return (
            f"undo the change to {', '.join(Path(each.path).name for each in self.files)}, and restart {self.subject}"
        )

    @property
    def lasting_cure(self) -> str:
        return f"Correct whatever writes {self.files[0].path}, such as a deploy script."

    @property
    def paths(self) -> Sequence[str]:
        return [self.subject, *(each.path for each in self.files)]

    def shown(self, site: Site) -> list[str]:
        diff = site.vault.redact("\n".join(line for each in self.files for line in each.diff(site)), "config")
        return [*diff.split("\n"), f"Then Mayday runs systemctl daemon-reload, and restarts {self.subject}."]

    def check(self, site: Site) -> None:
        unit = _own_unit(site, self.subject)
        if unit.load == "masked" or (unit.state == "inactive" and unit.load == "loaded"):
            raise Stale(f"somebody has stopped {self.subject} on purpose")
        changed = units.changed_files(site, unit)
        for each in self.files:
            if changed.get(each.path) != (each.healthy, each.now) or not each.is_administrators:
                raise Stale(f"{each.path} has changed again")

    def act(self, site: Site) -> None:
        for each in self.files:
            if not each.swap(site, each.now, each.healthy):
                raise OSError(f"{each.path} has changed again")
        self._take_effect(site)

    def undo(self, site: Site) -> None:
        for each in self.files:
            each.swap(site, each.healthy, each.now)
        # If a person has edited every file since, the unit is theirs to restart.
        if any(units.version(site, each.path) == each.now for each in self.files):
            with contextlib.suppress(OSError):  # with the change back, the restart is expected to fail
                self._take_effect(site)

    def _take_effect(self, site: Site) -> None:
        systemctl.run("daemon-reload", timeout=DAEMON_RELOAD_SECONDS)
        systemctl.restart(self.subject, site.service.reload_timeout)
