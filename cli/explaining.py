"""A diagnosis, as the terminal shows it."""

from collections.abc import Iterator
from pathlib import Path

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
