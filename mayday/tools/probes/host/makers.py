"""Whether the process that made a lock or a flag may still be alive."""

import contextlib
import os

import psutil

from mayday.rules.host.markers import maker
from mayday.tools.probes.host import family, layout, open_files
from mayday.tools.site import Site

CLOCK_SLACK = 2  # the kernel gives a process's start only to the second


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
            if process.status() != psutil.STATUS_ZOMBIE and process.create_time() < written + CLOCK_SLACK:
                return f"process {pid} ({process.name()}), which it names"
        return None
    known = family.healthy(site)
    serving = known.serving | family.current(site).serving
    sessions = {each.session for each in known.members if each.pid in known.serving}
    for process in family.running_from_root(site):
        with contextlib.suppress(psutil.Error, OSError):
            is_service = process.pid in serving or os.getsid(process.pid) in sessions
            if not is_service and written - 3600 < process.create_time() < written + CLOCK_SLACK:
                return (
                    f"process {process.pid} ({process.name()}), which began in the service's folder shortly before it"
                )
    return None
