"""Tests whether this user may run a service's `reload`, with a command of the same program that changes nothing."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from mayday.onboarding.doctor.finding import Finding, this_user
from mayday.tools import commands
from mayday.tools.site import Site

SECONDS = 10
_KNOWN = ("sudo", "systemctl", "supervisorctl", "docker", "podman", "docker-compose", "nginx")
_SUPERVISOR_ANSWERS = (0, 3)  # `status` exits 3 if the program is known, but is not running


def examine(site: Site) -> Iterator[Finding]:
    if not (reload := site.service.reload):
        return
    for found in dict.fromkeys(found for step in _steps(reload) for found in _of_step(step, site.root)):
        is_unused = found.level == "fail" and set(site.service.policy.levels.values()) == {"never"}
        yield found._replace(level="warn") if is_unused else found


def _steps(command: Sequence[str]) -> list[list[str]]:
    """The commands of a plain `sh -c` line. A line with variables or redirections is left untested."""
    if os.path.basename(command[0]) not in ("sh", "bash") or command[1:2] != ("-c",) or len(command) != 3:
        return [list(command)]
    steps: list[list[str]] = [[]]
    words = shlex.shlex(command[2], posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        for word in () if re.search(r"[$`<>]|\bcd ", command[2]) else words:
            if word in (";", "&&", "||"):
                steps.append([])
            else:
                steps[-1].append(word)
    except ValueError:
        return []
    return list(filter(None, steps))


def _of_step(step: list[str], root: Path) -> Iterator[Finding]:
    program = os.path.basename(step[0])
    if not shutil.which(root / step[0] if "/" in step[0] else step[0]):
        if program in _KNOWN:
            yield Finding("fail", "reload", f"{step[0]} is not found", "install it, or give its full path")
    elif program == "sudo":
        asked = [word for word in step[1:] if word not in ("-n", "--non-interactive")]
        yield _tried([step[0], "-n", "-l", *asked], root, f"add a sudo rule with NOPASSWD for `{shlex.join(asked)}`")
    elif program == "systemctl":
        yield from _systemd(step, root)
    elif program == "supervisorctl" and "restart" in step:
        remedy = "correct the program's name (in a group it is GROUP:NAME), or let this user open supervisor's socket"
        yield _tried(["status" if word == "restart" else word for word in step], root, remedy, _SUPERVISOR_ANSWERS)
    elif program in ("docker", "podman", "docker-compose") and (verbs := {"up", "restart"} & set(step)):
        remedy = f"let {this_user()} reach the container engine, or correct the Compose files"
        yield _tried([*step[: min(map(step.index, verbs))], "ps"], root, remedy)
        yield from _shadowed_variables(root)
    elif program == "nginx" and "-s" in step:
        at = step.index("-s")
        remedy = "run Mayday as the user who runs nginx's master, or put `sudo -n` before the command"
        yield _tried([*step[:at], *step[at + 2 :], "-t", "-q"], root, remedy)


def _tried(command: list[str], root: Path, remedy: str, fine: Sequence[int] = (0,)) -> Finding:
    done = commands.run(command, root, SECONDS)
    if done.status in fine:
        return Finding("ok", "reload", f"{this_user()} may run it: `{shlex.join(command)}` works")
    return Finding("fail", "reload", f"`{shlex.join(command)}` fails, so the reload would too: {done.failure}", remedy)


def _systemd(step: list[str], root: Path) -> Iterator[Finding]:
    verb, *units = [word for word in step[1:] if not word.startswith("-")] or [""]
    if verb not in ("restart", "reload", "reload-or-restart", "try-restart") or not units:
        return
    scope = ["--user"] if "--user" in step else []
    done = commands.run(
        [step[0], *scope, "show", "--property=LoadState,CanReload,EnvironmentFiles", units[0]], root, 10
    )
    unit = dict(line.partition("=")[::2] for line in done.output.splitlines())
    if unit.get("LoadState") != "loaded":
        why = done.failure or f"it is {unit.get('LoadState')}"
        yield Finding("fail", "reload", f"systemd cannot run {units[0]}: {why}", "correct the unit's name in `reload`")
    elif os.geteuid() and not scope:
        text = f"{this_user()} may restart {units[0]} only if a polkit rule allows it, which cannot be tested unused"
        remedy = f"add such a rule; or put `sudo -n` before each systemctl, with a sudo rule for {this_user()}"
        yield Finding("warn", "reload", text, remedy)
    else:
        yield Finding("ok", "reload", f"{this_user()} may restart {units[0]}")
    if verb.startswith("reload") and unit.get("CanReload") == "yes" and unit.get("EnvironmentFiles"):
        text = f"`{verb}` does not make {units[0]} read its EnvironmentFile again"
        yield Finding("warn", "reload", text, "use `restart`, or no fix to that file can take effect")


def _shadowed_variables(root: Path) -> Iterator[Finding]:
    if not os.access(root / ".env", os.R_OK):
        return
    names = re.findall(r"(?m)^(?:export +)?(\w+)=", (root / ".env").read_text(errors="replace"))
    if both := sorted(set(names) & commands.environment().keys()):
        text = f"Compose takes {', '.join(both)} from Mayday's environment, and not from .env"
        yield Finding("warn", "reload", text, "unset it where Mayday starts, or no fix to it in .env can take effect")
