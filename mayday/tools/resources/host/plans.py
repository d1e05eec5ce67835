"""Keeps the remedies that the probes have planned, so that a fix can name one and an approval outlasts a restart."""

import contextlib
import os
import re
from collections.abc import Iterable

from mayday.disk import write_durably
from mayday.rules.approval.gate import Gate, PartFacts
from mayday.rules.approval.protection import protected_by
from mayday.rules.fixes.fix import Fix, RunRemedy
from mayday.rules.value import short_hash
from mayday.tools.resources.errors import Refused, Stale
from mayday.tools.resources.host import kinds
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site

KEPT_PLANS = 50


def offer(site: Site, *remedies: Remedy) -> Fix:
    """Returns the fix that carries out these remedies, in this order."""
    for remedy in remedies if site.writable else ():
        with contextlib.suppress(OSError):  # the fix is then refused, and the finding still names the cause
            _store(site, remedy)
    return Fix(parts=tuple(_part(site, remedy) for remedy in remedies))


def _part(site: Site, remedy: Remedy) -> RunRemedy:
    return RunRemedy(name=remedy.name, plan=short_hash(remedy.model_dump_json()), title=site.vault.redact(remedy.title))


def _store(site: Site, remedy: Remedy) -> None:
    folder, text = site.home / "plans", remedy.model_dump_json()
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{short_hash(text)}.json"
    if not path.exists():
        write_durably(path, text.encode())
    path.touch()
    for old in sorted(folder.glob("[0-9a-f]*.json"), key=os.path.getmtime)[:-KEPT_PLANS]:
        old.unlink(missing_ok=True)


def planned(site: Site, part: RunRemedy) -> Remedy:
    """Raises Refused unless a probe planned exactly this part."""
    if not re.fullmatch(r"[0-9a-f]+", part.plan):
        raise Refused("no probe planned this remedy")
    path = site.home / "plans" / f"{part.plan}.json"
    try:
        remedy = kinds.parsed(part.name, path.read_text())
        os.utime(path)  # a plan that waits for approval is looked at again and again, and so is not pruned
    except (OSError, ValueError, LookupError):
        raise Stale(f"the plan to {part.title} is no longer kept") from None
    if _part(site, remedy).plan != part.plan:
        raise Refused("no probe planned this remedy")
    return remedy


def of(site: Site, fix: Fix) -> list[Remedy]:
    return [planned(site, part) for part in fix.remedies]


def facts(site: Site, remedy: Remedy) -> PartFacts:
    return PartFacts(
        area="host",
        path=site.vault.redact(f"{remedy.name} {remedy.subject}"),
        irreversible=not remedy.reversible,
        protected=_protected(site, remedy.paths),
        gate=Gate(level="ask-first", reasons=(remedy.caution,)) if remedy.caution else None,
    )


def _protected(site: Site, paths: Iterable[str]) -> str | None:
    patterns = site.service.policy.protect
    names = (name for path in paths for name in {path, path.removeprefix(f"{site.root}/")}) if patterns else ()
    return next(filter(None, (protected_by(patterns, name, name, (), ()) for name in names)), None)


def shown(site: Site, remedy: Remedy) -> str:
    lines = [*remedy.shown(site), "Mayday can undo this." if remedy.reversible else "This cannot be undone."]
    if site.service.reload and remedy.reload != "never":
        when = "Then" if remedy.reload == "always" else "If the service still fails after that,"
        lines.append(f"{when} Mayday runs the reload: {' '.join(site.service.reload)}")
    # A file's name is outside text, so it must not be able to start a line of its own.
    printable = (re.sub(r"[\x00-\x1f\x7f\ud800-\udfff]", "?", line) for line in [f"remedy: {remedy.title}", *lines])
    return site.vault.redact("\n  ".join(printable)) + "\n"
