"""The base of every host remedy.

A remedy is an exact plan: these files, these processes, these sessions. The plan stays in the tool server, and a fix
names it by its digest, so a plan may be long, and nothing outside the tool server can invent one.

To add a remedy:

1. Subclass `Remedy`. Its fields say exactly what it touches, and hold all that `undo` needs. Leave out what moves
   from one look to the next, such as an age, or each look would propose a new fix. Keep secrets out of it.
2. Add the class to `REMEDIES` in kinds.py.
3. In a finder, give the finding `fix=plans.offer(site, remedy)`. The `host` investigator stakes it, and it passes the
   preview, `policy.host`, the journal and the trial like any other fix.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Literal

from mayday.rules.value import Value
from mayday.tools.site import Site

# `if needed` runs the service's reload at once if its process is gone, and else only if the remedy alone does not heal.
Reload = Literal["never", "if needed", "always"]


class Remedy(Value):
    name: ClassVar[str]  # journals store it
    reversible: ClassVar[bool] = False  # an irreversible remedy has no trial, because running it is committing it
    reload: ClassVar[Reload] = "if needed"

    subject: str  # what it is for, such as a disk. The same name and subject count as the same remedy, needed again.
    controllable: bool = True  # False if the service would stay healthy after `undo`, so that a control shows nothing

    @property
    @abstractmethod
    def title(self) -> str:
        """A few words that start with a verb, such as "end 2 orphans on port 80"."""

    @property
    @abstractmethod
    def lasting_cure(self) -> str:
        """A whole sentence that says what would end the need for this remedy."""

    @property
    def caution(self) -> str:
        """Why a person is asked first even under `auto`, as a clause."""
        return ""

    @property
    def paths(self) -> Sequence[str]:
        """The absolute paths, or other names, that `policy.protect` is matched against."""
        return ()

    @abstractmethod
    def shown(self, site: Site) -> list[str]:
        """The lines that an approval shows: exactly what it touches. They are redacted afterwards."""

    @abstractmethod
    def check(self, site: Site) -> None:
        """Raises Stale unless the precondition holds. It runs for each preview, and again just before `act`."""

    @abstractmethod
    def act(self, site: Site) -> None:
        """Raises OSError if it fails. It may be killed halfway, so each of its steps must be harmless alone."""

    def undo(self, site: Site) -> None:
        """Takes back as much as `act` did, keeps what somebody changed since, and may run twice. Raises OSError."""
