"""What the parts of the benchmark share."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import click

Figures = dict[str, Any]  # as they stand in the JSON


@dataclass(frozen=True)
class Plan:
    folder: Path  # empty, and removed afterwards
    seeds: int
    jobs: int
    models: bool
    quick: bool  # a few small runs, to see that a part works
    mayday: Sequence[str]  # the command that runs it
    runs: int  # of each fault, in a race
    faults: Sequence[str]  # to race on; if there are none, all
    ward_faults: Sequence[str]  # the same, in the wards
    skip_soak: bool

    def size(self, whole: int, quick: int) -> int:
        return quick if self.quick else whole


class Headline(NamedTuple):
    """One row of the summary."""

    figure: str
    mayday: str
    settings: str
    peer: str = ""
    ratio: str = ""


@dataclass(frozen=True)
class Part:
    title: str
    measure: Callable[[Plan], Figures]
    tables: Callable[[Figures], str]
    headlines: Callable[[Figures], list[Headline]] | None = None


def progress(text: str) -> None:
    click.echo(f"  {text}", err=True)


def table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [head, ["---"] * len(head), *rows])


def middle(values: Iterable[float | None], form: str = "{:g}") -> str:
    known = [value for value in values if value is not None]
    return form.format(median(known)) if known else ""


def shown(value: float | None, form: str = "{:.2f}") -> str:
    return "not measured" if value is None else "never" if math.isinf(value) else form.format(value)


def ratio(ours: float | None, theirs: float | None) -> str:
    return f"{ours / theirs:.2f}" if ours is not None and theirs and math.isfinite(ours + theirs) else ""


def spread(values: Sequence[float], form: str = "{:g}") -> str:
    return " to ".join(dict.fromkeys(form.format(value) for value in (min(values), max(values))))
