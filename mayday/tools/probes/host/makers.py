"""Whether the process that made a lock or a flag may still be alive."""

import contextlib
import os

import psutil

from mayday.rules.host.markers import maker, marker
from mayday.tools.probes import processes
from mayday.tools.probes.host import family, layout, open_files
from mayday.tools.site import Site

CLOCK_SLACK = 2  # the kernel gives a process's start only to the second


def _is_reused(site: Site, path: str, pid: int) -> bool:
    """The service's own pid file names a process that runs another program, from another folder."""
    known, named = family.healthy(site).members, family.member(pid)
    is_own_file = marker(os.path.basename(path)) == "pid file" and path in layout.healthy(site).paths
    if not (is_own_file and known and named and named.program):
        return False
    is_near = any(layout.is_within(named.folder, place) for place in layout.places(site))
    return not is_near and all(named.program != each.program for each in known)


def live_user(site: Site, path: str, content: str, written: float) -> str | None:
    """Names a live process that holds the marker, or that may have made it."""
    holders = [pid for target, pids in open_files.by_target().items() if layout.is_within(target, path) for pid in pids]
    if holders:
        return f"process {holders[0]}, which has it open"
    bound = open_files.unix_sockets().values()
    if any(
        os.path.realpath(each) == path if each.startswith("/") else path.endswith(each.lstrip(".")) for each in bound
    ):
        return "a process that listens on it"
    if pid := maker(content):
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            # After a reboot the id may belong to a process that began later.
            is_old_enough = process.create_time() < written + CLOCK_SLACK
            if process.status() != psutil.STATUS_ZOMBIE and is_old_enough and not _is_reused(site, path, pid):
                return f"process {pid} ({process.name()}), which it names"
        return None
    known = family.healthy(site)
    serving = known.serving | family.current(site).serving
    # A server that was there while the service was healthy, such as its database, is no job that takes a lock.
    serving |= {each.pid for each in processes.healthy_listeners(site).values()}
    sessions = {each.session for each in known.members if each.pid in serving}
    for process in family.running_from_root(site):
        with contextlib.suppress(psutil.Error, OSError):
            is_service = process.pid in serving or process.ppid() in serving or os.getsid(process.pid) in sessions
            if not is_service and written - 3600 < process.create_time() < written + CLOCK_SLACK:
                return (
                    f"process {process.pid} ({process.name()}), which began in the service's folder shortly before it"
                )
    return None
