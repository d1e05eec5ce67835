"""Tells a service's triggers, after each patrol, which processes, files and logs are the service's now."""

from collections.abc import Iterator

from mayday.rules.health import Health
from mayday.rules.host.kinship import Member
from mayday.tools import commands
from mayday.tools.monitor.triggers.service import Triggers
from mayday.tools.probes import processes
from mayday.tools.probes.host import family
from mayday.tools.site import Site


def follow(site: Site, triggers: Triggers, health: Health, is_regular: bool) -> None:
    """It runs at every patrol, so it does nothing for what has not changed."""
    service, followed = site.service, triggers.followed
    if followed.get("change") != (key := (service, health.state)):
        followed["change"] = key
        triggers.changes.follow(_paths(site) if "change" in service.triggers else (), lambda path: _is_its(site, path))
    elif is_regular:
        triggers.changes.mend()

    # While the service fails, its errors are no news.
    logs = site.monitor.logs.inodes if "error" in service.triggers and health.healthy else {}
    if followed.get("error") != logs or (is_regular and triggers.errors.has_lost_a_log):
        followed["error"] = logs
        triggers.errors.follow(str(service.root / name) for name in logs)
    if not health.healthy:
        triggers.errors.forget()
        return

    triggers.exits.death = None
    if "exit" not in service.triggers:
        triggers.exits.follow(())
        followed.pop("exit", None)
    elif triggers.exits.is_outdated:
        triggers.exits.follow(_serving(site, found := family.current(site, processes.SHARED_SECONDS)))
        if found.serving:  # it has been restarted, so the next regular patrol must renew the baselines
            followed["exit"] = site.baselines.learned = (None, 0)
    elif followed.get("exit") != site.baselines.learned:
        followed["exit"] = site.baselines.learned
        found = family.healthy(site)
        # The baseline keeps a main process that has ended if its children serve on, as after nginx's upgrade in place.
        if any(commands.birth(member.pid) != member.born for member in _serving(site, found)):
            found = family.current(site, processes.SHARED_SECONDS)
        triggers.exits.follow(_serving(site, found))


def _serving(site: Site, found: family.Family) -> list[Member]:
    """Jobs that pass through the service's folder are left out, if its ports tell which processes matter."""
    by_port = found.serving and not processes.own_socket_files(site)
    return [member for member in found.members if member.pid in found.serving or not by_port]


def _paths(site: Site) -> Iterator[str]:
    for driver in site.resources.drivers:
        yield from driver.paths_on_disk()


def _is_its(site: Site, path: str) -> bool:
    name = site.scope.name(path)
    return bool(site.scope.area_by_name(name)) and site.scope.is_watchable(name)
