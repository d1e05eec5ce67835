"""A drill: break one value, and follow Mayday as it heals it."""

import signal
import sys
import time
from pathlib import Path
from typing import IO

import click

from cli.answering import patrol_now
from cli.guardian import guarded
from cli.holding import await_calm, held
from cli.output import say, say_diff
from cli.record import Record, who
from mayday.config import Config, Service
from mayday.errors import UsageError
from mayday.onboarding.drill import breaks, sabotage
from mayday.onboarding.drill.breaks import Break
from mayday.plain import one_line
from mayday.rules import events
from mayday.rules.status import ANSWERABLE
from mayday.store import services
from mayday.store.incident import incidents
from mayday.tools.site import Site

POLL_SECONDS = 0.2
_UNSAID = frozenset({"contract", "auction", "trust", "notice", "drill"})


def target(settings: Config, name: str | None) -> Service:
    names = ", ".join(service.name for service in settings.service)
    service = settings.service_named(name) if name else settings.service[0] if len(settings.service) == 1 else None
    if service is None:
        raise UsageError(f"name the service to drill; there are: {names}")
    if service.policy.config == "never":
        raise UsageError(
            f'{service.name} is observe-only (config = "never" in [service.policy]), so Mayday would not heal it.'
            ' Set it to "auto" or "approve", and run the drill again. Nothing was changed.'
        )
    return service


def require_ready(record: Record, site: Site) -> None:
    name = site.service.name
    row = services.get(record.store, name)
    if row is None or row.retired or row.late:
        why = "Mayday is not patrolling it; start `mayday up` with the same --config and --state"
    elif row.task_queue != record.state.task_queue:
        why = f"another worker watches it ({row.task_queue}); run the drill on that host"
    elif row.paused:
        why = f"{row.paused_by} has paused it; see `mayday resume`"
    elif incident := services.standing(record.store, name).incident:
        why = f"its incident {incident} is open"
    elif not (health := site.health()).healthy:
        why = f"it fails already ({health.summary})"
    elif row.last_healthy_snapshot is None:
        why = "no patrol has yet recorded it healthy; see `mayday status`"
    else:
        return
    raise UsageError(f"no drill on {name}: {why}. Nothing was changed.")


def choose(site: Site, place: str | None, value: str | None) -> list[Break]:
    found = [breaks.chosen(site, place, value)] if place else breaks.likeliest(site)
    if not found:
        raise UsageError("no config value is plainly safe to break; choose one with --at FILE:LINE")
    return found


def ask(service: Service, candidates: list[Break], yes: bool) -> None:
    several = " one at a time, until a check fails" if candidates[1:] else ""
    say(f"The drill breaks the live service {service.name} on purpose. It makes these changes{several}:")
    for each in candidates:
        say(f"\n{each.path}:{each.line}")
        say_diff(f"-{each.old}\n+{each.new}")
    say("\nIts users will see the outage. Whatever happens, the value is put back at the end.")
    if not yes and not click.confirm("Go on?", err=True):
        say("Nothing was changed.")
        sys.exit(1)


def _noticed(site: Site) -> bool:
    """By the checks alone: Mayday does not know that the drill's reload was refused."""
    deadline = time.monotonic() + site.service.settle
    while all(result.passed or result.advisory for result in site.monitor.checks.run()):
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True


def _break_one(site: Site, candidates: list[Break]) -> Break | None:
    for each in candidates:
        say(f"Breaking {each.path}:{each.line}")
        refusal = sabotage.inflict(site, each)
        if _noticed(site):
            return each
        say(f"The reload refused it: {one_line(refusal, 200)}" if refusal else "No check noticed, so it is put back.")
        if sabotage.take_back(site, site.history.open()[0]).stuck:
            return None
    say("No check failed. Add a check that needs one of these values, or choose another with --at FILE:LINE.")
    return None


def _follow(record: Record, name: str, earlier: list[str], broken: Break, patience: float) -> bool:
    deadline, told = time.monotonic() + patience, 0
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        incident = next((row for row in incidents.page(record.store, 1, None, name) if row.id not in earlier), None)
        if incident is None:
            continue
        if not told:
            text = f"this is a drill, by {who(None)}"
            incidents.record(record.store, incident.id, "drill", events.Drilled().note("drill", text))
            say(f"Mayday opened {incident.id}")
        for event in incidents.events(record.store, incident.id, told):
            told = event.number
            if event.kind not in _UNSAID:
                say(f"  {event.at:%H:%M:%S}  {one_line(event.text, 200)}")
            if event.kind == "approval_requested":
                say(f"In another terminal, or on the page, answer it: mayday approve {incident.id}")
        if incident.closed_at or incident.status in ANSWERABLE:
            verb = "healed" if incident.status == "resolved" else "did not heal"
            say(f"Mayday {verb} {broken.path}:{broken.line}. See `mayday postmortem {incident.id}`.")
            return incident.status == "resolved"
    say(f"Mayday did not heal it within {patience:g} s.")
    return False


def run(config: Path, record: Record, site: Site, candidates: list[Break], patience: float, lock: IO[bytes]) -> bool:
    name = site.service.name
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):  # a suspended drill would leave it broken
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    with guarded(config, record, lock):
        require_ready(record, site)  # the question may have stood for long
        earlier = [row.id for row in incidents.page(record.store, 1, None, name)]
        with held(record, [name], "mayday drill"):
            await_calm(record, [name], patience)
            broken = _break_one(site, candidates)
        if broken is None:
            return False
        patrol_now(record, [name])
        return _follow(record, name, earlier, broken, patience)
