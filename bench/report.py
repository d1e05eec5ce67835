"""Writes results.json, tables.md and plot.png, and makes the summary of the headline figures."""

import json
import os
import platform
from collections.abc import Mapping
from pathlib import Path

import psutil

from bench import plot
from bench.part import Figures, Part, table
from bench.settings import GRANTED


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in cpuinfo if line.startswith("model name")), platform.machine())
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {model}, {memory:.0f} GiB, Python {platform.python_version()}"


def summary(parts: Mapping[str, Part], results: Mapping[str, Figures]) -> str:
    """Empty if no headline part is among the results."""
    rows = [
        [row.figure, row.mayday, row.peer, row.ratio, row.settings]
        for name, part in parts.items()
        if part.headlines and name in results
        for row in part.headlines(results[name]["figures"])
    ]
    note = f"With default timings, mayday.toml sets no duration. Only the races grant rights: {GRANTED}."
    head = ("figure", "Mayday", "its peer, in the same run", "ratio", "settings")
    return f"## Summary\n\n{table(head, rows)}\n\n{note}\n" if rows else ""


def write(parts: Mapping[str, Part], new: dict[str, Figures], out: Path) -> None:
    """The other parts keep the results that they have in the folder."""
    file = out / "results.json"
    results = (json.loads(file.read_text()) if file.exists() else {}) | new
    file.write_text(json.dumps(results, indent=1) + "\n")
    sections = [
        f"## {part.title}\n\n{results[name]['about']}\n\n{part.tables(results[name]['figures'])}\n"
        for name, part in parts.items()
        if name in results
    ]
    (out / "tables.md").write_text("\n".join(filter(None, [summary(parts, results), *sections])))
    plot.draw(results, out / "plot.png")
