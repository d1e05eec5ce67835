"""Seeded storms of ten services, governed and not, measured from the services' own reload logs.

python -m bench.storm --seeds 20
"""

import contextlib
import json
import os
import random
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
import httpx2

from bench.storm_service import NEEDED, SETTINGS, SmallService

SERVICES = 10
SLOTS = 2
RESTARTS = 20  # too few to heal every service, so that Finance has to veto
PATIENCE_SECONDS = 240
AT_REST = {"resolved", "recovered", "inconclusive", "needs_attention", "awaiting_approval"}
REST_SECONDS = 0.7

Incident = dict[str, Any]


@dataclass(frozen=True)
class Figures:
    seed: int
    governed: bool
    peak_trials: int
    restarts: int
    vetoes: int  # incidents on whose record Finance vetoed a step
    healthy: int  # services, when the storm has ended
    statuses: dict[str, int]  # of each service's last incident
    seconds: float

    @property
    def within_budget(self) -> bool:
        return self.peak_trials <= SLOTS and self.restarts <= RESTARTS


def peak(spans: Iterable[tuple[float, float]]) -> int:
    steps = sorted(step for began, ended in spans for step in ((began, 1), (ended, -1)))
    level = highest = 0
    for _, change in steps:
        level += change
        highest = max(highest, level)
    return highest


def _toml(services: Sequence[SmallService], impacts: Sequence[int], governed: bool) -> str:
    tables = [
        f"""[[service]]
name = "{service.name}"
root = {json.dumps(str(service.root))}
interval = "500ms"
settle = "100ms"
quiet = "50ms"
logs = ["app.log"]
config = ["app.conf"]
reload = ["./reload"]
impact = {impact}
depends_on = {json.dumps([service.needs.name] if service.needs else [])}
check = [{{ name = "home", url = "{service.url}", timeout = "20s" }}]
policy = {{ action = "auto", soak = "200ms" }}
"""
        for service, impact in zip(services, impacts, strict=True)
    ]
    limits = f"enabled = {json.dumps(governed)}\nslots = {SLOTS}\nrestarts_per_hour = {RESTARTS}\n"
    return "\n".join([*tables, f'[parliament]\n{limits}patience = "60s"\ndependency_wait = "1s"\n'])


