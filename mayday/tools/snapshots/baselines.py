"""What the probes saw while the service was healthy. Each probe keeps one small model, under its own name."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from mayday.disk import write_durably

Baseline = TypeVar("Baseline", bound=BaseModel)


class _Draft(threading.local):
    baselines: dict[str, BaseModel] | None = None


class Baselines:
    """A baseline is learned again within minutes, so one that is lost or cannot be read counts as not yet learned."""

    def __init__(self, home: Path, writable: bool) -> None:
        self._folder, self._writable = home / "baselines", writable
        self._known: dict[str, BaseModel] = {}
        self.learned: tuple[object, float] = (None, 0)  # in which state of the service, and at what monotonic time
        self.was_put_off = False  # the last renewal met a restart, and was thrown away
        self._draft = _Draft()

    @contextlib.contextmanager
    def drafting(self) -> Iterator[dict[str, BaseModel]]:
        """Yields a draft that takes every baseline which this thread puts. Other threads do not see the draft."""
        self._draft.baselines = {}
        try:
            yield self._draft.baselines
        finally:
            self._draft.baselines = None

    def get(self, name: str, model: type[Baseline]) -> Baseline | None:
        if isinstance(known := (self._draft.baselines or {}).get(name, self._known.get(name)), model):
            return known
        try:
            return model.model_validate_json((self._folder / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, name: str, baseline: BaseModel) -> None:
        if self._draft.baselines is not None:
            self._draft.baselines[name] = baseline
        elif self._writable and self._known.get(name) != baseline:
            self._known[name] = baseline
            with contextlib.suppress(OSError):
                self._folder.mkdir(mode=0o700, exist_ok=True)
                write_durably(self._folder / f"{name}.json", baseline.model_dump_json().encode(), flush=False)
