"""Breaking the demo's patient. No incident is told: Mayday learns of a fault from its checks alone."""

import functools
import json
import os
import subprocess
import sys
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Query

from mayday.tools.commands import environment
from web.context import require_token

router = APIRouter(prefix="/api/demo", dependencies=[Depends(require_token)])
IN_PLACE = 3  # the patient's exit status
PATIENCE_SECONDS = 120


class Fault(NamedTuple):
    name: str
    title: str
    kind: str


def patient_url() -> str | None:
    """None outside `mayday demo`."""
    return os.environ.get("MAYDAY_DEMO_URL")


def _folder() -> str:
    if folder := os.environ.get("MAYDAY_DEMO_FOLDER"):
        return folder
    raise HTTPException(404, "only `mayday demo` has a patient")


def _patient(*arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "patient", *arguments]
    try:
        done = subprocess.run(
            command, env=environment(), capture_output=True, text=True, timeout=PATIENCE_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise HTTPException(504, "the patient did not answer") from None
    if done.returncode:
        raise HTTPException(409 if done.returncode == IN_PLACE else 500, done.stderr.strip().rpartition("\n")[2])
    return done.stdout


@functools.cache
def _catalogue() -> tuple[Fault, ...]:
    # A cold fault must be there before the first patrol, which no button can arrange.
    listed = json.loads(_patient("faults"))
    return tuple(Fault(each["name"], each["title"], each["kind"]) for each in listed if not each["cold"])


def faults() -> tuple[Fault, ...]:
    """The first eight first; none outside the demo. Like `inject` and `reset`, it blocks."""
    return _catalogue() if patient_url() else ()


def inject(name: str, seed: int = 0) -> None:
    """Raises HTTPException, with a `detail` to show: 404 for an unknown fault, 409 for one that is in place."""
    folder = _folder()
    if name not in [fault.name for fault in faults()]:
        raise HTTPException(404, "there is no such fault; GET /api/demo lists them")
    _patient("inject", folder, name, "--seed", str(seed))


def reset() -> None:
    """The way out of a fault that Mayday cannot heal."""
    _patient("reset", _folder())


@router.get("")
def show_demo() -> dict[str, Any]:
    _folder()
    titles = {fault.name: fault.title for fault in faults()}
    return {"patient": patient_url(), "faults": list(titles), "titles": titles}


@router.post("/faults/{name}", status_code=202)
def inject_fault(name: str, seed: Annotated[int, Query(ge=0, lt=2**32)] = 0) -> dict[str, Any]:
    inject(name, seed)
    return {"fault": name}


@router.post("/reset", status_code=202)
def reset_patient() -> dict[str, Any]:
    reset()
    return {"reset": True}
