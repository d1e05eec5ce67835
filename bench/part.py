"""What the parts of the benchmark share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import click

Figures = dict[str, Any]  # as they stand in the JSON


@dataclass(frozen=True)
class Plan:
    folder: Path  # empty, and removed afterwards
    seeds: int
    jobs: int
    models: bool
    quick: bool  # a few small runs, to see that a part works

    def size(self, whole: int, quick: int) -> int:
        return quick if self.quick else whole


@dataclass(frozen=True)
class Part:
    title: str
    measure: Callable[[Plan], Figures]
    tables: Callable[[Figures], str]


def progress(text: str) -> None:
    click.echo(f"  {text}", err=True)


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [head, ["---"] * len(head), *rows])


def middle(values: Iterable[float | None], form: str = "{:g}") -> str:
    known = [value for value in values if value is not None]
    return form.format(median(known)) if known else ""


def spread(values: Sequence[float], form: str = "{:g}") -> str:
    return " to ".join(dict.fromkeys(form.format(value) for value in (min(values), max(values))))