class Mayday:
    """One real `mayday up`, which takes each storm's services from a rewritten mayday.toml."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._token = folder, secrets.token_hex(16)
        self._process: subprocess.Popen[bytes] | None = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        headers = {"Authorization": f"Bearer {self._token}"}
        self._http = httpx2.Client(
            base_url=f"http://127.0.0.1:{self._port}", headers=headers, timeout=60, trust_env=False
        )

    def watch(self, toml: str) -> None:
        config = self.folder / "mayday.toml"
        (self.folder / "next.toml").write_text(toml)
        (self.folder / "next.toml").replace(config)
        if self._process is None:
            plain = {k: v for k, v in os.environ.items() if not k.startswith(("TEMPORAL_", "MAYDAY_", "OPENAI_"))}
            with (self.folder / "mayday.log").open("wb") as log:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "cli", "up", "--config", str(config), "--port", str(self._port)],
                    env=plain | {"MAYDAY_TOKEN": self._token},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )

    def get(self, path: str) -> Any:
        return self._http.get(path).raise_for_status().json()

    def until(self, condition: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline and self._process and self._process.poll() is None:
            with contextlib.suppress(httpx2.TransportError):
                if condition():
                    return
            time.sleep(0.15)
        log = (self.folder / "mayday.log").read_text(errors="replace")
        raise click.ClickException(f"gave up waiting for {what}. Mayday's log ends:\n{log[-3000:]}")

    def close(self) -> None:
        self._http.close()
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()


def _strike(services: Sequence[SmallService], dice: random.Random) -> None:
    """Those behind the first service are brought down by it. Each of the others has a fault of its own."""
    for service in dice.sample(services, len(services)):
        key, kind = dice.choice(NEEDED), dice.random()
        if service.needs:
            continue
        if kind < 0.2:
            service.lose(key)
        else:
            service.deploy(SETTINGS | {key: "wrong"} | ({"colour": "green"} if kind > 0.7 else {}))


def _incidents(mayday: Mayday, services: Sequence[SmallService]) -> list[Incident]:
    names = {service.name for service in services}
    return [each for each in mayday.get("/api/incidents?limit=40")["incidents"][::-1] if each["service"] in names]


def _await_rest(mayday: Mayday, services: Sequence[SmallService]) -> None:
    """Until every service is healthy with no open incident, or fails and is left to a person; and stays so."""
    stirred = time.monotonic()

    def rests() -> bool:
        nonlocal stirred
        open_ones = {each["service"]: each["status"] for each in _incidents(mayday, services) if not each["closed_at"]}
        if not all(open_ones.get(s.name) in AT_REST if s.error() else s.name not in open_ones for s in services):
            stirred = time.monotonic()
        return time.monotonic() > stirred + REST_SECONDS

    mayday.until(rests, "the storm to end")


def _was_vetoed(incident: Incident) -> bool:
    rulings = (event for event in incident["events"] if event["kind"] == "parliament")
    return any(event["data"]["verdict"] in ("vetoed", "refused") for event in rulings)


def storm(mayday: Mayday, seed: int, governed: bool) -> Figures:
    dice = random.Random(seed)
    behind, impacts = dice.randint(2, 3), [dice.randint(1, 10) for _ in range(SERVICES)]
    with contextlib.ExitStack() as running:
        services: list[SmallService] = []
        for number in range(SERVICES):
            root = mayday.folder / f"{'on' if governed else 'off'}{seed}-{number}"
            services.append(SmallService(root, services[0] if 0 < number <= behind else None))
            running.callback(services[-1].close)
        mayday.watch(_toml(services, impacts, governed))

        def is_watched() -> bool:
            recorded = {s["name"] for s in mayday.get("/api/services")["services"] if s["last_healthy_snapshot"]}
            return recorded >= {service.name for service in services}

        mayday.until(is_watched, "a healthy patrol of every service")
        began = time.monotonic()
        _strike(services, dice)
        _await_rest(mayday, services)
        seconds, incidents = time.monotonic() - began - REST_SECONDS, _incidents(mayday, services)
        return Figures(
            seed=seed,
            governed=governed,
            peak_trials=peak(span for service in services for span in service.disturbances()),
            restarts=sum(len(service.reloads()) for service in services),
            vetoes=sum(_was_vetoed(mayday.get(f"/api/incidents/{each['id']}")) for each in incidents),
            healthy=sum(service.error() is None for service in services),
            statuses=dict(Counter({each["service"]: each["status"] for each in incidents}.values())),
            seconds=round(seconds, 1),
        )


def storms(seeds: Iterable[int], folder: Path) -> Iterator[Figures]:
    """Each seed ungoverned, and then governed. A Parliament that was off starts with a whole hour's restarts."""
    with contextlib.closing(Mayday(folder)) as mayday:
        for seed in seeds:
            yield storm(mayday, seed, governed=False)
            yield storm(mayday, seed, governed=True)


def summary(results: Sequence[Figures]) -> str:
    def spread(values: list[float]) -> str:
        return f"{min(values):g} to {max(values):g}"

    rows = [
        f"| storms | within budget | peak trials (of {SLOTS}) | restarts (of {RESTARTS}) | veto fired"
        f" | healthy at the end (of {SERVICES}) | seconds |",
        "| --- " * 7 + "|",
    ]
    for governed in (True, False):
        some = [each for each in results if each.governed == governed]
        cells = [
            "governed" if governed else "ungoverned",
            f"{sum(each.within_budget for each in some)} of {len(some)}",
            spread([each.peak_trials for each in some]),
            spread([each.restarts for each in some]),
            f"{sum(each.vetoes > 0 for each in some)} of {len(some)}",
            spread([each.healthy for each in some]),
            spread([each.seconds for each in some]),
        ]
        rows.append(f"| {' | '.join(cells)} |")
    return "\n".join(rows)


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=20, show_default=True, help="How many seeds to run.")
@click.option("--first", type=click.IntRange(0), default=1, show_default=True, help="The first seed.")
def main(seeds: int, first: int) -> None:
    """Prints each storm's figures as a line of JSON, then a table. Exit 1: a governed storm passed its budget."""
    results = []
    with tempfile.TemporaryDirectory(prefix="storm-") as folder:
        for figures in storms(range(first, first + seeds), Path(folder)):
            click.echo(json.dumps(asdict(figures)))
            results.append(figures)
    click.echo(summary(results))
    sys.exit(0 if all(each.within_budget for each in results if each.governed) else 1)


if __name__ == "__main__":
    main()
