"""One run: a fresh service, one responder, and one fault at a chosen moment between two of the responder's looks."""

import contextlib
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

from bench import timeline
from bench.part import Figures, Plan, progress
from bench.probe import Probe, covered
from bench.race.cases import CASES, MAYDAY, PEERS, Case
from bench.race.racers import DefaultMayday
from bench.race.subject import Subject
from bench.settings import INTERVAL

GIVE_UP_SECONDS = 100
DIAGNOSIS_SECONDS = 30
LOOK_SECONDS = 0.15  # a look is over once the service has had no request for this long


def phases(runs: int) -> list[float]:
    """Seconds after a look: the middles of equal parts of the interval. So a few runs give a fair median."""
    return [round(INTERVAL * (run + 0.5) / runs, 2) for run in range(runs)]


def _await_look(subject: Subject) -> float:
    """When the responder's next look ended. The service's own count tells, so it is the same for every responder."""
    count, ended, deadline = subject.requests(), None, time.time() + 6 * INTERVAL
    while ended is None or time.time() < ended + LOOK_SECONDS:
        if time.time() > deadline:
            raise click.ClickException("the responder does not look at the service at its interval")
        time.sleep(0.02)
        if (now := subject.requests()) != count:
            count, ended = now, time.time()
    return ended


def _wait(condition: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.25)


def _diagnosed(mayday: DefaultMayday, case: Case) -> float | None:
    return next((at for at, found in mayday.webhook.diagnoses() if found["layer"] == case.layer), None)


def _await_rest(plan: Plan, case: Case, probe: Probe, mayday: DefaultMayday | None) -> None:
    """A peer is at rest once its next look has changed nothing. Mayday is at rest once its incident has ended."""
    calm = 1 if plan.skip_soak else INTERVAL + 1

    def rests() -> bool:
        since = probe.healthy_since()
        # Mayday is asked only while the pages are well, so that the asking does not slow its work.
        return bool(since and time.time() > since + calm and (not mayday or mayday.is_done(not plan.skip_soak)))

    if case.peer:
        _wait(rests, GIVE_UP_SECONDS)
    if mayday:
        _wait(lambda: _diagnosed(mayday, case), DIAGNOSIS_SECONDS)


def _account(mayday: DefaultMayday, case: Case, began: float) -> Figures:
    incidents, diagnosed = mayday.incidents(), _diagnosed(mayday, case)
    first = incidents[0] if incidents else None
    return {
        "diagnosed": diagnosed and round(diagnosed - began, 2),
        "diagnoses": list(
            dict.fromkeys(f"{each['layer']}: {each['summary']}" for _, each in mayday.webhook.diagnoses())
        ),
        "statuses": [each["status"] for each in incidents],
        "opened": first and round(timeline.moment(first["opened_at"]) - began, 2),
        "seconds": timeline.seconds(first) if first and case.peer and timeline.events(first, "committed") else {},
        "events": [
            f"{timeline.moment(event['at']) - began:.2f} {event['kind']}: {event['text'][:100]}"
            for incident in incidents
            for event in incident["events"]
        ],
    }


def race(plan: Plan, fault: str, responder: str, seed: int, phase: float) -> Figures:
    case = CASES[fault]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=plan.folder)))
        subject = stack.enter_context(contextlib.closing(case.subject(folder, seed)))
        mayday = DefaultMayday(subject, plan.mayday) if responder == MAYDAY else None
        stack.enter_context(contextlib.closing(mayday or PEERS[responder](subject))).start()
        looked = _await_look(subject)
        with contextlib.closing(Probe(subject.pages)) as probe:
            time.sleep(max(0.0, looked + phase - time.time()))
            began = subject.strike()
            _await_rest(plan, case, probe, mayday)
        run: Figures = {"fault": fault, "responder": responder, "seed": seed, "phase": phase}
        if case.peer:
            spans, healthy = probe.spans(), probe.healthy_since()
            run |= {
                "healthy": healthy and round(healthy - began, 2),
                "downtime": round(covered(span for page in spans.values() for span in page), 2),
                "pages": {name: round(covered(page), 2) for name, page in spans.items()},
                "restarts": subject.restarts(),
            }
        run |= _account(mayday, case, began) if mayday else {}
    told = (f"{key} {run[key]}" for key in ("opened", "diagnosed", "healthy", "downtime", "restarts") if key in run)
    progress(f"{responder}: {case.title}, {phase} s after a look: {', '.join(told)}")
    return run
