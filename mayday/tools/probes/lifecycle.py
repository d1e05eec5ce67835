"""Whether the service's process is starting, stopped, crashed or hung."""

import contextlib
import shlex
import time
from collections.abc import Iterator

import psutil

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.health import Health
from mayday.rules.value import Value
from mayday.tools.probes import processes, sockets
from mayday.tools.site import Site

REMEMBERED_STARTS = 5
START_MARGIN = 1.5
START_WORDS = ("start",)


class Starts(Value):
    seconds: tuple[float, ...] = ()


def note_start(site: Site, seconds: float) -> None:
    earlier = site.baselines.get("starts", Starts) or Starts()
    site.baselines.put("starts", Starts(seconds=(*earlier.seconds, round(seconds, 1))[-REMEMBERED_STARTS:]))


def usual_start(site: Site) -> float:
    """The seconds that a start may take, going by the latest ones. It is 0 until one has outlasted `settle`."""
    return START_MARGIN * max((site.baselines.get("starts", Starts) or Starts()).seconds, default=0)


def starting_process(site: Site, health: Health, since: float) -> psutil.Process | None:
    """A process that began after that time, and has yet to open the service's port or to accept a request on it."""
    if not health.is_unanswered:
        return None
    ports, backlogs = processes.own_ports(site), sockets.backlogs()
    if ports and all(backlogs.get(port) == 0 for port in ports):
        return None
    for process in processes.started_since(site, since):
        with contextlib.suppress(psutil.Error):
            held = {each.laddr.port for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN}
            if process.status() != psutil.STATUS_STOPPED and all(backlogs.get(port) for port in held):
                return process
    return None


def _closed_ports(site: Site) -> list[int]:
    return sorted(processes.own_ports(site) - sockets.backlogs().keys())


def is_gone(site: Site, health: Health) -> bool:
    """Behind a proxy, a process that is gone shows as a status and a closed port."""
    return health.is_down or (health.is_unanswered and bool(_closed_ports(site)))


def is_stopped(site: Site, health: Health) -> bool:
    """It is gone with no sign of a crash, so somebody may have stopped it on purpose."""
    errors = site.monitor.errors_since_healthy(health.state, 8)
    return is_gone(site, health) and not Symptoms.of(health, errors).crash and _moved_port(site) is None


def _moved_port(site: Site) -> int | None:
    """A port that one of its processes listens on now, and that none did when it was healthy."""
    healthy = processes.healthy_listeners(site)
    now = processes.listeners(site) if healthy else {}
    return next((port for port, listener in now.items() if listener.from_root and port not in healthy), None)


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    health, service = symptoms.health, site.service
    since = max(site.monitor.healthy_at, time.time() - max(service.grace, usual_start(site)))
    if not symptoms.crash and (process := starting_process(site, health, since)):
        age = max(0, time.time() - process.create_time())
        yield Finding(
            layer="process",
            kind="starting",
            certainty=0.88,
            summary=f"The service is still starting: process {process.pid} began {age:.0f} s ago, and is not ready.",
            next=(f"Wait. Mayday leaves it alone for up to {service.grace:g} s (`grace`).",),
            rules_out_edits=True,
            reload_may_help=False,
            gets_grace=True,
            cure_words=(),
        )
    elif is_gone(site, health):
        yield _gone(site, symptoms)
    elif health.failing and all(check.symptom == "timeout" for check in health.failing):
        yield from _hung(site, health)


def _start_step(site: Site, verb: str) -> str:
    reload = site.service.reload
    return f"{verb} it: `cd {shlex.quote(str(site.root))} && {shlex.join(reload)}`" if reload else f"{verb} it."


def _gone(site: Site, symptoms: Symptoms) -> Finding:
    closed, healthy = _closed_ports(site), processes.healthy_listeners(site)
    name = next((healthy[port].name for port in closed if port in healthy and healthy[port].name), None)
    silence = f"Nothing listens on port {closed[0]}" if closed else "The service refuses connections"
    who = f"its process ({name})" if name else "its process"
    if closed and (port := _moved_port(site)):
        summary = f"{silence}. The service listens on port {port}, which it did not when it was healthy."
        step = f"Put the service back on port {closed[0]}, or point the checks and any proxy at port {port}."
        return Finding(layer="config", kind="moved_port", certainty=0.7, summary=summary, next=(step,))
    if crash := symptoms.crash:
        summary = f"{silence}, because {who} has crashed or cannot start."
        steps = (f"Correct what the error in {crash.source} names.", _start_step(site, "Then start"))
        return Finding(layer="process", kind="crashed", certainty=0.6, summary=summary, next=steps)
    return Finding(
        layer="process",
        kind="stopped",
        certainty=0.8,
        summary=f"{silence}: {who} is gone, and its logs show no crash. It was stopped or killed.",
        next=(_start_step(site, "Start"), f"If it is down on purpose, run `mayday pause {site.service.name}`."),
        rules_out_edits=True,
        gets_grace=True,
        cure_words=START_WORDS,
    )


def _hung(site: Site, health: Health) -> Iterator[Finding]:
    restart = (_start_step(site, "Restart"),)
    for process in processes.own_processes(site):
        with contextlib.suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED:
                summary = (
                    f"The service hangs, because its process {process.pid} ({process.name()}) is frozen by a signal."
                )
                steps = (f"Let it go on: `kill -CONT {process.pid}`", *restart)
                yield Finding(layer="process", kind="frozen", certainty=0.9, summary=summary, next=steps)
                return
    asking = [check.name for check in site.service.check if (check.url or check.command) and not check.advisory]
    if {check.name for check in health.failing} >= set(asking):
        summary = "The service hangs: it takes connections, and answers none of them in time."
        yield Finding(layer="process", kind="hung", certainty=0.7, summary=summary, next=restart)
