"""A lock, pid file, socket or flag that is in the service's way, and whether its maker is dead."""

import contextlib
import functools
import glob
import os
import shlex
import stat
from collections.abc import Iterator

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.suspicion import NAMED, Suspicion
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.host import markers
from mayday.rules.host.markers import Marker
from mayday.rules.host.wording import date
from mayday.tools.probes import lifecycle
from mayday.tools.probes.host import family, layout, makers
from mayday.tools.probes.host.access import named_paths
from mayday.tools.reading.differences import snapshot_diff
from mayday.tools.resources.host import paths, plans
from mayday.tools.resources.host.moving import Item, MoveAside, items_at, text_of
from mayday.tools.site import Site

MOST_LEFTOVERS = 3
PATROL_SLACK = 5  # a marker that is this much older than the last healthy patrol did not break the service
BEHIND_AN_EDIT = 0.7  # below the certainty of any edit that the errors point at
_UNAVAILABLE = r"maint[ea]|\b503\b|unavailable|be back|updating|upgrad|offline"
_CURE_WORDS: dict[Marker, tuple[str, ...]] = {
    "flag": ("flag", "maint", "resume", "online"),
    "lock": ("lock", "stale"),
    "pid file": ("pid", "stale"),
    "socket": ("socket", "stale"),
}
_BOUND = r"already in use|EADDRINUSE"


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    named = named_paths(site, symptoms, f"{markers.IN_THE_WAY}|{_BOUND}|exists|{_UNAVAILABLE}")
    places, known = layout.places(site), layout.healthy(site)
    healthy = known.paths.keys() - known.unchecked
    present = layout.survey(site, places)
    present |= {path: info for path in named if (info := paths.status(path))}
    suspects, source = [], functools.cache(lambda: "\n".join(layout.settings(site) + layout.settings(site, "code")))
    for path, info in present.items():
        is_new = bool(healthy) and path not in healthy and info.st_ctime > site.monitor.healthy_at - PATROL_SLACK
        kind = markers.marker(os.path.basename(path), stat.S_ISSOCK(info.st_mode))
        if not kind and is_new and stat.S_ISREG(info.st_mode) and symptoms.clues.says(_UNAVAILABLE):
            kind = "flag" if markers.is_tested_for(os.path.basename(path), source()) else None
        if kind and paths.short(site, path) not in site.tracker.latest:
            is_named = path in named or any(
                os.path.basename(each) == os.path.basename(path) for each in named if not os.path.lexists(each)
            )
            is_own = any(layout.is_within(path, place) for place in places)
            is_named = is_named and (is_own or _is_in_shared_folder(site, path, info))
            if certainty := _certainty(site, symptoms, kind, is_new, is_named, is_own):
                suspects.append((certainty, path, kind, is_new))
    for certainty, path, kind, is_new in sorted(suspects, reverse=True)[:MOST_LEFTOVERS]:
        if (items := items_at(path)) and (finding := _judged(site, symptoms, items, kind, certainty, is_new)):
            yield finding


def _is_in_shared_folder(site: Site, path: str, info: os.stat_result) -> bool:
    """Outside the service's folders, an error's word counts only for a file of its own user in /run or /tmp."""
    users = {each.user.id for each in family.healthy(site).members}
    return info.st_uid in users and path.startswith(("/run/", "/tmp/", "/var/tmp/", "/dev/shm/"))


def _certainty(site: Site, symptoms: Symptoms, kind: Marker, is_new: bool, is_named: bool, is_own: bool) -> float:
    """A dead process always leaves its pid file, so that counts only once an error says that it is in the way."""
    says, is_gone = symptoms.clues.says, lifecycle.is_gone(site, symptoms.health)
    if is_named:
        return 0.92
    if not is_own:
        return 0
    if kind == "flag":
        return (0.9 if says(_UNAVAILABLE) else 0.68) if is_new else 0
    if kind == "socket":
        return 0.75 if says(_BOUND) and is_gone else 0
    if kind == "pid file":
        return 0.75 if says(r"already (?:running|started)|another (?:instance|server|copy)") else 0
    if says(markers.IN_THE_WAY):
        return 0.86 if is_new else 0.66 if is_gone else 0
    return (0.86 if says(_UNAVAILABLE) else 0.55) if is_new else 0


