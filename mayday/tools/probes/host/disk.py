"""Which of the service's file systems is full, what fills it, and what may go."""

import contextlib
import os
import shlex
import time
from collections.abc import Iterator
from dataclasses import dataclass

from mayday.plain import span
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.fixes.fix import RELOAD_ONLY
from mayday.rules.host import expendable, space
from mayday.rules.host.expendable import File
from mayday.rules.host.space import Heap, Room
from mayday.rules.host.wording import counted, size
from mayday.rules.text.globs import first_match
from mayday.rules.value import Value
from mayday.tools.probes.host import family, layout, open_files, usage
from mayday.tools.resources.host import paths, plans
from mayday.tools.resources.host.freeing import FreeSpace, can_rescue, room_at
from mayday.tools.site import Site

WALK_SECONDS = 1.2
CURE_WORDS = ("space", "disk", "rotat", "prune", "clean", "vacuum", "expire")


class Rooms(Value):
    at: float = 0
    every: tuple[Room, ...] = ()


@dataclass
class Contents:
    heaps: list[Heap]
    deleted: list[usage.DeletedFile]
    remedy: FreeSpace | None
    walk: usage.Walk


def _mount_of(path: str) -> str:
    while not os.path.ismount(path):
        path = os.path.dirname(path)
    return path


def _log_folders(site: Site) -> list[str]:
    return [folder for each in layout.log_globs(site) if os.path.isdir(folder := os.path.dirname(each))]


def _mounts(site: Site) -> list[str]:
    """Those of the service's folders, and those that are mounted inside them."""
    known = [path for path, rights in layout.healthy(site).paths.items() if rights.is_folder]
    places = layout.places(site)
    inner = (path for path in known if any(layout.is_within(path, place) for place in places) and os.path.ismount(path))
    return list(dict.fromkeys([*map(_mount_of, [str(site.root), *places, *_log_folders(site)]), *inner]))


def _rooms(site: Site) -> Iterator[Room]:
    for mount in _mounts(site):
        with contextlib.suppress(OSError):
            yield room_at(mount)


def learn(site: Site) -> None:
    site.baselines.put("disks", Rooms(at=time.time(), every=tuple(_rooms(site))))


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    clues, healthy = symptoms.clues, site.baselines.get("disks", Rooms) or Rooms()
    is_blamed = clues.says(space.NO_SPACE) or any(check.symptom == "disk" for check in symptoms.health.failing)
    deadline = time.monotonic() + WALK_SECONDS
    for room in _rooms(site):
        if os.statvfs(room.mount).f_flag & os.ST_RDONLY:
            if clues.says("read-only file system|EROFS"):
                yield _read_only(room)
        elif room.lacks_bytes(is_blamed) or room.lacks_inodes(is_blamed):
            before = next((each for each in healthy.every if each.mount == room.mount), None)
            contents = _contents(site, room, is_blamed, deadline)
            yield _full(site, room, is_blamed, contents, before, time.time() - healthy.at)


def _read_only(room: Room) -> Finding:
    return Finding(
        layer="host",
        kind="read_only_disk",
        certainty=0.9,
        summary=f"The disk at {room.mount} is mounted read-only, so the service cannot write to it.",
        subject=room.mount,
        next=("Look in `dmesg` for disk errors, and check the file system before you mount it for writing again.",),
        rules_out_edits=True,
        reload_may_help=False,
        cure_words=("mount",),
    )


def _contents(site: Site, room: Room, is_blamed: bool, deadline: float) -> Contents:
    walk, state, root = usage.Walk(os.stat(room.mount).st_dev, deadline), str(site.state_folder), str(site.root)
    habits, users = usage.habits(site), {user.id for user in family.users(site)}
    own: list[File] = []
    for place in layout.places(site):
        top = room.mount if layout.is_within(room.mount, place) else place
        found = walk.take(top, root if place == root else os.path.dirname(place), skipped=state)
        # Outside its root, a file is the service's only if its user owns it, or `logs` names it.
        own += [
            each for each in found if place == root or walk.owners.get(each.path) in users or _is_declared(each, habits)
        ]
    for folder in _log_folders(site):
        own += [each for each in walk.take(folder, "/", skipped=state) if _is_declared(each, habits)]
    by_count = not room.lacks_bytes(is_blamed)
    used = room.inodes - room.free_inodes if by_count else room.bytes - room.free
    if (len(walk.files) if by_count else sum(each.bytes for each in walk.files)) < used / 2:
        walk.take(room.mount, "/")
    held = open_files.by_target()
    own = [each for each in own if each.path in walk.owners and not _is_off_limits(site, each)]
    runaways = usage.holding_text(space.runaway_logs(own, habits, room))
    closed = [each for each in own if each.path not in held]
    losses = space.losses(closed, runaways, habits, room, is_blamed, time.time())
    remedy = FreeSpace(subject=room.mount, losses=tuple(losses), rescues=can_rescue(site, room.mount, losses))
    inside = layout.is_within(root, room.mount) and all(layout.is_within(each.path, root) for each in walk.files)
    heaps = space.heaps(walk.files, root if inside else room.mount, by_count)
    return Contents(heaps, usage.deleted_but_open(walk.device, held), remedy if losses else None, walk)


