"""What systemd says of a service's unit, and what follows from that."""

import re
import shlex
import signal
from collections.abc import Sequence
from typing import Literal, NamedTuple

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.suspicion import is_inert
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.value import Value, clip

_COMMAND = re.compile(r"""(?:^|[\s/;&|("'])(systemctl|journalctl)((?:\s+[^\s;&|)"']+)+)""")
_UNIT_NAME = re.compile(r"\w[\w:@.-]*")
STARTING_VERBS = ("start", "restart", "try-restart", "reload-or-restart", "try-reload-or-restart")
# The statuses with which systemd gives up before the program runs. systemd.exec(5) lists them.
_BEFORE_START = {
    200: "its WorkingDirectory is missing or closed to its user",
    203: "the program of its ExecStart is missing or cannot be run",
    205: "one of its Limit settings cannot be applied",
    209: "its StandardOutput cannot be opened",
    216: "its Group does not exist",
    217: "its User does not exist",
    226: "a path in its sandbox settings is missing",
}
_RESULTS = {
    "oom-kill": "the kernel killed it for lack of memory",
    "timeout": "it did not start or stop in time",
    "watchdog": "it stopped answering systemd's watchdog",
    "resources": "something that it needs to start is missing, such as its EnvironmentFile",
    "start-limit-hit": "it was started too often in a row, and systemd now refuses to start it",
}


class Unit(Value):
    name: str
    load: str  # such as loaded, masked, not-found or bad-setting
    state: str  # such as active, activating, inactive or failed
    sub_state: str = ""
    result: str = ""
    status: int = 0  # the exit status of its last main process, or the signal that ended that
    was_signalled: bool = False
    restarts: int = 0  # those that systemd made by itself
    at_boot: str = ""  # such as enabled, disabled or static
    has_run: bool = False  # systemd remembers a start in this boot
    main_pid: int = 0
    run: str = ""  # an id that is new at each start
    files: tuple[str, ...] = ()  # the unit's own, and its drop-ins
    environment_files: tuple[str, ...] = ()
    needs_daemon_reload: bool = False
    changed: tuple[str, ...] = ()  # its files that differ from when the service was healthy
    journal: tuple[str, ...] = ()
    unseen: str = ""  # what Mayday may not read


class Units(Value):
    units: tuple[Unit, ...]


class Call(NamedTuple):
    verb: str
    unit: str


class UnitFinding(NamedTuple):
    finding: Finding
    remedy: Literal["restart", "put back"] | None = None


def calls_in(command: Sequence[str]) -> list[Call]:
    """The system's service units that a command gives to systemctl or journalctl, also inside `sh -c`."""
    found = []
    for program, rest in _COMMAND.findall(" ".join(command)):
        if re.search(r"\s(?:--user|--host|--machine|-[HM])", rest):
            continue
        words = [word for word in rest.split() if not word.startswith("-")] or [""]
        verb, names = (
            (words[0], words[1:]) if program == "systemctl" else ("", re.findall(r"\s(?:-u|--unit)[ =]?(\S+)", rest))
        )
        for name in filter(_UNIT_NAME.fullmatch, names):
            if not name.endswith((".socket", ".target", ".timer", ".mount", ".path")):
                found.append(Call(verb, f"{name.removesuffix('.service')}.service"))
    return found


def _why_it_ended(unit: Unit) -> str:
    if unit.load != "loaded":
        return {"masked": "it is masked", "not-found": "its unit file is gone"}.get(unit.load, "its unit file is wrong")
    # A run that systemd itself ended, for a restart, tells nothing of why the start limit was reached.
    has_crashed = bool(unit.status) and not (unit.was_signalled and unit.status == signal.SIGTERM)
    if unit.result in _RESULTS and not (unit.result == "start-limit-hit" and has_crashed):
        return _RESULTS[unit.result]
    if unit.was_signalled:
        name = next((each.name for each in signal.Signals if each == unit.status), unit.status)
        return f"its process was killed by {name}"
    return _BEFORE_START.get(unit.status, f"its process exited with status {unit.status}")


