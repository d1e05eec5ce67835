"""Trials on a copy of the service, which production never sees."""

import os
import re
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

from mayday.config import Check, Service
from mayday.rules.fixes.fix import Fix
from mayday.rules.health import CheckResult, Health
from mayday.tools import commands
from mayday.tools.api.messages import Applied, Observed, Rehearsal, Shadowing
from mayday.tools.changes.changer import Changer
from mayday.tools.changes.shadow_copy import NoCopy, copied
from mayday.tools.monitor.checks import Checks
from mayday.tools.monitor.logs import Logs, Marks
from mayday.tools.planning.plan import plan
from mayday.tools.planning.preview import examine, preview
from mayday.tools.resources.errors import Refused, Stale
from mayday.tools.site import Site


def shadowing(site: Site, fix: Fix) -> Shadowing:
    """Says which parts a copy can take. It takes no new address or secret unasked, since it could reach that too."""
    previewed, areas = preview(site, fix), site.service.shadow.areas if site.service.shadow else ()
    return Shadowing(
        parts=tuple(
            facts.area in areas
            and site.resources.driver(facts.path).can_copy(facts.path)
            and not facts.novelties
            and gate.level != "never"
            for facts, gate in zip(previewed.parts, previewed.part_gates, strict=True)
        )
    )


def rehearse(changer: Changer, fix: Fix) -> Rehearsal:
    """Starts a copy with the fix, or with none for the control, and runs the checks that can be aimed at it."""
    site = changer.site
    with changer.shadow_lock:
        now, state = site.tracker.look()
        try:
            writes = plan(site, fix, now) if fix.parts else []
            if not site.service.shadow or not all(shadowing(site, fix).parts):
                raise Refused("this fix cannot be trialled on a copy")
            diff = examine(site, fix, now, writes).diff if writes else ""
            with copied(site, writes) as folder:
                observed = run_copy(site, folder, state)
        except (Refused, NoCopy, OSError) as error:
            reason = site.vault.redact(str(error))
            return Rehearsal(applied=Applied(outcome="moved" if isinstance(error, Stale) else "refused", reason=reason))
    return Rehearsal(applied=Applied(outcome="applied", diff=diff), observed=observed)


def _live_port(service: Service) -> int | None:
    assert service.shadow
    addresses = [check.url or f"//{check.tcp}" for check in service.check if check.url or check.tcp]
    return service.shadow.port or next(filter(None, (urlsplit(address).port for address in addresses)), None)


def _aimed_at(check: Check, live: int | None, port: int) -> Check | None:
    """Redirects a check to the copy. Returns None for a check that would still ask the live service."""
    pattern = re.compile(rf"(?<![\w.]){live}(?![\w.])")
    url = urlsplit(check.url or "")
    if any(not step.url.startswith("/") for step in check.step):
        return None
    if check.url and (url.port or {"http": 80, "https": 443}[url.scheme]) == live:
        user = url.netloc[: url.netloc.rfind("@") + 1]
        host = url.netloc.removeprefix(user)
        headers = check.headers if url.hostname == "127.0.0.1" else {"Host": host} | check.headers
        return check.model_copy(
            update={"url": url._replace(netloc=f"{user}127.0.0.1:{port}").geturl(), "headers": headers}
        )
    if check.tcp and check.tcp.endswith(f":{live}"):
        return check.model_copy(update={"tcp": f"127.0.0.1:{port}"})
    if check.command and any(map(pattern.search, check.command)):
        return check.model_copy(update={"command": tuple(pattern.sub(str(port), word) for word in check.command)})
    return None


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def run_copy(site: Site, folder: Path, state: str) -> Observed:
    service, began = site.service, time.monotonic()
    assert service.shadow
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    aimed = tuple(filter(None, (_aimed_at(check, _live_port(service), port) for check in service.check)))
    if not aimed:
        raise NoCopy("no check names the service's port, so none can be aimed at a copy; set shadow.port")
    files = tuple(log for log in service.logs if isinstance(log, str) and not os.path.isabs(log))
    copy = service.model_copy(update={"root": folder, "check": aimed, "logs": (*files, "../output")})
    logs = Logs(copy, site.vault)
    command = [word.replace("{dir}", str(folder)).replace("{port}", str(port)) for word in service.shadow.command]
    with (folder.parent / "output").open("wb") as output:
        process = commands.start(command, folder, output)
    try:
        (folder.parent / "process").write_text(f"{process.pid} {commands.birth(process.pid)}")
        while process.poll() is None and not _accepts(port) and time.monotonic() < began + service.shadow.startup:
            time.sleep(0.02)
        results = _settled(Checks(copy, site.vault, logs, site.monitor.pings), process)
    finally:
        commands.kill_group(process.pid)
        process.wait()
    health = Health(checks=results, at=time.time(), state=state)
    errors = (
        [] if health.healthy else [text.replace(str(folder), str(site.root)) for _, text, _ in logs.errors(Marks(), 2)]
    )
    return Observed(health=health, errors=tuple(errors), seconds=time.monotonic() - began)


def _settled(checks: Checks, process: subprocess.Popen[bytes]) -> tuple[CheckResult, ...]:
    """Runs the checks, waiting only while the copy is still starting. A copy that listens has read its files."""
    deadline = time.monotonic() + checks.service.settle
    while True:
        results = checks.run()
        starting = any(result.symptom in ("down", "timeout") or result.status in (502, 503) for result in results)
        if not starting or process.poll() is not None or time.monotonic() >= deadline:
            return results
        time.sleep(0.05)
