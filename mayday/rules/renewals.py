"""How often the probes renew what they know of a healthy service. With many services, each is renewed less often."""

import zlib

USUAL_SECONDS, LONGEST_SECONDS = 60, 600
SHARE_OF_A_CORE = 0.02  # for the renewals of all services together


class Renewals:
    def __init__(self) -> None:
        self._costs: dict[str, float] = {}  # by service, the processor seconds that its last renewal took
        self._has_had_turn: set[str] = set()
        self.seconds: float = USUAL_SECONDS

    def note(self, service: str, cost: float) -> None:
        if service in self._costs:
            self._has_had_turn.add(service)
        self._costs[service] = cost
        costs = sorted(self._costs.values())
        # The median stands for all, because a first renewal also pays for what the later ones find in caches.
        affordable = (len(costs) - 1) * costs[(len(costs) - 1) // 2] / SHARE_OF_A_CORE
        self.seconds = min(max(USUAL_SECONDS, affordable), LONGEST_SECONDS)

    def is_due(self, service: str, age: float) -> bool:
        if self.seconds == USUAL_SECONDS or service in self._has_had_turn:
            return age >= self.seconds
        # Services that began together would be renewed together, so each takes its first turn at a time of its own.
        return age >= self.seconds * zlib.crc32(service.encode()) / 2**32
