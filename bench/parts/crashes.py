"""Seeded kills, and how soon work goes on after the worker is killed."""

import contextlib
import json
import random
import subprocess
import sys
import time
from pathlib import Path

import click
import psutil

from bench import timeline
from bench.driver import Incident, Mayday, environment
from bench.part import Figures, Part, Plan, middle, progress, spread, table
from bench.small_service import SETTINGS, SmallService

KILLS, RESUMES = 250, 15
FAILURES = ("stranded_trials", "lost_incidents", "repeated_actions", "extra_incidents", "wrong_endings", "wrong_files")


def measure_kills(plan: Plan) -> Figures:
    """The tests' own chaos run, at its full count."""
    command = [
        sys.executable,
        "-m",
        "tests.scenarios.crashes.chaos",
        "--kills",
        str(plan.size(KILLS, 3)),
        "--seed",
        "1",
    ]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=environment(), stdout=subprocess.PIPE, check=False
    )
    if not done.stdout:
        raise click.ClickException("the chaos run failed")
    return dict(json.loads(done.stdout))


def kill_table(figures: Figures) -> str:
    names = ("kills", "incidents", *FAILURES, "wrong_deliveries", "repeated_events", "unknown_outcomes")
    return table([name.replace("_", " ") for name in names], [[figures.get(name, "not run") for name in names]])


def measure_resume(plan: Plan) -> Figures:
    dice, runs = random.Random(1), []
    with contextlib.closing(Mayday(plan.folder)) as mayday:
        for number in range(plan.size(RESUMES, 1)):
            with contextlib.closing(SmallService(plan.folder / f"service{number}")) as service:
                mayday.watch(service.table(), [service.name])
                runs.append(_kill_worker(mayday, service, dice.uniform(0, 0.8)))
                progress(f"work went on {runs[-1]['after_restart']:.1f} s after the worker's restart")
    return {"runs": runs}


def _kill_worker(mayday: Mayday, service: SmallService, delay: float) -> Figures:
    before = mayday.incidents(1)

    def opened() -> list[Incident]:
        return [each for each in mayday.incidents(1) if each["service"] == service.name]

    service.deploy(SETTINGS | {"backend": "wrong"})
    mayday.until(opened, "an incident", every=0.02)
    time.sleep(delay)
    old = mayday.processes()["worker"]
    old.kill()
    killed = time.time()

    def successor() -> psutil.Process | None:
        return worker if (worker := mayday.processes().get("worker")) != old else None

    mayday.until(successor, "a new worker", every=0.02)
    restarted = time.time()
    incident = mayday.await_ending(before[0] if before else None)
    resumed = min(at for event in incident["events"] if (at := timeline.moment(event["at"])) > restarted)
    return {
        "after_kill": round(resumed - killed, 2),
        "after_restart": round(resumed - restarted, 2),
        "healed": service.error() is None,
    }


def resume_table(figures: Figures) -> str:
    runs = figures["runs"]
    times = [run["after_restart"] for run in runs]
    row = [len(runs), middle(times, "{:.1f}"), spread(times, "{:.1f}"), sum(run["healed"] for run in runs)]
    return table(("workers killed", "median seconds from restart to the next event", "range", "healed"), [row])


KILL_PART = Part("Kills", measure_kills, kill_table)
RESUME_PART = Part("Going on after a kill", measure_resume, resume_table)
