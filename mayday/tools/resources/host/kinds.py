"""Every remedy that Mayday knows."""

from mayday.tools.resources.host.ending import EndOrphans
from mayday.tools.resources.host.freeing import FreeSpace
from mayday.tools.resources.host.making import MakeFolder
from mayday.tools.resources.host.migrating import RunMigrations
from mayday.tools.resources.host.moving import MoveAside
from mayday.tools.resources.host.owning import RestoreRights
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.resources.host.renewing import LoadCertificate
from mayday.tools.resources.host.sessions import EndSessions
from mayday.tools.resources.host.units import PutBackUnit, RestartUnit

REMEDIES: list[type[Remedy]] = [
    FreeSpace,
    RestoreRights,
    EndOrphans,
    MoveAside,
    MakeFolder,
    LoadCertificate,
    EndSessions,
    RestartUnit,
    PutBackUnit,
    RunMigrations,
]


def parsed(name: str, plan: str) -> Remedy:
    """Raises LookupError if this version of Mayday lacks that remedy."""
    for kind in REMEDIES:
        if kind.name == name:
            return kind.model_validate_json(plan)
    raise LookupError(f"this Mayday knows no remedy named `{name}`")
