"""Writing to a terminal. Whatever came from a log or a file passes through here, and stays text."""

import json
from collections.abc import Sequence
from typing import Any

import click

from mayday.plain import one_line, visible


def say(text: str = "", err: bool = False) -> None:
    click.echo(visible(text), err=err)


def report(as_json: bool, data: Any, text: str) -> None:
    say(json.dumps(data, indent=2) if as_json else text)


def table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[one_line(cell, 160) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def say_diff(diff: str, err: bool = False) -> None:
    for line in visible(diff.replace("\r\n", "\n")).removesuffix("\n").split("\n"):
        click.secho(line, fg={"+": "green", "-": "red", "@": "cyan"}.get(line[:1]), err=err)
