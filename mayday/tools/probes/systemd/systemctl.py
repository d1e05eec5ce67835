"""Runs systemctl and journalctl. Their D-Bus libraries need a bus and a compiler, and these need neither."""

import contextlib
import os
import re
from pathlib import Path

from mayday.rules.diagnosis.units import Unit
from mayday.tools import commands

PATIENCE = 2
JOURNAL_LINES = 15
_PROPERTIES = (
    "Id,LoadState,ActiveState,SubState,Result,ExecMainStatus,ExecMainCode,NRestarts,UnitFileState,MainPID,InvocationID,"
    "InactiveExitTimestampMonotonic,FragmentPath,DropInPaths,EnvironmentFiles,NeedDaemonReload"
)


def is_running() -> bool:
    """Whether systemd runs this host, by the test that sd_booted(3) makes."""
    return os.path.isdir("/run/systemd/system")


def run(*words: str, timeout: float = PATIENCE) -> str:
    """Raises OSError with systemctl's own words."""
    done = commands.run(["systemctl", "--no-ask-password", *words], Path("/"), timeout)
    if done.failure:
        raise OSError(f"systemctl {words[0]}: {' '.join(done.failure.split())}")
    return done.output


def show(name: str) -> Unit:
    lines = [line.partition("=") for line in run("show", f"--property={_PROPERTIES}", "--", name).splitlines()]
    said = {key: value for key, _, value in lines}
    return Unit(
        name=said["Id"],
        load=said["LoadState"],
        state=said["ActiveState"],
        sub_state=said["SubState"],
        result=said.get("Result", ""),
        status=int(said.get("ExecMainStatus") or 0),
        was_signalled=said.get("ExecMainCode") in (str(os.CLD_KILLED), str(os.CLD_DUMPED)),
        restarts=int(said.get("NRestarts") or 0),
        at_boot=said.get("UnitFileState", ""),
        has_run=said.get("InactiveExitTimestampMonotonic", "0") != "0",
        main_pid=int(said.get("MainPID") or 0),
        run=said.get("InvocationID", ""),
        files=tuple(filter(None, [said.get("FragmentPath"), *said.get("DropInPaths", "").split()])),
        environment_files=tuple(value.rpartition(" (")[0] for key, _, value in lines if key == "EnvironmentFiles"),
        needs_daemon_reload=said.get("NeedDaemonReload") == "yes",
    )


def journal(name: str) -> list[str] | None:
    """The unit's latest lines, or None if there are none that Mayday may read."""
    options = ["--quiet", "--no-pager", "--output=cat", f"--lines={JOURNAL_LINES}", f"--unit={name}"]
    done = commands.run(["journalctl", *options], Path("/"), PATIENCE)
    return None if done.failure else done.output.splitlines()[-JOURNAL_LINES:] or None


def unit_of(pid: int) -> str | None:
    """The system's service whose control group holds this process."""
    with contextlib.suppress(OSError):
        groups = Path(f"/proc/{pid}/cgroup").read_text()
        if found := re.search(
            r"(?m)^\d+:(?:name=systemd)?:/system\.slice/(?:[^/]+\.slice/)*([^/\n]+\.service)", groups
        ):
            return found[1]
    return None


def restart(name: str, timeout: float) -> None:
    """A restart reads the EnvironmentFile again, which a reload does not. `reset-failed` clears the count of starts."""
    with contextlib.suppress(OSError):
        run("reset-failed", "--", name)
    run("restart", "--", name, timeout=timeout)
