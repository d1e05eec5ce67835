"""The service's reload, and the memory of which files it refused."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from mayday.config import Service
from mayday.disk import write_durably
from mayday.rules.health import RELOAD_CHECK, CheckResult
from mayday.rules.value import clip
from mayday.tools import commands, log_entries
from mayday.tools.vault import Vault


class Memory(BaseModel):
    format: int = 1
    accepted: list[tuple[str, str]] = []  # (incident, state) for which the reload worked
    refused: str | None = None
    output: str = ""
    left_down: bool | None = None  # no process served on after the refusal; None until the checks have told


class Reloader:
    def __init__(self, home: Path, vault: Vault, writable: bool) -> None:
        self._file, self._vault, self._writable = home / "reload.json", vault, writable
        self._memory = Memory.model_validate_json(self._file.read_bytes()) if self._file.exists() else Memory()

    def _save(self) -> None:
        if self._writable:
            with contextlib.suppress(OSError):
                write_durably(self._file, self._memory.model_dump_json().encode())

    def run(self, service: Service, incident: str, state: str, started: Callable[[int], None]) -> str | None:
        """Returns why it failed."""
        assert service.reload
        failure = commands.run(service.reload, service.root, service.reload_timeout, started).failure
        if failure:
            lines = failure.split("\n")
            short = log_entries.shortened(failure, str(service.root.resolve())) if len(lines) > 25 else failure
            failure = clip(self._vault.redact(short), 2500)
            self._memory = Memory(accepted=self._memory.accepted, refused=state, output=failure)
        else:
            earlier = [pair for pair in self._memory.accepted if pair[0] == incident and pair[1] != state]
            self._memory = Memory(accepted=[*earlier, (incident, state)])
        self._save()
        return failure

    def worked_on(self, incident: str, state: str) -> bool:
        return (incident, state) in self._memory.accepted

    def refusal(self, state: str) -> str | None:
        return self._memory.output if self._memory.refused == state else None

    def forget(self) -> None:
        self._memory = Memory()
        self._save()

    def as_check(self, state: str, results: tuple[CheckResult, ...]) -> tuple[CheckResult, ...]:
        """An old process that serves on proves nothing about files that its reload refused."""
        memory = self._memory
        if memory.refused != state:
            return ()
        if memory.left_down is None:
            memory.left_down = any(result.symptom == "down" for result in results)
            self._save()
        if not all(result.passed or result.advisory for result in results):
            return ()
        if memory.left_down:  # so this process is a new one, and it did start on these files
            self._memory = Memory(accepted=memory.accepted)
            self._save()
            return ()
        detail = f"the reload refuses these files\n{clip(memory.output, 600)}"
        return (CheckResult(name=RELOAD_CHECK, symptom="reload", detail=detail),)
