"""Which path the service's user can no longer read, write or enter, and who owned it while the service was healthy."""

import contextlib
import itertools
import os
import re
import shlex
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from mayday.rules.diagnosis.clues import Clues
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.host import rights
from mayday.rules.host.rights import Rights, User
from mayday.rules.host.wording import counted
from mayday.tools.probes import lifecycle
from mayday.tools.probes.host import family, layout
from mayday.tools.resources.host import paths, plans
from mayday.tools.resources.host.owning import Handover, RestoreRights
from mayday.tools.site import Site

MOST_HANDOVERS = 20_000
CURE_WORDS = ("owner", "chown", "chmod", "permission")


def named_paths(site: Site, symptoms: Symptoms, trouble: str) -> list[str]:
    """The absolute paths on the lines of the errors that tell of this trouble."""
    lines = (line for line in symptoms.clues.said.split("\n") if re.search(trouble, line, re.IGNORECASE))
    mentions = (path for line in lines for path in Clues((line,)).paths if len(path) < 1000)
    return list(dict.fromkeys(os.path.realpath(site.root / path) for path in mentions))[:30]


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    users, is_blamed = family.users(site), symptoms.clues.says(rights.DENIED)
    named = named_paths(site, symptoms, rights.DENIED)
    if handovers := _handovers(site, users, named, is_blamed) if users else []:
        yield _lost(site, symptoms, users, handovers, named)
    elif barred := next(filter(None, (_barrier(site, path, users) for path in named)), None):
        yield barred


def _handovers(site: Site, users: Sequence[User], named: Sequence[str], is_blamed: bool) -> list[Handover]:
    healthy = layout.healthy(site)
    found = _changed(healthy.paths, users)
    # A right that the service did without while it was healthy may have been taken away on purpose.
    latent = _changed(healthy.earlier, users) if is_blamed else {}
    trees = [top for top in layout.outermost(latent) if any(layout.is_within(path, top) for path in named)]
    found |= {
        path: each for path, each in latent.items() if not trees or any(layout.is_within(path, top) for top in trees)
    }
    known = healthy.paths | healthy.earlier
    taken_over = [path for path, each in found.items() if each.now.is_folder and each.now.user != each.healthy.user]
    # A job that ran as root may have left a file in the service's folder. One that it kept private stays so.
    on_the_way = (str(each) for path in named for each in (*Path(path).parents, path))
    public = [path for path in on_the_way if (info := _status(path)) and info.st_mode & rights.READ]
    beneath = (
        path
        for top in layout.outermost(taken_over)
        for path in _beneath(site, top)
        if (info := _status(path)) and info.st_uid == found[top].now.user
        if info.st_mode & rights.READ or not any(layout.is_within(path, each) for each in healthy.foreign)
    )
    for path in itertools.islice(itertools.chain(public, beneath), MOST_HANDOVERS):
        if path not in known and (handover := _newcomer(path, known, users)):
            found[path] = handover
    for link, old in healthy.links.items() if is_blamed else ():
        if (new := layout.successor(healthy, link, users)) and (info := _status(new)):
            found[new] = Handover(path=new, inode=info.st_ino, now=paths.rights_of(info), healthy=healthy.paths[old])
    own = (each for path, each in found.items() if not _is_off_limits(site, path))
    return sorted(own, key=lambda each: each.path.split("/"))


def _is_off_limits(site: Site, path: str) -> bool:
    """A watched file is left to a fix under its own policy, and nobody gains a right to a command that Mayday runs."""
    name, database = paths.short(site, path), site.service.database
    is_database = database is not None and os.path.basename(path) in database.url
    return name in site.tracker.latest or (site.scope.is_guarded(name) and not is_database)


def _status(path: str) -> os.stat_result | None:
    info = paths.status(path)
    is_single = info is not None and (paths.rights_of(info).is_folder or info.st_nlink == 1)
    return info if info and is_single and rights.is_restorable(paths.rights_of(info)) else None


def _changed(recorded: dict[str, Rights], users: Sequence[User]) -> dict[str, Handover]:
    found = {}
    for path, was in recorded.items():
        with contextlib.suppress(OSError):
            is_lost = rights.lost(was, paths.rights_of(os.lstat(path)), users) and rights.is_restorable(was)
            if is_lost and (info := _status(path)):
                found[path] = Handover(path=path, inode=info.st_ino, now=paths.rights_of(info), healthy=was)
    return found


