"""`mayday doctor`: Mayday's own parts, then each service."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from temporalio.service import RPCError

from mayday.config import Config
from mayday.errors import UsageError
from mayday.notices.sending import send_test
from mayday.onboarding.doctor import findings
from mayday.onboarding.doctor.finding import Finding
from mayday.onboarding.doctor.models import examine_models, examine_servers
from mayday.onboarding.drill import sabotage
from mayday.state import State
from mayday.store import services
from mayday.store.connection import Store
from mayday.tools.site import Site
from temporal_client.connection import connect, describe_namespace, namespace
from worker.launch.binary import installed

TEMPORAL_SECONDS = 10
LEAST_FREE_BYTES = 500 << 20


def examine(settings: Config, config: Path, state: State, send_notices: bool) -> Iterator[Finding]:
    yield _settings_file(config)
    yield (folder := _state_folder(state))
    if folder.level != "fail":
        yield from _record(settings, state)
    yield _cluster(state) if os.environ.get("TEMPORAL_ADDRESS") else _embedded()
    with tempfile.TemporaryDirectory() as scratch:
        for service in settings.service:
            yield from findings.examine(Site(service, State(Path(scratch)), config, writable=False))
        yield from examine_servers(settings, config, State(Path(scratch)))
    yield from examine_models(settings)
    yield from _notices(settings, send_notices)


def _settings_file(config: Path) -> Finding:
    if config.stat().st_mode & 0o002:
        return Finding(
            "fail", "settings", "any user can edit it, and so have Mayday run anything", f"chmod o-w {config}"
        )
    return Finding("ok", "settings", f"{config} is valid")


def _state_folder(state: State) -> Finding:
    nearest = next(path for path in (state.folder, *state.folder.parents) if os.path.exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        remedy = "run this as the user who runs Mayday, or choose another --state"
        return Finding("fail", "state", f"cannot write in {nearest}", remedy)
    if (free := shutil.disk_usage(nearest).free) < LEAST_FREE_BYTES:
        remedy = "free some space: Mayday tries no fix whose undo it cannot record"
        return Finding("warn", "state", f"only {free >> 20} MiB are free in {nearest}", remedy)
    return Finding("ok", "state", f"{state.folder} can be written")


def _record(settings: Config, state: State) -> Iterator[Finding]:
    used = (state.folder / "format").exists()
    try:
        watched = services.listed(Store(state.database_url)) if used or os.environ.get("MAYDAY_DATABASE_URL") else []
        drilled = sabotage.unfinished(state)
    except (UsageError, OSError) as error:
        yield Finding("fail", "store", str(error), "correct MAYDAY_DATABASE_URL or --state, or start the database")
        return
    rows = {row.name: row for row in watched}
    if idle := [each.name for each in settings.service if each.name not in rows or rows[each.name].late]:
        yield Finding("warn", "patrols", f"nothing is watching {', '.join(idle)}", "start `mayday up`")
    else:
        yield Finding("ok", "patrols", "on time")
    for row in watched:
        if row.paused:
            yield Finding("warn", row.name, f"paused by {row.paused_by}", f"mayday resume {row.name}")
    for service in drilled:
        remedy = "unless a drill is running now: mayday drill --restore"
        yield Finding("fail", service.name, "a drill's broken value has not been put back", remedy)


def _embedded() -> Finding:
    if found := installed():
        return Finding("ok", "Temporal", f"`mayday up` runs its own, from {found}")
    remedy = "with no network, put `temporal` on PATH, or set TEMPORAL_ADDRESS"
    return Finding("warn", "Temporal", "not here yet; `mayday up` will fetch it once, about 50 MB", remedy)


def _cluster(state: State) -> Finding:
    async def ask() -> None:
        await describe_namespace(await connect(state), TEMPORAL_SECONDS)

    address = os.environ["TEMPORAL_ADDRESS"]
    try:
        asyncio.run(asyncio.wait_for(ask(), TEMPORAL_SECONDS))
    except RPCError as error:
        remedy = "create the namespace, or correct TEMPORAL_NAMESPACE and the credentials"
        return Finding("fail", "Temporal", f"{address} says: {error.message}", remedy)
    except (RuntimeError, ValueError, TimeoutError) as error:
        remedy = "start it, or correct TEMPORAL_ADDRESS; if that is unset, `mayday up` runs its own"
        return Finding("fail", "Temporal", f"{address} does not answer: {error or 'it timed out'}", remedy)
    return Finding("ok", "Temporal", f"{address} has the namespace {namespace()}")


def _notices(settings: Config, send: bool) -> Iterator[Finding]:
    if not settings.notify:
        yield Finding("warn", "notices", "nobody is told of an incident or an approval", "add a [[notify]] table")
    for index, target in enumerate(settings.notify):
        subject = f"notify[{index}] ({target.kind})"  # its URL is a secret
        if not send:
            yield Finding("warn", subject, "not tried", "run this again without --no-notices")
        elif cause := send_test(target):
            yield Finding("fail", subject, cause, "correct its `url`, or let this host reach it")
        else:
            yield Finding("ok", subject, "a test notice was delivered")
