"""Whether the service has run out of open files or of memory."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import psutil

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.fixes.fix import RELOAD_ONLY
from mayday.rules.host.wording import size
from mayday.rules.value import Value
from mayday.tools import commands
from mayday.tools.probes.host import family, open_files
from mayday.tools.site import Site

PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
_NO_FILES = r"too many open files|EMFILE"
_NO_MEMORY = (
    r"\bMemoryError|OutOfMemoryError|cannot allocate memory|ENOMEM|bad_alloc|out of memory|memory allocation .*failed"
)
_RESTART = ("restart",)


class Use(Value):
    """What the service's processes used while it was healthy."""

    files: int = 0
    file_limit: int = 0
    memory: int = 0
    kills: dict[str, int] = {}  # noqa: RUF012 (each file that counts kills for memory, with its count)


def _kills(counter: Path | str) -> int | None:
    with contextlib.suppress(OSError):
        if found := re.search(r"(?m)^oom_kill (\d+)", Path(counter).read_text()):
            return int(found[1])
    return None


def _counters(pid: int) -> Iterator[Path]:
    """The files in which the kernel counts the kills in a process's control group, under either version."""
    with contextlib.suppress(OSError):
        for _, controllers, group in (line.split(":", 2) for line in (PROC / f"{pid}/cgroup").read_text().splitlines()):
            if not controllers:
                yield CGROUPS / group[1:] / "memory.events"
            elif "memory" in controllers.split(","):
                yield CGROUPS / "memory" / group[1:] / "memory.oom_control"


def _soft_limit(pid: int, name: str) -> int:
    """Anybody may read this file, while `prlimit` takes the right to change the process. 0 means no limit."""
    found = re.search(rf"(?m)^Max {name} +(\d+)", Path(f"/proc/{pid}/limits").read_text())
    return int(found[1]) if found else 0


def learn(site: Site) -> None:
    files, limits, memory, counters = [0], [], 0, {PROC / "vmstat"}
    for member in family.healthy(site).members:
        with contextlib.suppress(psutil.Error, OSError):
            counters |= set(_counters(member.pid))
            process = psutil.Process(member.pid)
            memory += process.memory_info().rss
            limits.append(_soft_limit(member.pid, "open files"))
            files.append(process.num_fds())
    kills = {str(counter): count for counter in counters if (count := _kills(counter)) is not None}
    site.baselines.put("limits", Use(files=max(files), file_limit=min(limits, default=0), memory=memory, kills=kills))


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    healthy = site.baselines.get("limits", Use) or Use()
    members = family.current(site).members
    for member in members:
        with contextlib.suppress(psutil.Error, OSError):
            if finding := _out_of_files(site, symptoms, psutil.Process(member.pid), healthy):
                yield finding
                break
    if finding := _killed(site, symptoms, healthy):
        yield finding
    elif symptoms.clues.says(_NO_MEMORY):
        yield from _out_of_memory(site, symptoms, [each.pid for each in members], healthy)


def _out_of_files(site: Site, symptoms: Symptoms, process: psutil.Process, healthy: Use) -> Finding | None:
    limit, count, is_blamed = _soft_limit(process.pid, "open files"), process.num_fds(), symptoms.clues.says(_NO_FILES)
    if not limit or count < (min(limit * 0.9, limit - 8) if is_blamed else limit - 1):
        return None
    kinds = Counter(re.sub(r":\[\d+\]$", "s", target) for target in open_files.of(process.pid).values())
    mostly = "".join(f" {times:,} of them are {kind}." for kind, times in kinds.most_common(1) if times > count / 2)
    is_lower = limit < healthy.file_limit
    changed = [f"The limit of open files fell from {healthy.file_limit:,} to {limit:,}"] if is_lower else []
    changed += [f"Its open files rose from {healthy.files:,} to {count:,}"] if 0 < healthy.files < count else []
    raising = "Raise the limit where the service is started, with `LimitNOFILE` or `ulimit -n`."
    return Finding(
        layer="process",
        kind="out_of_files",
        # An edit that lowers the limit, or that leaks, is the deeper cause.
        certainty=0.9 if is_blamed and not is_lower else 0.8,
        summary=f"Process {process.pid} ({process.name()}) has {count:,} open files, of a limit of {limit:,}.{mostly}",
        subject=process.name(),
        next=(raising,) if is_lower else ("Restart the service, and find what it opens and never closes.", raising),
        changed=tuple(changed),
        cure_words=_RESTART,
        fix=RELOAD_ONLY if site.service.reload and not is_lower else None,
        details={"open": count, "limit": limit, "healthy": healthy.files},
    )


def _killed(site: Site, symptoms: Symptoms, healthy: Use) -> Finding | None:
    known = family.healthy(site)
    dead = [each for each in known.members if commands.birth(each.pid) != each.born]
    risen = [counter for counter, count in healthy.kills.items() if (_kills(counter) or 0) > count]
    # A group that still counts as many kills as before shows that the kernel took some other process.
    groups = [counter for counter in healthy.kills if not counter.endswith("vmstat") and _kills(counter) is not None]
    in_group = any(counter in risen for counter in groups)
    if not dead or not symptoms.health.is_unanswered or not (in_group if groups else risen):
        return None
    where = "in its control group" if in_group else "on this host"
    return Finding(
        layer="host",
        kind="killed_for_memory",
        certainty=0.87 if in_group else 0.82,
        summary=(
            f"The service was {'' if in_group else 'probably '}killed for lack of memory: process {dead[0].pid} "
            f"({dead[0].name}) is gone, and the kernel has killed a process {where} since. While it was healthy, it "
            f"used {size(healthy.memory)}."
        ),
        subject=dead[0].name,
        next=(
            "Start it again. Then give it more memory, or make it use less.",
            "See what the kernel says: `dmesg -T | grep -i 'killed process'`",
        ),
        cure_words=("start",),
        fix=RELOAD_ONLY if site.service.reload else None,
    )


def _out_of_memory(site: Site, symptoms: Symptoms, pids: list[int], healthy: Use) -> Iterator[Finding]:
    """An error says that memory ran out. That is the service's own trouble only if a limit or the host agrees."""
    host = psutil.virtual_memory()
    for pid in pids:
        with contextlib.suppress(psutil.Error, OSError):
            process, limit = psutil.Process(pid), _soft_limit(pid, "address space")
            used = process.memory_info()
            if limit and used.vms > 0.8 * limit:
                lack = f"it has taken {size(used.vms)}, and its limit is {size(limit)}"
            elif host.available < 0.03 * host.total and used.rss > 0.1 * host.total:
                lack = f"it uses {size(used.rss)}, and the host has only {size(host.available)} left"
            else:
                continue
            yield Finding(
                layer="process",
                kind="out_of_memory",
                certainty=0.8,
                summary=f"Process {pid} ({process.name()}) is out of memory: {lack}.",
                subject=process.name(),
                next=("Restart the service. Then give it more memory, or find what it never frees.",),
                changed=(f"The service used {size(healthy.memory)} while it was healthy",) if healthy.memory else (),
                cure_words=_RESTART,
                fix=RELOAD_ONLY if site.service.reload else None,
            )
            return
