"""Remembers the versions of a healthy service's packages, and finds those that have changed."""

import time
from collections.abc import Iterator

import psutil

from mayday.rules.deploys import findings
from mayday.rules.deploys.packages import Manager, Upgrade, changed
from mayday.rules.value import Value
from mayday.tools.probes.deploys import installed, running
from mayday.tools.site import Site

MOST_REMEMBERED = 200


class Earlier(Value):
    """A version that was replaced while the service stayed healthy, perhaps because it had not been restarted."""

    version: str | None
    changed_at: float
    first_healthy: float


class PackageSource(Value):
    manager: Manager
    versions: dict[str, str]
    earlier: dict[str, Earlier]
    libraries: dict[str, tuple[str, ...]]  # the files of each system package that the service has loaded


class Packages(Value):
    by_folder: dict[str, PackageSource]


def _healthy(site: Site) -> dict[str, PackageSource]:
    known = site.baselines.get("packages", Packages)
    return known.by_folder if known else {}


def learn(site: Site, own: list[psutil.Process]) -> None:
    known, found = _healthy(site), {}
    libraries = {name: tuple(sorted(files)) for name, files in installed.system_packages(own).items()}
    system: dict[str, Manager] = {str(installed.DPKG): "apt"} if libraries else {}
    for folder, manager in (installed.sources(site.service, own) | system).items():
        versions, old = installed.versions(folder, manager) or {}, known.get(folder)
        if manager == "apt":
            versions = {name: versions[name] for name in libraries if name in versions}
        earlier = dict(old.earlier) if old else {}
        for name, was, now in changed(old.versions, versions) if old else ():
            if manager != "apt" or (was and now):  # a process may load a library late
                earlier.pop(name, None)
                at = installed.changed_at(folder, manager)
                earlier[name] = Earlier(version=was, changed_at=at, first_healthy=time.time())
        found[folder] = PackageSource(
            manager=manager,
            versions=versions,
            earlier=dict(list(earlier.items())[-MOST_REMEMBERED:]),
            libraries=libraries if manager == "apt" else {},
        )
    site.baselines.put("packages", Packages(by_folder=found))


def upgrades(site: Site) -> Iterator[Upgrade]:
    outlived = running.outlived(site)
    for folder, source in _healthy(site).items():
        if (now := installed.versions(folder, source.manager)) is None:
            continue
        if source.manager == "apt":
            now = {name: now[name] for name in source.versions if name in now}
        found = {
            name: (each.version, findings.standing(each.first_healthy, each.changed_at, outlived, time.time()))
            for name, each in source.earlier.items()
        }
        found |= {name: (old, "fresh") for name, old, _ in changed(source.versions, now)}
        for name, (old, standing) in found.items():
            if standing != "settled" and old != now.get(name):
                modules = installed.modules(folder, name) if source.manager == "pip" else source.libraries.get(name, ())
                yield Upgrade(source.manager, folder, name, old, now.get(name), standing, modules)
