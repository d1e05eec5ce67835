"""What was wrong before any check failed, as far as the generations and the logs tell."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile

from mayday.rules.fixes.fix import Restore, RestoreLines, SetMode
from mayday.rules.investigation.retrospective import Sign, Signs, phrase_of
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Entry, same
from mayday.tools.snapshots.history import Write

MOST_ENTRIES = 1000  # the samples that measure a failure repeat its error many times
_TIME = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d)([.,]\d+)?(Z|[+-]\d\d:?\d\d)?")


def early_signs(site: Site, incident: str, since: float, until: float, errors: list[str]) -> Signs:
    """Signs of an incident's cause, from between the end of the one before and its last healthy patrol."""
    signs = list(_logged(site, errors, since, until))
    for operation in site.history.all():
        if operation.incident == incident and operation.was_kept:
            restored = {p.path for p in operation.fix.parts if isinstance(p, Restore | RestoreLines | SetMode)}
            with contextlib.suppress(LookupError):  # a snapshot's blob is gone
                signs += [s for w in operation.writes if w.path in restored and (s := _latent(site, w, since, until))]
    return Signs(signs=tuple(signs))


def _logged(site: Site, errors: list[str], since: float, until: float) -> Iterator[Sign]:
    for phrase in dict.fromkeys(filter(None, map(phrase_of, errors[:3]))):
        times = [
            at
            for _, entry in site.monitor.logs.search(phrase, MOST_ENTRIES)
            if phrase in entry and (at := _time(entry))
        ]
        if early := [at for at in times if since < at <= until]:
            yield Sign(kind="log", at=min(early), text=phrase)


def _time(entry: str) -> float | None:
    """The latest moment that its stamp can mean: one without a fraction covers a whole second."""
    if found := _TIME.search(entry[:200]):
        year, month, day, clock, fraction, zone = found.groups("")
        with contextlib.suppress(ValueError, OverflowError):
            return datetime.fromisoformat(f"{year}-{month}-{day}T{clock}{fraction}{zone}").timestamp() + (not fraction)
    return None


def _latent(site: Site, write: Write, since: float, until: float) -> Sign | None:
    """The oldest of the last healthy generations that had the fault already."""
    earlier = [old for old in site.generations.newest_first if old.at <= until]
    if not earlier or same(earlier[0].entries.get(write.path), write.after):
        return None

    def lines(entry: Entry | None) -> set[str]:
        return {line.strip() for line in site.resources.driver(write.path).shown(write.path, entry) or []} - {""}

    broken, healed = lines(write.before), lines(write.after)
    lost, added = healed - broken, broken - healed

    def faulty(entry: Entry | None) -> bool:
        if same(entry, write.before) or not (lost or added):
            return same(entry, write.before)
        return added <= (had := lines(entry)) and not lost & had

    run = list(takewhile(lambda old: faulty(old.entries.get(write.path)), earlier))
    if not run:
        return None
    sign = Sign(kind="change", at=max(since, run[-1].at), path=write.path)
    if (write.after or write.before or Entry("")).kind == "file":
        # A line that is a piece of another would be found by grep on both sides.
        for kind, these, others in (("lost-line", lost, broken), ("added-line", added, healed)):
            for line in sorted(these, key=lambda line: (-len(line), line))[:20]:
                plain = line.isascii() and line.replace("\t", " ").isprintable() and "[secret:" not in line
                if plain and len(line) <= 200 and not any(line in other for other in others):
                    return sign.model_copy(update={"kind": kind, "text": line})
    return sign
