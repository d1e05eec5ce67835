"""The `diagnose` tool. It looks at a service once, and changes nothing."""

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

from mayday.rules.diagnosis.categories import error_shape
from mayday.rules.diagnosis.conclusion import conclude
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.runbooks import Advice, advised, covers
from mayday.rules.diagnosis.symptoms import LoggedError, Symptoms, crash_among, gist
from mayday.rules.fixes.difference import MOST_DIFFERENCES
from mayday.rules.fixes.sampling import Tally
from mayday.rules.health import CheckResult
from mayday.rules.value import clip
from mayday.tools.api.messages import Diagnosed
from mayday.tools.probes import finders, lifecycle
from mayday.tools.reading.differences import differences_from
from mayday.tools.reading.inspecting import declared_actions
from mayday.tools.reading.searching import runbook_search
from mayday.tools.site import Site

MOST_ERRORS = 8
RECENT_SECONDS = 2


def diagnose(site: Site) -> Diagnosed:
    """Runs the checks and the probes, and says what is wrong."""
    monitor = site.monitor
    marks = monitor.logs.marks(with_commands=True)
    health = monitor.recent_failure(RECENT_SECONDS) or monitor.health()
    provoked = {error_shape(text) for _, text, _ in monitor.logs.errors(marks, MOST_ERRORS)}
    errors = monitor.errors_since_healthy(health.state, MOST_ERRORS)
    healthy = site.generations.newest_first
    differences = differences_from(site, healthy[0]) if healthy else []
    earlier = differences_from(site, healthy[1]) if healthy[1:] and not differences else []
    symptoms = Symptoms(
        health=health,
        errors=tuple(LoggedError(source, text, times, error_shape(text) in provoked) for source, text, times in errors),
        differences=tuple(differences[:MOST_DIFFERENCES]),
        earlier_differences=tuple(earlier[:MOST_DIFFERENCES]),
        more_differences=len(differences) > MOST_DIFFERENCES,
        crash=crash_among(monitor.last_words(health.state)),
        seen_healthy=bool(healthy),
    )
    findings, tally = _probe(site, symptoms)
    if health.healthy:  # an alert brought Mayday here, so what it finds explains no failing check
        findings = [each.model_copy(update={"certainty": min(each.certainty, 0.4)}) for each in findings]
    elif health.is_unknown:
        findings.append(_unread(health.failing[0]))
    elif tally.is_intermittent and tally.is_too_rare:
        findings.append(_too_rare(tally))
    diagnosis = conclude(symptoms, findings, declared_actions(site), tally, _runbook_advice(site, symptoms))
    return Diagnosed(health=health, diagnosis=diagnosis)


def _probe(site: Site, symptoms: Symptoms) -> tuple[list[Finding], Tally]:
    """Returns what the probes find, and how often the failing checks fail."""
    if lifecycle.frozen_process(site, symptoms.health):  # whatever asks it anything would only wait for a timeout
        return finders.find(site, symptoms, finders.FINDERS.keys() - finders.CONNECTING), Tally()
    pool, deadline, tally = ThreadPoolExecutor(1), time.monotonic() + finders.PATIENCE, Tally()
    measured = pool.submit(site.monitor.measure, symptoms.health)
    pool.shutdown(wait=False)
    findings = finders.find(site, symptoms)
    with contextlib.suppress(TimeoutError):  # slow samples still count for the trials, but nobody waits for them here
        tally = measured.result(max(0, deadline - time.monotonic()))
    return findings, tally


def _unread(check: CheckResult) -> Finding:
    return Finding(
        layer="host",
        kind="unread_log",
        certainty=0.99,
        summary=f"The check {check.name} cannot tell whether the service is well. {clip(check.detail, 300)}",
        next=("Let Mayday's user read that log, or correct `logs` in mayday.toml.",),
        rules_out_edits=True,
        reload_may_help=False,
        cure_words=(),
    )


def _too_rare(tally: Tally) -> Finding:
    summary = f"A failure in {tally.failures} of {tally.samples} checks is too rare for a trial to prove any fix."
    return Finding(layer="unknown", kind="too_rare", certainty=0.49, summary=summary)


def _runbook_advice(site: Site, symptoms: Symptoms) -> Advice | None:
    if symptoms.telling is None:
        return None
    error, checks = gist(symptoms.telling.text), " ".join(check.name for check in symptoms.health.failing)
    for passage in runbook_search(site, f"{error} {checks}").passages:
        if covers(f"{passage.heading}\n{passage.text}", error, checks):
            heading = f", under “{passage.heading}”," if passage.heading else ""
            step = f"The runbook {passage.path}{heading} says: {clip(' '.join(passage.text.split()), 500)}"
            return Advice(step, advised(passage.text, declared_actions(site)))
    return None