def _beneath(site: Site, top: str) -> Iterator[str]:
    if any(layout.is_within(top, place) for place in layout.places(site)):
        for folder, folders, files in os.walk(top):
            folders[:] = sorted(name for name in folders if f"{folder}/{name}" != str(site.state_folder))
            yield from (f"{folder}/{name}" for name in (*folders, *sorted(files)) if f"{folder}/{name}".isprintable())


def _newcomer(path: str, known: dict[str, Rights], users: Sequence[User]) -> Handover | None:
    """A file that was not recorded, in a folder that was the service's own."""
    folder = next((known[str(each)] for each in Path(path).parents if str(each) in known), None)
    info = _status(path) if folder else None
    target = folder and info and rights.inherited(folder, paths.rights_of(info), users)
    return (
        Handover(path=path, inode=info.st_ino, now=paths.rights_of(info), healthy=target) if info and target else None
    )


def _lost(
    site: Site, symptoms: Symptoms, users: Sequence[User], handovers: list[Handover], named: Sequence[str]
) -> Finding:
    blamed = [each for each in handovers if any(layout.is_within(path, each.path) for path in named)]
    first = (blamed or handovers)[0]
    now, was, name = first.now, first.healthy, paths.masked(site, first.path)
    user = next(each for each in users if rights.lost(was, now, [each]))
    verb = rights.verb(rights.lost(was, now, [user]), now.is_folder)
    known = layout.healthy(site)
    is_successor = any(layout.successor(known, link, users) == first.path for link in known.links)
    is_recorded = first.path in known.paths and not is_successor
    if now[:2] != was[:2]:
        past = "while the service was healthy, its owner was" if is_recorded else "its folder belongs to"
        past = "the file that it replaced belongs to" if is_successor else past
        why = f"It is owned by {paths.owner_name(now)}, and {past} {paths.owner_name(was)}."
        command = f"chown {'-R ' if now.is_folder else ''}{paths.owner_name(was)}"
    else:
        why = f"Its mode is {now.mode & 0o7777:o}, and was {was.mode & 0o7777:o} while the service was healthy."
        command = f"chmod {was.mode & 0o7777:o}"
    others = f" and {counted(len(handovers) - 1, 'other path')}" if len(handovers) > 1 else ""
    is_blamed = symptoms.clues.says(rights.DENIED)
    remedy = RestoreRights(
        subject=name, handovers=tuple(handovers), controllable=not lifecycle.is_gone(site, symptoms.health)
    )
    rows = [
        {
            "path": paths.masked(site, each.path),
            "now": paths.described(each.now),
            "healthy": paths.described(each.healthy),
        }
        for each in handovers[:10]
    ]
    return Finding(
        layer="host",
        kind="lost_access",
        certainty=0.93 if blamed else 0.89 if is_blamed else 0.7,
        summary=f"The service's user, {paths.user_name(user.id)}, cannot {verb} {name}{others}. {why}",
        subject=name,
        next=(f"Put it back: `{command} {shlex.quote(os.path.join(site.root, name))}`",),
        changed=tuple(f"{row['path']} went from {row['healthy']} to {row['now']}" for row in rows[:3] if is_recorded),
        rules_out_edits=is_blamed and not any(each.what == "mode" for each in symptoms.differences),
        reload_may_help=False,
        cure_words=CURE_WORDS,
        fix=plans.offer(site, remedy),
        details={"user": paths.user_name(user.id), "paths": rows, "count": len(handovers)},
    )


def _barrier(site: Site, path: str, users: Sequence[User]) -> Finding | None:
    """Why the user cannot reach or read a path that an error names, where no healthy owner is known to go back to."""
    for step in (*map(str, reversed(Path(path).parents)), path):
        try:
            now = paths.rights_of(os.lstat(step))
        except OSError:
            return None
        needed = rights.RUN if now.is_folder else rights.WRITE if stat.S_ISSOCK(now.mode) else rights.READ
        if users and not any(now.granted(user) & needed for user in users):
            name, who = paths.masked(site, step), paths.user_name(users[0].id)
            return Finding(
                layer="host",
                kind="no_access",
                certainty=0.6,
                summary=(
                    f"The service's user, {who}, cannot {rights.verb(needed, now.is_folder)} {name}, which is owned by "
                    f"{paths.owner_name(now)} and has the mode {now.mode & 0o7777:o}."
                ),
                subject=name,
                next=(
                    f"Give {who} that right, if it should have it: `namei -l {shlex.quote(step)}` shows each folder.",
                ),
                reload_may_help=stat.S_ISSOCK(now.mode),  # a start makes its socket anew
            )
    return None
