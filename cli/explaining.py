"""A diagnosis, as the terminal shows it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mayday.explanation import HINT_ON_RECORD, Explanation
from mayday.plain import one_line


def diagnosis_lines(told: Explanation | None, indent: str = "") -> Iterator[str]:
    if told:
        yield indent + one_line(f"{told.headline} {told.basis}")
        for label, items in told.sections:
            yield f"{indent}  {label}:"
            yield from (f"{indent}    {one_line(item)}" for item in items)


def hint_warning(config: Path) -> str:
    """Says that nobody will read a hint, if that is so. It says nothing if the settings cannot be read."""
    from mayday.config import ConfigError, load
    from mayday.models.chain import chains

    try:
        return "" if chains(load(config, local=False, outward=False)) else HINT_ON_RECORD
    except ConfigError:
        return ""


def status_line(incident: dict[str, Any]) -> str:
    """The status of an incident's view, with what a person must know beside it."""
    parts = [incident["status"]]
    if incident["taken_by"] and not incident["closed_at"]:
        parts.append(f"{incident['taken_by']} has it")
    if incident["closing_at"]:
        left = (datetime.fromisoformat(incident["closing_at"]) - datetime.now(UTC)).total_seconds()
        parts.append(f"checks pass again; closing in {max(0, left):.0f} s")
    if incident["undone_at"]:
        parts.append("its fix was undone")
    if incident["trouble"]:
        parts.append(incident["trouble"])
    return one_line("; ".join(parts), 600)