def _has_failed(unit: Unit) -> bool:
    return unit.state == "failed" or unit.sub_state == "auto-restart" or unit.load in ("bad-setting", "error")


def examine(unit: Unit, symptoms: Symptoms, rebooted: bool, unread: Sequence[str], changes: str) -> UnitFinding | None:
    """`unread` are its environment files that changed after it started, and `changes` says how its own files did."""
    name = shlex.quote(unit.name)
    restart = f"`systemctl reset-failed {name}; systemctl restart {name}`"
    read = unit.unseen or f"Read its journal: `journalctl --unit {name} --lines 50`"
    edited = any(not is_inert(each) for each in symptoms.differences)

    def finding(kind: str, certainty: float, summary: str, *steps: str, **more: object) -> Finding:
        facts = {"layer": "process", "kind": kind, "certainty": certainty, "summary": summary, "next": steps}
        changed = tuple(f"{path} has changed" for path in unit.changed)
        return Finding.model_validate(facts | {"subject": unit.name, "changed": changed} | more)

    if unit.load == "masked" or (unit.state in ("inactive", "deactivating") and unit.load == "loaded"):
        if rebooted and not unit.has_run and unit.at_boot == "disabled":
            summary = f"The host has restarted, and {unit.name} is not enabled at boot, so nothing started it."
            step = f"Start it, and enable it: `systemctl enable --now {name}`"
            return UnitFinding(finding("not_enabled", 0.9, summary, step, rules_out_edits=True), "restart")
        how = "was masked" if unit.load == "masked" else "was stopped on purpose, or ended by itself with no error"
        summary = f"The unit {unit.name} has not failed: it {how}."
        steps = (f"Start it: `systemctl start {name}`", "If it is meant to be down, run `mayday pause`.")
        more = {"rules_out_edits": True, "gets_grace": True, "cure_words": ("start",)}
        return UnitFinding(finding("stopped", 0.86, summary, *steps, **more))
    if unit.changed:
        ending = f" It now fails: {_why_it_ended(unit)}." if _has_failed(unit) or unit.load != "loaded" else ""
        is_loaded = not unit.needs_daemon_reload or bool(ending)
        summary = f"The unit {unit.name} has changed since the service was healthy: {clip(changes, 400)}.{ending}"
        steps = (f"Correct {unit.changed[0]}, run `systemctl daemon-reload`, and then {restart}", read)
        # Beside an edit to the service's own files, the unit leads only if systemd itself could not start it.
        is_cause = not edited or unit.status in _BEFORE_START or unit.load != "loaded"
        certainty = 0.4 if not is_loaded else 0.89 if is_cause else 0.7
        found = finding("unit_changed", certainty, summary, *steps, layer="config", reload_may_help=not is_cause)
        return UnitFinding(found, "put back" if is_loaded else None)
    if _has_failed(unit):
        again = f" systemd has restarted it {unit.restarts} times." if unit.restarts else ""
        said = f" Its journal says: {clip(unit.journal[-1], 200)}" if unit.journal and not symptoms.errors else ""
        summary = f"The unit {unit.name} has failed: {_why_it_ended(unit)}.{again}{said}"
        # A program that was killed, or only kept from starting, may well run again. One that exited has a reason.
        from_outside = unit.was_signalled or not unit.status
        certainty = 0.83 if from_outside and not unit.restarts else 0.62
        may_start = unit.state == "failed" and unit.status not in _BEFORE_START and (from_outside or not edited)
        found = finding("unit_failed", certainty, summary, read, f"Then start it: {restart}", cure_words=("start",))
        return UnitFinding(found, "restart" if may_start else None)
    if unread:
        summary = f"{unread[0]} has changed since {unit.name} started, and only a restart reads it again."
        return UnitFinding(finding("unread_environment", 0.55, summary, f"Restart it: {restart}"), "restart")
    if unit.at_boot == "disabled":
        summary = f"The unit {unit.name} is not enabled at boot."
        return UnitFinding(finding("not_enabled", 0.2, summary, f"Enable it: `systemctl enable {name}`"))
    return None
