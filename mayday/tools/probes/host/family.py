"""The service's processes while it was healthy: who they were, as whom they ran, and what they used."""

import contextlib
import os

import psutil

from mayday.rules.host.kinship import Member
from mayday.rules.host.rights import User
from mayday.rules.value import Value, short_hash
from mayday.tools import commands
from mayday.tools.probes import processes, sockets
from mayday.tools.probes.host import open_files
from mayday.tools.site import Site

MOST_MEMBERS = 200


class Family(Value):
    members: tuple[Member, ...] = ()
    serving: frozenset[int] = frozenset()  # the ids of those that are behind its ports


def member(pid: int) -> Member | None:
    """Returns None if the process is gone. What Mayday has no right to see is left empty."""
    try:
        process = psutil.Process(pid)
        info = process.as_dict(["ppid", "name", "uids", "gids", "exe", "cwd", "cmdline"])
        with open(f"/proc/{pid}/status", errors="replace") as status:
            groups = next(line.split()[1:] for line in status if line.startswith("Groups:"))
        session, born = os.getsid(pid), commands.birth(pid)
    except (psutil.Error, OSError, StopIteration):
        return None
    if not born or not info["uids"] or not info["gids"]:
        return None
    return Member(
        pid=pid,
        born=born,
        parent=info["ppid"] or 0,
        session=session,
        name=_printable(info["name"]),
        user=User(info["uids"].effective, tuple(sorted({info["gids"].effective, *map(int, groups)}))),
        program=_printable(info["exe"]),
        folder=_printable(info["cwd"]),
        command=short_hash(*info["cmdline"] or ()),
    )


def _printable(text: str | None) -> str:
    return text if text and text.isprintable() else ""


def holders(port: int) -> list[Member]:
    """Every process that holds the socket which listens on a port."""
    listening = open_files.listening_on(port)
    held = open_files.by_target() if listening else {}
    return list(filter(None, map(member, sorted({pid for each in listening for pid in held.get(each, ())}))))


def running_from_root(site: Site) -> list[psutil.Process]:
    """The processes that run from the service's folder, other than Mayday's own and the commands that it runs."""
    ours = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    state, found = str(site.state_folder), []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            is_near = process.pid not in ours and processes.runs_from_root(site, process)
            if is_near and not commands.is_ours(process.pid) and not any(state in word for word in process.cmdline()):
                found.append(process)
    return found


def current(site: Site, max_age: float = 0) -> Family:
    """A person's shell in the service's folder is not one of its processes."""
    serving = frozenset(process.pid for process in processes.own_processes(site, max_age))
    others = set()
    for process in running_from_root(site):
        with contextlib.suppress(psutil.Error):
            others |= set() if process.terminal() else {process.pid}
    pids = [*sorted(serving), *sorted(others - serving)][:MOST_MEMBERS]
    return Family(members=tuple(filter(None, map(member, pids))), serving=serving)


def _predates_checks(site: Site, born: str | None) -> bool:
    return born is not None and commands.birth_time(born) <= site.monitor.healthy_at


def was_replaced(site: Site) -> bool:
    """Whether one of the service's ports is now held only by processes that began after its healthy checks."""
    listeners = sockets.table(processes.SHARED_SECONDS).listeners
    return any(
        not any(_predates_checks(site, each.born) for each in holders(port))
        for port in processes.own_ports(site)
        if (pid := listeners.get(port)) and not _predates_checks(site, commands.birth(pid))
    )


def learn(site: Site) -> None:
    before, now = healthy(site), current(site, processes.SHARED_SECONDS)
    # A job that has begun in the service's folder since the checks may be the deploy that is about to break it.
    members = tuple(each for each in now.members if each.pid in now.serving or _predates_checks(site, each.born))
    # A service that was killed just after its checks passed must not be remembered without its main process.
    lost = {each.identity for each in before.members if each.pid in before.serving}
    kept = {each.identity: each for each in now.members if each.pid in now.serving}
    orphaned = any(each.identity in kept and kept[each.identity].parent != each.parent for each in before.members)
    if not (lost and (not kept or (orphaned and lost - kept.keys()))):
        site.baselines.put("family", Family(members=members, serving=now.serving))


def healthy(site: Site) -> Family:
    return site.baselines.get("family", Family) or Family()


def users(site: Site) -> list[User]:
    """The users that the service runs as. Root is left out, because no mode keeps it from a file."""
    known = healthy(site)
    return sorted({each.user for each in (known if known.members else current(site)).members if each.user.id})
