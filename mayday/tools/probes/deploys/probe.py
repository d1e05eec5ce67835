"""The finder and the learner for deploys, migrations and packages."""

from collections.abc import Iterator
from dataclasses import replace

from mayday.rules.deploys.findings import deploy_finding
from mayday.rules.deploys.packages import package_finding
from mayday.rules.diagnosis.clues import names_file
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.text.encoding import decode
from mayday.tools.probes import processes
from mayday.tools.probes.deploys import migrations, moves, packages, running
from mayday.tools.resources.releases.comparing import read
from mayday.tools.site import Site


def learn(site: Site) -> None:
    own = processes.own_processes(site, processes.SHARED_SECONDS)
    if not own and processes.own_ports(site) & processes.healthy_listeners(site).keys():
        own = processes.own_processes(site)  # the shared table of sockets is from before a restart
    running.learn(site, own)
    packages.learn(site, own)


def _failing_source(site: Site, symptoms: Symptoms) -> str:
    for place in symptoms.clues.places[:1]:
        if path := next((path for path in site.tracker.latest if names_file(place.path, path)), None):
            return decode(read(str(site.root / path)))
    return ""


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    moved = moves.find(site, symptoms.clues)
    if pending := migrations.pending(site, symptoms, moved):
        yield pending
    for each in moved:
        yield deploy_finding(replace(each, migrations=migrations.told(site, each, pending)), symptoms)
    if upgraded := package_finding(list(packages.upgrades(site)), symptoms, _failing_source(site, symptoms)):
        # A release that holds its own packages takes them back with it.
        is_released = any(each.deploy.kind == "release" and not each.deploy.complete for each in moved)
        yield upgraded.model_copy(update={"certainty": min(upgraded.certainty, 0.6)}) if is_released else upgraded
