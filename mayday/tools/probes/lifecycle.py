"""Whether the service's process is starting, stopped, crashed or hung."""

import contextlib
import re
import shlex
import time
from collections.abc import Iterator

import psutil

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.endpoints import product_named
from mayday.rules.diagnosis.symptoms import Symptoms, crash_among
from mayday.rules.health import Health
from mayday.rules.value import Value
from mayday.tools.api.messages import GraceLeft
from mayday.tools.probes import processes, sockets
from mayday.tools.site import Site

REMEMBERED_STARTS = 5
START_MARGIN = 1.5
PASSING_SECONDS = 0.3
START_WORDS = ("start",)
_NOT_READY = re.compile(r"starting|warming|booting|initiali[sz]ing|not (?:yet )?ready|getting ready|is loading", re.I)


class Starts(Value):
    seconds: tuple[float, ...] = ()


def note_start(site: Site, seconds: float) -> None:
    earlier = site.baselines.get("starts", Starts) or Starts()
    site.baselines.put("starts", Starts(seconds=(*earlier.seconds, round(seconds, 1))[-REMEMBERED_STARTS:]))


def usual_start(site: Site) -> float:
    """The seconds that a start may take, going by the latest ones. It is 0 until one has outlasted `settle`."""
    return START_MARGIN * max((site.baselines.get("starts", Starts) or Starts()).seconds, default=0)


def longest_start(site: Site) -> float:
    """The seconds for which a start that is visibly under way is waited for."""
    return 2 * max(site.service.grace, usual_start(site))


def _start_left(site: Site) -> float:
    """The seconds for which a start may still be taken for one. A process that keeps dying must not get them anew."""
    ours = max((operation.began for operation in site.history.all()), default=0)
    return max(site.monitor.failing_since or time.time(), ours) + longest_start(site) - time.time()


def is_starting(site: Site, health: Health) -> bool:
    """It has not crashed, and is visibly on its way up."""
    return starting_process(site, health) is not None and not crash_among(site.monitor.last_words(health.state))


def starting_process(site: Site, health: Health) -> psutil.Process | None:
    """A young process of the service's that has yet to open its port or accept a request, or says it is not ready."""
    since = max(site.monitor.healthy_at, time.time() - longest_start(site))
    if not health.is_unanswered or _start_left(site) <= 0:
        return None
    if any(check.status == 503 and _NOT_READY.search(check.detail) for check in health.failing):
        return next(processes.started_since(site, since), None)
    ports, backlogs = processes.own_ports(site), sockets.backlogs()
    is_open = bool(ports) and ports <= backlogs.keys() and not _closed_socket_file(site)
    if is_open and not any(backlogs[port] for port in ports):
        return None
    # While every port is held, only a holder can be starting. Another process may be a client that waits for it.
    holders = processes.own_processes(site) if is_open else []
    for process in processes.started_since(site, since):
        if holders and process not in holders:
            continue
        with contextlib.suppress(psutil.Error):
            held = {each.laddr.port for each in process.net_connections("tcp") if each.status == psutil.CONN_LISTEN}
            if process.status() != psutil.STATUS_STOPPED and all(backlogs.get(port) for port in held):
                return process
    return None


def _lasting_start(site: Site, health: Health) -> psutil.Process | None:
    """A job that passes through the service's folder, or a request in its queue, looks like a start for a moment."""
    if (process := starting_process(site, health)) is None:
        return None
    for _ in range(3):
        time.sleep(PASSING_SECONDS)
        before, process = process, starting_process(site, health)
        if process is None or process == before:
            return process
    return None


def _closed_ports(site: Site) -> list[int]:
    return sorted(processes.own_ports(site) - sockets.backlogs().keys())


def _closed_socket_file(site: Site) -> str | None:
    """A program may give a socket a new name at each start, so it counts as gone only when all of them are closed."""
    own = processes.own_socket_files(site)
    return min(own, key=len) if own and not own.keys() & sockets.socket_files() else None


