"""The Parliament's conflict graph: services on a ring, and an arrow from each one that waited to its rival."""

import math
import textwrap
from collections import Counter
from dataclasses import dataclass

from mayday.store.parliament.rulings import LedgerRow

RING = 120
NODE = 15  # the room that an arrow leaves around a service
LABEL_CHARS = 12  # in a line; a longer name is wrapped, because two names that were cut could look alike
BENDS = {"slot": 0.12, "restarts": 0.22, "dependency": 0.32}  # so that arrows between one pair lie apart


@dataclass(frozen=True)
class Edge:
    service: str
    rival: str
    over: str
    rulings: int
    path: str


@dataclass(frozen=True)
class Graph:
    nodes: dict[str, complex]
    edges: list[Edge]  # the most frequent first

    @property
    def labels(self) -> dict[str, list[str]]:
        return {name: textwrap.wrap(name, LABEL_CHARS) for name in self.nodes}


def _arc(start: complex, end: complex, bend: float) -> str:
    via = (start + end) / 2 + (end - start) * 1j * bend
    start, end = (point + (via - point) / abs(via - point) * NODE for point in (start, end))
    return "M{} Q{} {}".format(*(f"{point.real:.1f},{point.imag:.1f}" for point in (start, via, end)))


def graph(entries: list[LedgerRow]) -> Graph:
    counts = Counter(
        (decision.service, rival, decision.conflict.over)
        for entry in entries
        for decision in entry.outcome.decisions
        if decision.conflict
        for rival in decision.conflict.rivals
        if rival != decision.service
    )
    names = sorted({name for service, rival, _ in counts for name in (service, rival)})
    turns = {name: math.tau * place / len(names) for place, name in enumerate(names)}
    nodes = {name: RING * complex(math.sin(turn), -math.cos(turn)) for name, turn in turns.items()}
    edges = [
        Edge(service, rival, over, times, _arc(nodes[service], nodes[rival], BENDS[over]))
        for (service, rival, over), times in counts.most_common()
    ]
    return Graph(nodes, edges)