def _is_declared(file: File, habits: expendable.Habits) -> bool:
    return bool(first_match((expendable.rotation_of(file, habits) or file.path)[1:], habits.logs))


def _is_off_limits(site: Site, file: File) -> bool:
    name = paths.short(site, file.path)
    return name in site.tracker.latest or site.scope.is_guarded(name)


def _full(site: Site, room: Room, is_blamed: bool, contents: Contents, before: Room | None, since: float) -> Finding:
    of_bytes = room.lacks_bytes(is_blamed)
    summary = (
        f"The disk at {room.mount} is full: {size(room.free)} of {size(room.bytes)} are free."
        if of_bytes
        else f"The disk at {room.mount} is full of files: {room.free_inodes:,} of its {room.inodes:,} inodes are free."
    )
    largest, deleted = next(iter(contents.heaps), None), next(iter(contents.deleted), None)
    if deleted and not (
        of_bytes and deleted.bytes > max(room.headroom * space.WORTHWHILE, largest.bytes if largest else 0)
    ):
        deleted = None
    is_own = deleted is not None and deleted.pid in {each.pid for each in family.current(site).members}
    remedy = None if is_own else contents.remedy
    if deleted:
        holder = f"process {deleted.pid} ({deleted.process})"
        summary += f" {paths.masked(site, deleted.path)} ({size(deleted.bytes)}) was deleted, but {holder} has it open."
        steps = [f"Restart {holder}, or make it open its files anew. That frees the space."]
    else:
        summary += f" {_heap_text(site, largest)}" if largest else ""
        steps = _steps(site, room, largest, remedy)
    if contents.walk.unread:
        steps.append(f"Mayday has no right to look into {contents.walk.unread[0]}, so its figures may be too low.")
    elif contents.walk.is_cut_short:
        steps.append("Mayday had no time to count every file, so its figures may be too low.")
    was_full = before is not None and (before.lacks_bytes(False) or before.lacks_inodes(False))
    return Finding(
        layer="host",
        kind="disk_full" if of_bytes else "no_inodes",
        certainty=0.95 if is_blamed else 0.7 if was_full else 0.9,
        summary=summary,
        subject=room.mount,
        next=tuple(steps),
        changed=_growth(room, before, since, of_bytes),
        rules_out_edits=is_blamed or not was_full,
        reload_may_help=is_own,
        cure_words=("restart", "reopen", "rotat") if is_own else CURE_WORDS,
        fix=plans.offer(site, remedy) if remedy else RELOAD_ONLY if is_own and site.service.reload else None,
        details=room.model_dump()
        | {
            "heaps": [each.model_dump() | {"path": paths.masked(site, each.path)} for each in contents.heaps],
            "deleted": [each.model_dump() | {"path": paths.masked(site, each.path)} for each in contents.deleted[:5]],
            "expendable": sum(loss.bytes for loss in remedy.losses) if remedy else 0,
        },
    )


def _heap_text(site: Site, heap: Heap) -> str:
    name = paths.masked(site, heap.path)
    if heap.files == 1:
        return f"The largest file is {name}, with {size(heap.bytes)}."
    mostly = f", mostly {heap.mostly}" if heap.mostly else ""
    return f"The folder {name} holds the most: {size(heap.bytes)} in {counted(heap.files, 'file')}{mostly}."


def _steps(site: Site, room: Room, largest: Heap | None, remedy: FreeSpace | None) -> list[str]:
    if remedy:
        return [f"Free space: {remedy.title}.", remedy.lasting_cure.replace("end that", "keep the disk from filling")]
    move = f", or move some of {paths.masked(site, largest.path)} to another" if largest else ""
    return [
        f"Enlarge the disk{move}. Mayday deletes nothing, because too little here is known to be expendable.",
        f"See what takes the space: `du -xh --max-depth=3 {shlex.quote(room.mount)} | sort -h | tail`",
    ]


def _growth(room: Room, before: Room | None, since: float, of_bytes: bool) -> tuple[str, ...]:
    if before is None:
        return ()
    grown = before.free - room.free if of_bytes else before.free_inodes - room.free_inodes
    amount = size(grown) if of_bytes else counted(grown, "file")
    return (f"The disk at {room.mount} gained {amount} in the last {span(since)}",) if grown > 0 else ()