def has_closed(site: Site) -> bool:
    return bool(_closed_ports(site) or _closed_socket_file(site))


def is_gone(site: Site, health: Health) -> bool:
    """Behind a proxy, a process that is gone shows as a status, and a closed port or socket."""
    return health.is_down or (health.is_unanswered and has_closed(site))


def _moved_port(site: Site) -> int | None:
    """A port that one of its processes listens on now, and that none did when it was healthy."""
    healthy = processes.healthy_listeners(site)
    now = processes.listeners(site) if healthy else {}
    return next((port for port, listener in now.items() if listener.from_root and port not in healthy), None)


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    product = product_named(" ".join(_own_names(site)))
    for finding in _find(site, symptoms):
        yield finding.model_copy(update={"product": product.name if product else ""})


def _own_names(site: Site) -> list[str]:
    """The names of its processes, or where those are unknown, of the programs that check it."""
    healthy = processes.healthy_listeners(site)
    names = [healthy[port].name for port in processes.own_ports(site) if port in healthy]
    is_web = any(check.url for check in site.service.check)
    return names + [" ".join(check.command or ()) for check in site.service.check if not is_web]


def grace_left(site: Site) -> GraceLeft:
    """For how much longer the service is left alone, because it is stopped or starting and has not crashed."""
    health = site.health()
    symptoms = Symptoms(health, crash=crash_among(site.monitor.last_words(health.state)))
    finding = next((finding for finding in _find(site, symptoms) if finding.gets_grace), None)
    if finding is None:
        return GraceLeft()
    return GraceLeft(state=finding.kind, seconds=_start_left(site) if finding.kind == "starting" else _stop_left(site))


def _stop_left(site: Site) -> float:
    return (site.monitor.failing_since or time.time()) + site.service.grace - time.time()


def _find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    health = symptoms.health
    if not symptoms.crash and (process := _lasting_start(site, health)):
        age = max(0, time.time() - process.create_time())
        yield Finding(
            layer="process",
            kind="starting",
            certainty=0.88,
            summary=f"The service is still starting: process {process.pid} began {age:.0f} s ago, and is not ready.",
            next=("Wait for it. Mayday leaves it alone while it starts.",),
            rules_out_edits=True,
            reload_may_help=False,
            gets_grace=True,
            cure_words=(),
        )
    elif is_gone(site, health):
        if has_closed(site) or site.health().is_down:  # it may have opened its port since the checks ran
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
    if not closed and (path := _closed_socket_file(site)):
        silence, name = f"Nothing listens on {path}", processes.own_socket_files(site)[path].name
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
        gets_grace=_stop_left(site) > 0 and site.service.policy.action != "auto",
        cure_words=START_WORDS,
    )


def frozen_process(site: Site, health: Health) -> tuple[int, str] | None:
    """The id and name of a process of the service's that a signal has stopped, if the checks time out."""
    times_out = {check.symptom for check in health.failing} == {"timeout"}
    for process in processes.own_processes(site) if times_out else ():
        with contextlib.suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED:
                return process.pid, process.name()
    return None


def _hung(site: Site, health: Health) -> Iterator[Finding]:
    restart = (_start_step(site, "Restart"),)
    if frozen := frozen_process(site, health):
        pid, name = frozen
        summary = f"The service hangs, because its process {pid} ({name}) is frozen by a signal."
        steps = (f"Let it go on: `kill -CONT {pid}`", *restart)
        yield Finding(layer="process", kind="frozen", certainty=0.9, summary=summary, next=steps)
        return
    asking = [check.name for check in site.service.check if (check.url or check.command) and not check.advisory]
    if {check.name for check in health.failing} >= set(asking):
        summary = "The service hangs: it takes connections, and answers none of them in time."
        yield Finding(layer="process", kind="hung", certainty=0.7, summary=summary, next=restart)
