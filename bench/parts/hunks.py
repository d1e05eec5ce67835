"""One bad edit among 64, with and without an error that points at it."""

import contextlib
import random
from pathlib import Path

from bench import timeline
from bench.driver import Mayday
from bench.part import Figures, Part, Plan, progress, spread, table
from bench.small_service import SmallService

FILES, HUNKS = 8, 64
CLUES = {"nothing": "", "its file": " in {file}", "its line": " in {file}:{line}"}
SEEDS = 8


class Edited(SmallService):
    """Has `files` files, which share the edits between them. One of the edits breaks it."""

    def __init__(self, root: Path, files: int, bad: int, clue: str) -> None:
        self._files, self._bad, self._clue = files, bad, clue
        super().__init__(root)
        self.write_files(range(0))

    def text(self, file: int, edited: range | set[int]) -> str:
        hunks = range(file, HUNKS, self._files)
        return "".join(f"knob{hunk} = {2 if hunk in edited else 1}\n\nfixed{hunk} = on\n\n" for hunk in hunks)

    def write_files(self, edited: range | set[int]) -> None:
        for file in range(self._files):
            self.replace(f"part{file}.conf", self.text(file, edited))

    def holds(self, edited: set[int]) -> bool:
        return all((self.root / f"part{n}.conf").read_text() == self.text(n, edited) for n in range(self._files))

    def error(self) -> str | None:
        file = self.root / f"part{self._bad % self._files}.conf"
        if not file.exists() or f"knob{self._bad} = 2\n" not in file.read_text():
            return None
        return "request failed" + self._clue.format(file=file.name, line=self._bad // self._files * 4 + 1)


def measure(plan: Plan) -> Figures:
    cases = [("nothing", FILES), ("its line", FILES), ("its file", HUNKS), ("its file", FILES)]
    with contextlib.closing(Mayday(plan.folder)) as mayday:
        runs = [
            _run(mayday, f"case{number}-{seed}", clue, files, random.Random(seed).randrange(HUNKS))
            for number, (clue, files) in enumerate(cases[: plan.size(len(cases), 2)])
            for seed in range(plan.size(SEEDS, 1))
        ]
    return {"runs": runs}


def _run(mayday: Mayday, name: str, clue: str, files: int, bad: int) -> Figures:
    with contextlib.closing(Edited(mayday.folder / name, files, bad, CLUES[clue])) as service:
        mayday.watch(service.table(config=["part*.conf"], reload=None, quiet="200ms"), [name])
        before = mayday.incidents(1)
        service.write_files(range(HUNKS))
        incident = mayday.await_ending(before[0] if before else None)
        run = {"clue": clue, "files": files, "bad": bad, "trials": timeline.trials(incident)}
        run["right"] = service.holds(set(range(HUNKS)) - {bad})
    progress(f"the error names {clue}, {files} files: {run['trials']} trials")
    return run


def tables(figures: Figures) -> str:
    rows = []
    for clue, files in dict.fromkeys((run["clue"], run["files"]) for run in figures["runs"]):
        runs = [run for run in figures["runs"] if (run["clue"], run["files"]) == (clue, files)]
        right = f"{sum(run['right'] for run in runs)} of {len(runs)}"
        rows.append([clue, HUNKS // files, spread([run["trials"] for run in runs]), right])
    return table(("the error names", "edits in each file", "trials", "only the bad edit undone"), rows)


PART = Part("One bad edit among 64", measure, tables)
