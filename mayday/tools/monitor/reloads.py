"""Remembers on which states of the files the service's reload worked, and which it refused."""

import contextlib
from pathlib import Path

from pydantic import BaseModel

from mayday.disk import write_durably
from mayday.rules.health import RELOAD_CHECK, CheckResult
from mayday.rules.value import clip


class Memory(BaseModel):
    format: int = 1
    incident: str = ""
    worked: frozenset[str] = frozenset()  # the states of the files on which it worked in that incident
    failed: frozenset[str] = frozenset()
    refused: str | None = None  # the state, if its last run failed
    output: str = ""
    timed_out: bool = False
    left_down: bool | None = None  # no process served on after the refusal; None until the checks have told


class Reloads:
    def __init__(self, home: Path, writable: bool) -> None:
        self._file, self._writable = home / "reload.json", writable
        self._memory = Memory.model_validate_json(self._file.read_bytes()) if self._file.exists() else Memory()

    def _save(self) -> None:
        if self._writable:
            with contextlib.suppress(OSError):
                write_durably(self._file, self._memory.model_dump_json().encode())

    def remember(self, incident: str, state: str, failure: str | None, timed_out: bool = False) -> None:
        old = self._memory if self._memory.incident == incident else Memory()
        self._memory = Memory(
            incident=incident,
            worked=old.worked if failure or state in old.failed else old.worked | {state},
            failed=old.failed | {state} if failure else old.failed,
            refused=state if failure else None,
            output=failure or "",
            timed_out=timed_out,
        )
        self._save()

    def worked_on(self, incident: str, state: str) -> bool:
        return self._memory.incident == incident and state in self._memory.worked

    def failed_on(self, incident: str, state: str) -> bool:
        return self._memory.incident == incident and state in self._memory.failed

    def refusal(self, state: str) -> str | None:
        return self._memory.output if self._memory.refused == state else None

    def as_check(self, state: str, results: tuple[CheckResult, ...]) -> tuple[CheckResult, ...]:
        """An old process that serves on proves nothing about files that its reload refused."""
        memory = self._memory
        if memory.refused != state:
            return ()
        if memory.left_down is None:
            gone = ("down", "timeout") if memory.timed_out else ("down",)
            memory.left_down = any(result.symptom in gone for result in results)
            self._save()
        if not all(result.passed or result.advisory for result in results):
            return ()
        if memory.left_down:  # so this process is a new one, and it did start on these files
            memory.refused = None
            self._save()
            return ()
        detail = f"the reload refuses these files\n{clip(memory.output, 600)}"
        return (CheckResult(name=RELOAD_CHECK, symptom="reload", detail=detail),)
