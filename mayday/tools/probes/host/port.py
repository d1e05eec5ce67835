"""Who holds the service's port, and whether that is its own orphan or a stranger."""

import re
from collections.abc import Iterator, Sequence

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.host import kinship
from mayday.rules.host.kinship import Member
from mayday.rules.host.wording import counted
from mayday.tools import commands
from mayday.tools.probes import processes, sockets
from mayday.tools.probes.host import family, layout
from mayday.tools.resources.host import paths, plans
from mayday.tools.resources.host.ending import EndOrphans
from mayday.tools.site import Site


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    known = family.healthy(site)
    healthy = [each for each in known.members if each.pid in known.serving]
    alive = {each.identity for each in healthy if commands.birth(each.pid) == each.born}
    complaints = [line for line in symptoms.clues.said.split("\n") if re.search(kinship.IN_USE, line, re.IGNORECASE)]
    if not complaints and len(alive) == len(healthy):
        return
    ports = sorted(processes.own_ports(site) & sockets.backlogs().keys())
    # An error that names another port is not about these.
    said = {
        int(port)
        for line in complaints
        for port in re.findall(r"(?i)(?:[\d\]a-z]{0,3}\.\d+:|::|port |', )(\d{2,5})\b", line)
    }
    for port in ports:
        is_blamed = bool(complaints) and (port in said or not said)
        if finding := _held(site, symptoms, port, healthy, alive, is_blamed):
            yield finding


def _held(
    site: Site, symptoms: Symptoms, port: int, healthy: Sequence[Member], alive: set[tuple[int, str]], is_blamed: bool
) -> Finding | None:
    holders, is_unanswered = family.holders(port), symptoms.health.is_unanswered
    if not holders:
        summary = f"Port {port} is already in use, and Mayday has no right to see which process holds it."
        return _taken(port, summary, 0.8, {}) if is_blamed else None
    if (leader := kinship.dead_leader(holders, healthy, alive)) and (is_blamed or is_unanswered):
        return _orphans(site, port, holders, f"Their main process, {leader}, is dead.")
    if all(kinship.is_own(each, healthy) for each in holders):
        # While a check still passes, ending them could turn a partial failure into a whole one.
        is_useless = is_unanswered or not any(each.passed and not each.advisory for each in symptoms.health.checks)
        if not (is_blamed and is_useless and _are_detached(holders)):
            return None
        found = _orphans(site, port, holders, "They fail the checks, and a restart does not stop them.")
        # If they answer, somebody may only have started a second copy, while the cause lies elsewhere.
        return found if is_unanswered else found.model_copy(update={"certainty": 0.75, "rules_out_edits": False})
    first = holders[0]
    is_near = layout.is_within(first.folder, str(site.root))
    is_stranger = bool(healthy) and not alive and not is_near and all(first.program != each.program for each in healthy)
    if is_stranger or (is_blamed and (healthy or not is_near)):
        where = f", in {first.folder}" if first.folder else ""
        who = f"process {first.pid} ({first.name}, of {paths.user_name(first.user.id)}{where})"
        summary = f"Port {port} is already in use. It is held by {who}, which is not known as the service's own."
        return _taken(port, summary, 0.9 if is_blamed else 0.75, _details(port, holders))
    return None


def _are_detached(holders: Sequence[Member]) -> bool:
    """No live process of the same program stands above them, which would only start them again."""
    pids = {each.pid for each in holders}
    parents = (family.member(each.parent) for each in holders if each.parent not in pids)
    return not any(parent and any(map(parent.is_like, holders)) for parent in parents)


def _details(port: int, holders: Sequence[Member]) -> dict[str, object]:
    rows = [{"pid": each.pid, "name": each.name, "user": paths.user_name(each.user.id)} for each in holders[:20]]
    return {"port": port, "holders": rows}


def _taken(port: int, summary: str, certainty: float, details: dict[str, object]) -> Finding:
    return Finding(
        layer="host",
        kind="port_taken",
        certainty=certainty,
        summary=summary,
        subject=f"port {port}",
        next=(f"Stop that process or move one of the two to another port. `ss -ltnp 'sport = :{port}'` shows it.",),
        rules_out_edits=True,
        reload_may_help=False,
        cure_words=("orphan", "stray", "the port"),
        details=details,
    )


def _orphans(site: Site, port: int, holders: Sequence[Member], reason: str) -> Finding:
    pids = [str(each.pid) for each in holders]
    remedy = EndOrphans(subject=f"port {port}", port=port, orphans=tuple(holders))
    return Finding(
        layer="process",
        kind="orphans",
        certainty=0.94,
        summary=(
            f"Port {port} is still in use, held by {counted(len(holders), 'orphan')} of the service "
            f"({holders[0].name}: {', '.join(pids[:8])}), so no new process can listen on it. {reason}"
        ),
        subject=f"port {port}",
        next=(f"End them with `kill {' '.join(pids)}`, and then start the service.",),
        rules_out_edits=True,
        reload_may_help=False,
        cure_words=("orphan", "stray", "leftover"),
        fix=plans.offer(site, remedy),
        details=_details(port, holders),
    )
