"""What `mayday replay` shows: the steps, the debugger, and why a history does not replay."""

import json
import os
import pdb
import re
import sys
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import click
from pydantic_core import to_jsonable_python
from temporalio.client import WorkflowHistory
from temporalio.workflow import NondeterminismError

from mayday.errors import UsageError
from temporal_client.histories import Found, has_ended
from worker.replay import ReplayedStep, replay, workflow_type

REMEDY = (
    "Replay it with the version of Mayday that recorded it. If you changed the workflow, put the change behind "
    "`workflow.patched(...)`, or let open incidents close before you upgrade."
)
_MISMATCH = re.compile(r"(activity|child workflow) (type|id)\b[^']*'([^']*)' does not match[^']*'([^']*)'", re.I)


def plain(text: str) -> str:
    """A history holds text from logs, which must not steer the terminal."""
    return "".join(char if char.isprintable() else " " for char in text)


def say(text: str = "") -> None:
    try:
        click.echo(text)
    except BrokenPipeError:  # raised inside the workflow, it would read as the workflow's failure
        os._exit(141)


class _Debugger(pdb.Pdb):
    """Stops only in the workflows and in the rules that they call."""

    def is_skipped_module(self, module_name: str) -> bool:
        name = module_name or ""
        return name == "workflows.presets" or not name.startswith(("workflows.", "mayday."))

    def stop_here(self, frame: FrameType) -> bool:
        return not self.is_skipped_module(frame.f_globals.get("__name__", "")) and super().stop_here(frame)

    def user_exception(self, frame: FrameType, exc_info: Any) -> None:
        if not issubclass(exc_info[0], StopIteration):  # which is how every `await` ends
            super().user_exception(frame, exc_info)

    def set_quit(self) -> None:
        say("Stopped before the end.")
        os._exit(1)


@dataclass
class Narrator:
    stop_at: str | None = None  # a step's number, or a name
    quiet: bool = False
    verbose: bool = False
    steps: int = 0
    stopped: bool = False
    last: ReplayedStep | None = None
    outcomes: Counter[str] = field(default_factory=Counter)

    def hear(self, step: ReplayedStep) -> None:
        self.steps, self.last = self.steps + 1, step
        stop = self.stop_at in (str(self.steps), step.name)
        if stop or not self.quiet:
            line = f"{self.steps:>4}  {step.at:%H:%M:%S.%f}"[:-3] + f"  {step.kind:<8}  {step.name:<18}  {step.text}"
            say(plain(line).rstrip())
            for argument in step.arguments if self.verbose else ():
                say(f"{'':20}{json.dumps(to_jsonable_python(argument, fallback=repr))}")
        if stop:
            self.stopped = True
            say("In the debugger: `p NAME` prints, `up` goes to the caller, `c` goes on, `q` quits.")
            _Debugger(skip=["*"], nosigint=True).set_trace()

    async def follow(self, history: WorkflowHistory) -> None:
        began = history.events[0].event_time.ToDatetime()
        if not self.quiet:
            say(plain(f"{history.workflow_id}: {workflow_type(history)}, from {began:%Y-%m-%d %H:%M:%S} UTC"))
        self.last = None
        failure = await replay(history, self.hear)
        self.outcomes["failed" if failure else "replayed"] += 1
        if failure:
            say(plain(f"{history.workflow_id} does not replay."))
            for line in explain(failure, self.last and f"{self.steps} ({self.last.name})"):
                say(f"  {plain(line)}")
        elif not has_ended(history) and not self.quiet:
            say(f"{'':20}(it was still running when this history was taken)")

    async def follow_all(self, family: AsyncIterator[Found]) -> None:
        async for found in family:
            if found.history:
                await self.follow(found.history)
            elif self.outcomes:
                self.outcomes["gone"] += 1
                say(plain(f"{found.run.workflow_id}: Temporal dropped this history before it was archived"))

    def conclude(self) -> None:
        if self.stop_at and not self.stopped and not self.outcomes["failed"]:
            raise UsageError(f"it replays, but none of its {self.steps} steps is {self.stop_at!r}")
        replayed, failed, gone = (self.outcomes[outcome] for outcome in ("replayed", "failed", "gone"))
        counted = f"{replayed} of {replayed + failed} histor{'y' if replayed + failed == 1 else 'ies'}"
        say(f"Replayed {counted} in {self.steps} steps" + (f"; {gone} more are gone." if gone else "."))
        sys.exit(1 if failed else 0)


def explain(failure: Exception, last_step: str | None) -> list[str]:
    text = str(failure)
    found = re.search(r'message: "((?:[^"\\]|\\.)*)"', text)
    said = (found[1].replace("\\n", " ").replace('\\"', '"').replace("\\'", "'") if found else text)[:600]
    where = f"after step {last_step}" if last_step else "before its first step"
    if not isinstance(failure, NondeterminismError) and "TMPRL1100" not in text:
        if "decod" in said.lower() or "validation error" in said:
            cause = f"Today's code cannot read a value in the history, {where}. A new field needs a default."
        else:
            cause = f"Today's code failed {where}, or the history is damaged."
        return [cause, f"Temporal says: {said}"]
    if mismatch := _MISMATCH.search(said):
        thing, part, then, today = mismatch.groups()
        detail = f"The history has the {thing.lower()} {then!r} here, but the code asks for {today!r}."
        detail += " A step was added or removed before it." if (thing.lower(), part) == ("activity", "id") else ""
    elif "No command scheduled" in said:
        detail = "The history goes on with a step that the code no longer takes."
    else:
        detail = "The code takes another kind of step here than the history has."
    return [
        f"Today's code takes another path than the code that ran, at or just before step {last_step or 1}.",
        detail,
        "Temporal calls this non-determinism: a workflow in this state could not go on under today's code.",
        REMEDY,
        f"Temporal says: {said}",
    ]
