"""The tables of the races, and their rows in the summary."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from bench import timeline
from bench.part import Figures, Headline, ratio, shown, table
from bench.probe import EVERY_SECONDS, SLOW_SECONDS
from bench.race.cases import CASES, MAYDAY
from bench.settings import CHECK_TIMEOUT, GRANTED, INTERVAL

MEASURES = {"healthy": "seconds until healthy for good", "downtime": "seconds with a page down", "restarts": "restarts"}
SETTINGS = f"default timings; a look every {INTERVAL} s"


def _median(values: Iterable[float | None]) -> float | None:
    """A run that never got there counts as the longest, and is not left out."""
    known = [math.inf if value is None else value for value in values]
    return median(known) if known else None


def _runs(figures: Figures, fault: str | None = None, responder: str | None = MAYDAY) -> list[Figures]:
    return [run for run in figures["runs"] if fault in (None, run["fault"]) and run["responder"] == responder]


def _raced(figures: Figures) -> list[str]:
    return [fault for fault, case in CASES.items() if case.peer and _runs(figures, fault)]


def _pair(figures: Figures, fault: str, key: str) -> list[str]:
    """Mayday's median, the peer's, and their ratio."""
    ours, theirs = (_median(run[key] for run in _runs(figures, fault, who)) for who in (MAYDAY, CASES[fault].peer))
    form = "{:g}" if key == "restarts" else "{:.2f}"
    return [shown(ours, form), shown(theirs, form), ratio(ours, theirs)]


def _pages(figures: Figures, fault: str) -> str:
    names, rows = list(_runs(figures, fault)[0]["pages"]), []
    for who in (MAYDAY, CASES[fault].peer):
        if runs := _runs(figures, fault, who):
            rows.append([who, *(shown(_median(run["pages"][name] for run in runs)) for name in names)])
    return table((f"{CASES[fault].title}: seconds for which each page was down", *names), rows)


def _diagnosis(title: str, runs: Sequence[Figures]) -> list[object]:
    each = ", ".join(shown(_median([run["diagnosed"]])) for run in runs)
    return [title, shown(_median(run["diagnosed"] for run in runs)), each]


def _own(runs: Iterable[Figures]) -> float | None:
    return _median(timeline.own(run["seconds"]) for run in runs if run["seconds"])


def _share(title: str, runs: Sequence[Figures]) -> list[object]:
    timed = [run for run in runs if run["seconds"]]
    steps = (_median(run["seconds"][step] for run in timed) for step in timeline.OWN + timeline.SERVICE)
    return [title, shown(_median(run["opened"] for run in timed)), *map(shown, steps), shown(_own(timed))]


def _settings(figures: Figures) -> str:
    end = "once the fix is committed, before its soak" if figures["skip_soak"] else "when the responder is at rest"
    return (
        f"Mayday has its default timings. Beside the service and a webhook, mayday.toml sets only {GRANTED}. "
        f"Every responder has the same checks, a look every {INTERVAL} s and a timeout of {CHECK_TIMEOUT} s. "
        f"Monit also watches the pid file. Each fault falls {', '.join(map(str, figures['phases']))} s after a look, "
        f"on a fresh service, and the figures are the medians of those runs. A probe asks for each page every "
        f"{EVERY_SECONDS * 1000:.0f} ms, and counts it as down while it fails or takes over {SLOW_SECONDS:g} s. "
        f"A run ends {end}. The service counts the restarts itself."
    )


def tables(figures: Figures) -> str:
    raced, faults = _raced(figures), [fault for fault in CASES if _runs(figures, fault)]
    races = [
        [CASES[fault].title, CASES[fault].peer, name, *_pair(figures, fault, key)]
        for fault in raced
        for key, name in MEASURES.items()
    ]
    notices = [_diagnosis(CASES[fault].title, _runs(figures, fault)) for fault in faults]
    notices.append([*_diagnosis("all", _runs(figures))[:2], ""])
    shares = [*(_share(CASES[fault].title, _runs(figures, fault)) for fault in raced), _share("all", _runs(figures))]
    steps = ("until the incident opens", *timeline.OWN, *timeline.SERVICE, "Mayday's own share")
    sections = [
        _settings(figures),
        table(("fault", "peer", "figure", "Mayday", "the peer", "ratio"), races) if raced else "",
        *(_pages(figures, fault) for fault in raced),
        table(("fault", "seconds until a notice names the right layer", "in each run"), notices),
        table(("median seconds", *steps), shares) if raced else "",
    ]
    return "\n\n".join(filter(None, sections))


def headlines(figures: Figures) -> list[Headline]:
    rows, runs = [], _runs(figures)
    for fault in _raced(figures):
        for key, name in MEASURES.items():
            ours, theirs, times = _pair(figures, fault, key)
            rows.append(
                Headline(f"{CASES[fault].title}: {name}", ours, SETTINGS, f"{CASES[fault].peer}: {theirs}", times)
            )
    kinds = ", ".join(dict.fromkeys(run["fault"] for run in runs))
    diagnosed = shown(_median(run["diagnosed"] for run in runs))
    rows.append(Headline("seconds from a fault to its diagnosis in a notice", diagnosed, f"default timings; {kinds}"))
    if raced := ", ".join(_raced(figures)):
        rows.append(
            Headline("seconds of an incident that are Mayday's own", shown(_own(runs)), f"default timings; {raced}")
        )
    return rows
