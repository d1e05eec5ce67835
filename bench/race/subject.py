"""What a race needs of the service that it breaks."""

from pathlib import Path
from typing import Protocol

from bench.probe import Page


class Subject(Protocol):
    folder: Path  # has room for the responder's own files
    pages: dict[str, Page]  # the probe and every responder check these
    pid_file: Path
    restart_command: list[str]

    def description(self) -> dict[str, object]:
        """The keys of mayday.toml that say what the service is. They hold no check, no timing and no right."""

    def requests(self) -> int:
        """How often its pages have been asked for, by its own count."""

    def strike(self) -> float:
        """Breaks it, and returns the moment at which it did."""

    def roll_back(self) -> None:
        """Puts back the version from before the fault, and restarts it."""

    def restarts(self) -> int:
        """By its own count, without the one that was part of the fault. A start that failed counts too."""

    def close(self) -> None: ...
