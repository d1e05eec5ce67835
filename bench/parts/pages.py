"""The War Room with a long past, and with many people watching."""

import asyncio
import contextlib
import sqlite3
import threading
import time
from pathlib import Path
from statistics import median

import httpx2

from bench import timeline
from bench.driver import Incident, Mayday
from bench.part import Figures, Part, Plan, progress, table
from bench.small_service import SETTINGS, SmallService

STREAMS = 50
LOADS = 31


def measure(plan: Plan) -> Figures:
    with (
        contextlib.closing(SmallService(plan.folder / "shop")) as service,
        contextlib.closing(Mayday(plan.folder)) as mayday,
    ):
        mayday.watch(service.table(policy={"action": "auto", "soak": "200ms", "repeat_limit": 1000}), [service.name])
        mayday.http.get("/login", params={"token": mayday.token})
        first = _incident(mayday, service, 0)
        turns = [count for _ in range(plan.size(7, 1)) for count in (0, STREAMS)]
        lengths = [(count, _length(_incident(mayday, service, count))) for count in turns]
        streams = {str(count): median(s for n, s in lengths if n == count) for count in (0, STREAMS)}
        progress(f"seconds for an incident, by open streams: {streams}")
        paths = [
            "/",
            "/incidents",
            f"/incidents/{first['id']}",
            "/cases",
            "/cases?q=backend",
            "/cases?q=nowhere",
            "/api/incidents",
        ]
        pages = {}
        for count in (100, plan.size(10_000, 200)):
            _multiply(plan.folder / ".mayday", first["id"], count)
            pages[str(count)] = {path.replace(first["id"], "ID"): _milliseconds(mayday, path) for path in paths}
            progress(f"ms for a page with {count} incidents: {pages[str(count)]}")
    return {"streams": streams, "pages": pages}


def _length(incident: Incident) -> float:
    return round(timeline.moment(incident["closed_at"]) - timeline.moment(incident["opened_at"]), 2)


def _incident(mayday: Mayday, service: SmallService, streams: int) -> Incident:
    """Half of the streams follow the overview, and half the incident, from when it opens."""
    before, over = mayday.incidents(1), threading.Event()
    mayday.await_patrol([service.name], 2)
    fed: set[int] = set()
    watchers = [_watch(mayday, "/live/overview", range(streams // 2), over, fed)]
    service.deploy(SETTINGS | {"backend": "wrong"})
    opened = mayday.until(lambda: [each for each in mayday.incidents(1) if not each["closed_at"]], "an incident", 0.02)
    watchers.append(_watch(mayday, f"/live/incidents/{opened[0]['id']}", range(streams // 2, streams), over, fed))
    try:
        incident = mayday.await_ending(before[0] if before else None)
        mayday.until(lambda: len(fed) == streams, "an event on every stream")
        return incident
    finally:
        over.set()
        for watcher in watchers:
            watcher.join()


def _watch(mayday: Mayday, path: str, numbers: range, over: threading.Event, fed: set[int]) -> threading.Thread:
    async def follow(client: httpx2.AsyncClient, number: int) -> None:
        async with client.stream("GET", path) as response:
            async for chunk in response.raise_for_status().aiter_raw():
                if b"data:" in chunk:
                    fed.add(number)

    async def follow_all() -> None:
        client = httpx2.AsyncClient(
            base_url=mayday.http.base_url, cookies=mayday.http.cookies, timeout=None, trust_env=False, verify=False
        )
        async with client, asyncio.TaskGroup() as group:
            tasks = [group.create_task(follow(client, number)) for number in numbers]
            await asyncio.to_thread(over.wait)
            for task in tasks:
                task.cancel()

    thread = threading.Thread(target=lambda: asyncio.run(follow_all()))
    thread.start()
    return thread


def _multiply(state: Path, incident: str, wanted: int) -> None:
    """Copies one real incident, with its events, calls and case file, back through time. Only this writes the store."""
    with contextlib.closing(sqlite3.connect(state / "store" / "mayday.db", timeout=60)) as store, store:
        (have,) = store.execute("select count(*) from incident").fetchone()
        for name, key in {
            "incident": "id",
            "event": "incident_id",
            "call": "incident_id",
            "casefile": "incident_id",
        }.items():
            columns = [
                row[1] for row in store.execute(f"pragma table_info({name})") if (name, row[1]) != ("event", "id")
            ]
            values = [_copied(column, key) for column in columns]
            statement = (
                f"insert into {name} ({', '.join(columns)}) select {', '.join(values)} from {name} where {key} = :of"
            )
            store.executemany(statement, ({"of": incident, "n": number} for number in range(have, wanted)))


def _copied(column: str, key: str) -> str:
    if column == key:
        return f"{key} || '-' || :n"
    if column == "at" or column.endswith("_at"):
        return f"strftime('%Y-%m-%d %H:%M:%f000', {column}, (-10 * :n) || ' minutes')"
    return "1" if column == "archived" else column


def _milliseconds(mayday: Mayday, path: str) -> float:
    def once() -> float:
        began = time.monotonic()
        mayday.http.get(path).raise_for_status()
        return time.monotonic() - began

    return round(1000 * median(once() for _ in range(LOADS)), 1)


def tables(figures: Figures) -> str:
    (few, small), (many, large) = figures["pages"].items()
    rows = [[f"`{path}`", small[path], large[path], f"{large[path] / small[path]:.1f}"] for path in small]
    return "\n\n".join(
        [
            table(("page", f"ms with {few} incidents", f"with {int(many):,}", "ratio"), rows),
            table(("open streams", "median seconds of an incident"), figures["streams"].items()),
        ]
    )


PART = Part("The War Room", measure, tables)