def _is_an_edit_likelier(site: Site, symptoms: Symptoms, lock: str) -> bool:
    """The errors point at an edit, and say nothing of a lock or of a job that is still running."""
    if symptoms.clues.says(markers.IN_THE_WAY) or os.path.basename(lock) in symptoms.clues.text:
        return False
    suspicion = Suspicion(symptoms.health, [error.text for error in symptoms.errors])
    edits = snapshot_diff(site).differences  # the symptoms of `host_inspect` hold none
    return any(suspicion.of(each) >= NAMED for each in edits)


def _last_words(site: Site, since: float) -> str | None:
    """A log that ends with a death, and that was last written after that time."""
    for path in [name for pattern in layout.log_globs(site) for name in glob.glob(pattern, recursive=True)][:50]:
        with contextlib.suppress(OSError):
            if stat.S_ISREG((info := os.stat(path)).st_mode) and info.st_mtime >= since - 1:
                with open(path, "rb") as log:
                    log.seek(max(0, info.st_size - 2000))
                    if markers.tells_of_a_death("\n".join(log.read(2000).decode(errors="replace").splitlines()[-2:])):
                        return paths.short(site, path)
    return None


def _judged(
    site: Site, symptoms: Symptoms, items: tuple[Item, ...], kind: Marker, certainty: float, is_new: bool
) -> Finding | None:
    path, written, content = items[0].path, items[0].changed_ns / 1e9, text_of(items)
    name, pid = paths.short(site, path), markers.maker(content)
    intro = f"The {kind} {name}, written {date(written)}, {'is new, and ' if is_new else ''}is in the service's way."
    removal = f"`mv {shlex.quote(path)} {shlex.quote(path + '.old')}`"
    finding = Finding(
        layer="host",
        kind="leftover",
        certainty=certainty,
        summary=intro,
        subject=name,
        changed=(f"{name} appeared",) if is_new else (),
        rules_out_edits=certainty > 0.85,
        reload_may_help=certainty < 0.6,
        cure_words=_CURE_WORDS[kind] if certainty > 0.85 else None,
        details={"path": name, "marker": kind, "maker": pid},
    )
    if user := makers.live_user(site, path, content, written):
        if kind in ("pid file", "socket") or (kind == "lock" and certainty < 0.85):
            return None  # a running service holds these by rights
        steps = (f"Let that process finish. If it hangs, end it, and then move the {kind} aside: {removal}",)
        update = {"kind": "held_marker", "summary": f"{intro} It may belong to {user}.", "next": steps}
        return finding.model_copy(update=update | {"cure_words": ()})
    if kind == "lock" and certainty > BEHIND_AN_EDIT and _is_an_edit_likelier(site, symptoms, path):
        # Many deploy tools leave their lock file behind after every run.
        finding = finding.model_copy(update={"certainty": BEHIND_AN_EDIT, "rules_out_edits": False, "cure_words": None})
    log = None if pid else _last_words(site, written)
    if kind == "flag" and not pid and not log:
        summary = f"{intro} Nothing shows who set it, so it may be there on purpose."
        steps = (f"If the work that it stands for is over, move it aside: {removal}",)
        return finding.model_copy(update={"kind": "flag_set", "summary": summary, "next": steps})
    evidence = (
        f"The process that made it is dead, and its id, {pid}, now belongs to another."
        if pid and family.member(pid)
        else f"Process {pid}, which made it, is dead."
        if pid
        else f"No process holds it, and {log} ends with the death of a job."
        if log
        else "No process holds it."
    )
    is_gone = lifecycle.is_gone(site, symptoms.health)
    remedy = MoveAside(
        subject=name,
        marker=kind,
        items=items,
        controllable=not is_gone,  # a process that has started keeps running when its lock comes back
        maker_unknown=kind == "lock" and not (pid or log or is_gone),
    )
    steps = (f"Check that the job which made it left nothing half done, and move it aside: {removal}",)
    return finding.model_copy(
        update={"summary": f"{intro} {evidence}", "next": steps, "fix": plans.offer(site, remedy)}
    )
