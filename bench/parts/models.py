"""What is a model worth? The faults that need one, for the society and the single agent, on the user's own endpoint."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

from bench.episode import episode
from bench.part import Figures, Part, Plan, table
from bench.parts.healing import WITH_MODEL, is_clean
from patient.faults import FAULTS

# The first six need text that no healthy generation had. For the last, the right answer is to change nothing.
NEED_A_MODEL = (
    "new-market",
    "retired-api",
    "cold-config-typo",
    "cold-syntax",
    "cold-code-typo",
    "cold-logic",
    "provider-outage",
)
QUICK_FAULTS = ("cold-config-typo",)


def measure(plan: Plan) -> Figures:
    with ProcessPoolExecutor(plan.jobs) as pool:
        running = [
            pool.submit(episode, plan.folder, name, make, fault, seed)
            for seed in range(plan.size(plan.seeds, 1))
            for fault in (QUICK_FAULTS if plan.quick else NEED_A_MODEL)
            for name, make in WITH_MODEL.items()
        ]
        try:
            return {"runs": [each.result() for each in running]}
        finally:
            pool.shutdown(cancel_futures=True)


def _totals(runs: Sequence[Figures]) -> list[object]:
    curable = [run for run in runs if FAULTS[run["fault"]].fixable]
    beyond = [run for run in runs if not FAULTS[run["fault"]].fixable]
    return [
        f"{sum(map(is_clean, curable))} of {len(curable)}",
        f"{sum(not run['harmed'] and not run['trials'] for run in beyond)} of {len(beyond)}",
        sum(run["harmed"] for run in runs),
        *(sum(run[key] for run in runs) for key in ("trials", "reloads", "requests", "failed_requests", "tokens")),
    ]


def _row(run: Figures) -> list[object]:
    harm = "; ".join(run["harm"])[:120] or "none"
    named = [f"`{run['fault']}`", run["seed"], run["responder"], ", ".join(run["statuses"])]
    return [*named, "yes" if run["healed"] else "no", harm, run["requests"], run["tokens"]]


def tables(figures: Figures) -> str:
    runs: list[Figures] = figures["runs"]
    totals = [[name, *_totals([run for run in runs if run["responder"] == name])] for name in WITH_MODEL]
    costs = ("trials", "reloads", "requests", "of which failed", "tokens")
    return "\n\n".join(
        [
            table(("responder", "cured, no harm", "rightly left alone", "runs with harm", *costs), totals),
            table(("fault", "seed", "responder", "status", "cured", "harm", "requests", "tokens"), map(_row, runs)),
        ]
    )


PART = Part("What is a model worth?", measure, tables)
