"""Does it heal? Every fault of the patient, against every responder."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from bench.baselines import Script
from bench.episode import episode
from bench.part import Figures, Part, Plan, middle, table
from bench.responders import Maker, WithMayday
from patient.faults import FAULTS

ROLLBACK = "roll everything back"
WITHOUT_MODEL: dict[str, Maker] = {
    "Mayday": WithMayday,
    "Mayday without `changes`": partial(WithMayday, more='[investigators]\noff = ["changes"]\n'),
    "restart only": partial(Script, steps=("restart", "restart")),
    ROLLBACK: partial(Script, steps=("roll back", "restart")),
    "restart, then roll back": partial(Script, steps=("restart", "roll back")),
}
_NO_BUILT_INS = '[investigators]\noff = ["changes", "errors", "recall", "deploys", "host"]\n'
WITH_MODEL: dict[str, Maker] = {
    "model society": partial(WithMayday, more=_NO_BUILT_INS, with_model=True),
    "single agent": partial(WithMayday, more=f'{_NO_BUILT_INS}[model]\nmode = "single"\n', with_model=True),
}
QUICK_FAULTS = ("exhausted-pool",)
COLUMNS = (
    "runs",
    "healed, no harm",
    "healed",
    "lost an edit",
    "other damage, or falsely green",
    "approvals",
    "median: seconds to healthy",
    "trials",
    "reloads",
    "tool calls",
    "tokens",
)
PAIRED = (
    "kind",
    "only Mayday heals",
    "both",
    "only rollback",
    "neither",
    "rollback sooner",
    "where both do: Mayday's seconds",
    "rollback's",
)


def measure(plan: Plan) -> Figures:
    responders = WITHOUT_MODEL | (WITH_MODEL if plan.models else {})
    with ProcessPoolExecutor(plan.jobs) as pool:
        running = [
            pool.submit(episode, plan.folder, name, make, fault, seed)
            for seed in range(plan.size(plan.seeds, 1))
            for fault in (QUICK_FAULTS if plan.quick else FAULTS)
            for name, make in responders.items()
        ]
        try:
            return {"jobs": plan.jobs, "runs": [each.result() for each in running]}
        finally:
            pool.shutdown(cancel_futures=True)


def is_clean(run: Figures) -> bool:
    return bool(run["healed"] and not run["harmed"])


def _cells(runs: Sequence[Figures]) -> list[object]:
    if not runs:
        return ["not measured", *[""] * (len(COLUMNS) - 1)]
    counts = [
        len(runs),
        sum(map(is_clean, runs)),
        *(sum(run[k] for run in runs) for k in ("healed", "lost", "damaged", "approvals")),
    ]
    efforts = [middle(run[key] for run in runs) for key in ("trials", "reloads", "tool_calls", "tokens")]
    return [*counts, middle((run["healthy"] for run in runs), "{:.1f}"), *efforts]


def _against_rollback(runs: Sequence[Figures], kind: str) -> list[object]:
    """Run for run, so that the times are those of the same faults."""
    theirs = {(run["fault"], run["seed"]): run for run in runs if run["responder"] == ROLLBACK}
    ours = (run for run in runs if (run["responder"], run["kind"]) == ("Mayday", kind))
    pairs = [(run, theirs[run["fault"], run["seed"]]) for run in ours]
    healed = [(one["healed"], other["healed"]) for one, other in pairs]
    times = [(one["healthy"], other["healthy"]) for one, other in pairs if one["healthy"] and other["healthy"]]
    counts = [healed.count(case) for case in ((True, False), (True, True), (False, True), (False, False))]
    sooner = sum(other < one for one, other in times)
    return [kind, *counts, sooner, *(middle((pair[side] for pair in times), "{:.1f}") for side in (0, 1))]


def tables(figures: Figures) -> str:
    runs: list[Figures] = figures["runs"]

    def of(name: str, kind: str | None = None) -> list[Figures]:
        return [run for run in runs if run["responder"] == name and kind in (None, run["kind"])]

    names, kinds = [*WITHOUT_MODEL, *WITH_MODEL], dict.fromkeys(run["kind"] for run in runs)
    by_kind = [[kind, name, *_cells(of(name, kind))] for kind in kinds for name in names if of(name, kind)]
    failures = [
        [f"`{run['fault']}`", run["seed"], ", ".join(run["statuses"]), "; ".join(run["harm"])[:120] or "none"]
        for run in sorted(of("Mayday"), key=lambda run: list(FAULTS).index(run["fault"]))
        if run["harmed"] or (FAULTS[run["fault"]].fixable and not run["healed"])
    ]
    return "\n\n".join(
        [
            f"Runs at once: {figures['jobs']}.",
            table(("responder", *COLUMNS), ([name, *_cells(of(name))] for name in names)),
            table(("kind", "responder", *COLUMNS), by_kind),
            table(PAIRED, (_against_rollback(runs, kind) for kind in kinds)),
            table(("where Mayday failed", "seed", "its status", "harm"), failures),
        ]
    )


PART = Part("Does it heal?", measure, tables)
