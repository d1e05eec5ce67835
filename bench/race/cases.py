"""The faults of the races: one of each kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.race.crm import Crm
from bench.race.racers import Monit, Racer, RollbackScript
from bench.race.releases import Releases
from bench.race.subject import Subject

MAYDAY, MONIT, SCRIPT = "Mayday", "Monit", "a rollback script"
PEERS: dict[str, Callable[[Subject], Racer]] = {MONIT: Monit, SCRIPT: RollbackScript}


@dataclass(frozen=True)
class Case:
    title: str
    subject: Callable[[Path, int], Subject]  # from a folder and a seed
    layer: str  # the one that a right diagnosis names
    peer: str | None = None  # a fault with no peer is followed only until its diagnosis arrives


CASES = {
    # The patient's `crash` has two variants. They race apart, because Mayday tells a crash from a stop.
    "crash": Case("a crash (SIGKILL)", lambda folder, _: Crm("crash", folder, 0), "process", MONIT),
    "stop": Case("a stop (SIGTERM)", lambda folder, _: Crm("crash", folder, 1), "process", MONIT),
    "hang": Case("a hang", partial(Crm, "hang"), "process", MONIT),
    "deploy": Case("a bad deploy", lambda folder, _: Releases(folder), "deploy", SCRIPT),
    "config": Case("a bad config edit", partial(Crm, "database-pointer"), "config", SCRIPT),
    "code": Case("a bad code edit", partial(Crm, "misspelled-method"), "code"),
    "dependency": Case("a provider that is down", partial(Crm, "provider-outage"), "dependency"),
    "host": Case("a folder that was removed", partial(Crm, "swept-folder"), "host"),
}
