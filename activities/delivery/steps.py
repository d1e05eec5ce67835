"""Each step acts only while the incident's drift in the store is open and names it as the next step.

Anyone who can reach Temporal can start the workflow, so its input says only which incident to read.
"""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from activities.host import Ref, announce, host, log, stored, tool
from mayday.rules import events
from mayday.rules.delivery import request
from mayday.rules.delivery.drift import DeliveryStep, Drift
from mayday.rules.events import Note
from mayday.store.incident import diagnoses, drifts, incidents
from mayday.tools.api import table
from mayday.tools.api.client import ToolRefused
from mayday.tools.api.delivery import Delivered

TRIED_FOR_SECONDS = 7 * 86400
_NEXT: dict[DeliveryStep, DeliveryStep] = {"culprit": "branch", "branch": "request", "request": "done"}
_LACKING: dict[DeliveryStep, str] = {
    "culprit": "The bad commit has not been named",
    "branch": "No branch has been pushed",
    "request": "No pull request has been opened",
}


async def record_drift(ref: Ref, op: str) -> None:
    """Runs as a fix is kept, so that the `resolved` notice can tell of the drift. It asks nothing outside this host."""
    try:
        drift = (await tool(table.drift_of, ref.service, op=op)).drift
    except ToolRefused as error:  # the fix is in place all the same
        log.warning("cannot tell whether %s differs from its repository: %s", ref.service, error)
        return
    if drift is None:
        return
    if await stored(drifts.begin, drift):
        announce(ref.incident, drift.summary)


@activity.defn(name="name_culprit")
async def name_culprit(ref: Ref) -> bool:
    async def act(drift: Drift) -> Delivered:
        briefs = [event.data for event in await stored(incidents.events, ref.incident) if event.kind == "brief"]
        errors = [error for brief in briefs[:1] for error in brief["errors"]]
        errors += [check["detail"] for brief in briefs[:1] for check in brief["health"]["checks"] if check["detail"]]
        return await tool(table.find_culprit, ref.service, drift=drift, errors=errors)

    return await _take_step(ref, "culprit", act)


@activity.defn(name="push_branch")
async def push_branch(ref: Ref) -> bool:
    return await _take_step(ref, "branch", lambda drift: tool(table.push_branch, ref.service, drift=drift))


@activity.defn(name="open_request")
async def open_request(ref: Ref) -> bool:
    async def act(drift: Drift) -> Delivered:
        if not drift.branch:
            return Delivered()
        diagnosis = diagnoses.of(await stored(incidents.get, ref.incident))
        recorded = await stored(incidents.events, ref.incident)
        proof = [event.text for event in recorded if event.kind in ("verdict", "approved", "committed", "kept")]
        text = request.description(drift, diagnosis, proof)
        return await tool(table.open_request, ref.service, drift=drift, description=text)

    return await _take_step(ref, "request", act)


async def _take_step(ref: Ref, step: DeliveryStep, act: Callable[[Drift], Awaitable[Delivered]]) -> bool:
    """Returns whether the step has a result. It fails, to be retried, for as long as that can help."""
    incident = await stored(incidents.get, ref.incident)
    drift = drifts.of(incident)
    if (
        not incident
        or not drift
        or incident.service != ref.service
        or not host().config.current.service_named(ref.service)
    ):
        return False
    if drift.is_open and drift.step == step:
        done = await act(drift)
        changes, note = _outcome(step, drift, done)
        key = "ended" if "step" in changes else "failing"
        if await stored(drifts.advance, ref.incident, step, changes, key, note) and note:
            announce(ref.incident, note.text)
        if done.needless:
            await stored(drifts.move, ref.service, ref.incident, "unfounded")
        if "step" not in changes:
            raise ApplicationError(changes["problem"], category=ApplicationErrorCategory.BENIGN)
        drift = drift.model_copy(update=changes)
    return bool({"culprit": drift.culprit, "branch": drift.branch, "request": drift.request}[step])


def _outcome(step: DeliveryStep, drift: Drift, done: Delivered) -> tuple[dict[str, Any], Note | None]:
    if done.problem:
        final = done.final or time.time() > drift.since + TRIED_FOR_SECONDS
        problem = f"{_LACKING[step]}{'' if final else ' yet'}: {done.problem.rstrip('.')}."
        # A fix made of edits can be pushed although its culprit is unknown.
        then = "branch" if step == "culprit" and not drift.is_rollback else "done"
        note = events.Undelivered(final=final).note("courier", problem)
        return {"problem": problem} | ({"step": then} if final else {}), note
    changes: dict[str, Any] = {"problem": None, "step": _NEXT[step]}
    if done.culprit:
        return changes | {"culprit": done.culprit}, events.CulpritNamed(culprit=done.culprit).note(
            "courier", done.culprit.text
        )
    if done.branch:
        text = f"pushed the fix as the branch {done.branch.name}"
        return changes | {"branch": done.branch}, events.BranchPushed(branch=done.branch).note("courier", text)
    if done.request:
        text = f"opened a pull request: {done.request}"
        return changes | {"request": done.request}, events.RequestOpened(url=done.request).note("courier", text)
    return changes, None
