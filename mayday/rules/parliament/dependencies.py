"""Works out which dependencies block a failing service, and which services depend on it."""

from collections.abc import Mapping
from dataclasses import dataclass

from mayday.rules.parliament.motion import Blocker

IN_MAYDAYS_HANDS = ("investigating", "verifying")


@dataclass(frozen=True)
class Node:
    """A service of any host, as the store has it."""

    depends_on: tuple[str, ...] = ()
    failing: bool = False
    watched: bool = True  # its patrols are on time
    left_alone: bool = False  # it is paused, or a person dismissed its failure
    patrolled_at: float = 0
    status: str | None = None  # the status of its open incident
    opened_at: float = 0
    alert_only: bool = False  # no check failed when that incident opened


def needs(nodes: Mapping[str, Node], name: str) -> set[str]:
    """Returns every service that this one depends on, directly or not."""
    found: set[str] = set()
    unvisited = [name]
    while unvisited:
        new = {other for other in nodes[unvisited.pop()].depends_on if other in nodes} - found
        found |= new
        unvisited += new
    return found


def dependents(nodes: Mapping[str, Node]) -> dict[str, int]:
    """Counts, for each service, the services with an open incident that depend on it."""
    behind = [needs(nodes, name) - {name} for name, node in nodes.items() if node.status]
    return {name: sum(name in needed for needed in behind) for name in nodes}


def blockers(nodes: Mapping[str, Node], name: str, asked_at: float) -> tuple[Blocker, ...]:
    """Returns the dependencies that this service must wait for.

    A cycle across hosts, which no single mayday.toml shows, blocks nobody.
    """
    others = [other for other in nodes[name].depends_on if other in nodes and name not in needs(nodes, other)]
    found = (_blocker(other, nodes[other], nodes[name].opened_at, asked_at) for other in others)
    return tuple(blocker for blocker in found if blocker)


def _blocker(name: str, node: Node, opened_at: float, asked_at: float) -> Blocker | None:
    since = max(opened_at, node.opened_at)
    attended = node.watched and not node.left_alone
    if attended and node.status in IN_MAYDAYS_HANDS and (node.failing or not node.alert_only):
        return Blocker(service=name, state="healing", since=since)
    if node.failing and (node.status or not attended):
        return Blocker(service=name, state="stuck", since=since)
    # A broken dependency may simply not have been patrolled yet when the service that it broke fails.
    if node.watched and (node.failing or node.patrolled_at < opened_at):
        return Blocker(service=name, state="unseen", since=asked_at)
    return None
