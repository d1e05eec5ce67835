"""Frees disk space by deleting expendable files, and by cutting the old part out of a runaway log."""

import contextlib
import gzip
import mmap
import os
import shutil
import tarfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mayday.disk import sync
from mayday.rules.host.expendable import Kind
from mayday.rules.host.space import Loss, Room
from mayday.rules.host.wording import counted, date, size
from mayday.rules.value import short_hash
from mayday.tools.probes.host import open_files
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host import paths
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site

MOST_RESCUED, KEPT_RESCUES = 512 << 20, 3
SPARE = 1 << 30  # what a copy must leave free on Mayday's own disk


def room_at(mount: str) -> Room:
    info = os.statvfs(mount)
    unit = info.f_frsize
    total = (info.f_blocks - info.f_bfree + info.f_bavail) * unit
    return Room(mount=mount, bytes=total, free=info.f_bavail * unit, inodes=info.f_files, free_inodes=info.f_favail)


def can_rescue(site: Site, mount: str, losses: Sequence[Loss]) -> bool:
    """Whether Mayday's state is on another disk, with ample room for a copy. Sessions are never copied."""
    needed = sum(loss.bytes for loss in losses if loss.kind != "expired session")
    elsewhere = site.home.stat().st_dev != os.stat(mount).st_dev
    return elsewhere and 0 < needed <= MOST_RESCUED and shutil.disk_usage(site.home).free > 2 * needed + SPARE


class FreeSpace(Remedy):
    name = "free-space"

    losses: tuple[Loss, ...]
    rescues: bool  # a compressed copy is kept in Mayday's state

    def _groups(self) -> dict[tuple[Kind, str], list[Loss]]:
        groups = defaultdict(list)
        for loss in self.losses:
            groups[loss.kind, os.path.dirname(loss.file.name)].append(loss)
        return groups

    @property
    def title(self) -> str:
        kinds = defaultdict(list)
        for loss in self.losses:
            kinds[loss.kind].append(loss)
        steps = (f"{'shorten' if each[0].cut else 'remove'} {counted(len(each), kind)}" for kind, each in kinds.items())
        freed = sum(loss.bytes for loss in self.losses)
        return " and ".join(steps) + (f" ({size(freed)})" if freed else "")

    @property
    def lasting_cure(self) -> str:
        main = max(self._groups().values(), key=lambda group: sum(loss.bytes + 1 for loss in group))[0]
        folder = os.path.dirname(main.file.path)
        if main.kind == "rotated log":
            return f"A logrotate rule with `rotate 14` or `maxage 14` for the logs in {folder} would end that."
        if main.kind == "runaway log":
            return f"A logrotate rule with `maxsize` for {main.file.path}, or a quieter log level, would end that."
        return f"A daily job or a systemd-tmpfiles rule that removes the old files in {folder} would end that."

    @property
    def paths(self) -> Sequence[str]:
        return [loss.file.path for loss in self.losses]

    def _rescue_folder(self, site: Site) -> Path:
        return site.home / "rescued" / short_hash(self.model_dump_json())

    def shown(self, site: Site) -> list[str]:
        lines = []
        for (kind, _), group in self._groups().items():
            folder = paths.short(site, os.path.dirname(group[0].file.path))
            total, newest = size(sum(loss.bytes for loss in group)), date(max(loss.file.changed for loss in group))
            lines.append(f"{counted(len(group), kind)} in {folder} ({total}), last written {newest} or earlier")
            if kind != "expired session":  # a session's name is its secret
                lines += paths.first_of([_line(site, loss) for loss in group])
        if self.rescues:
            lines.append(f"All but sessions are first compressed into {self._rescue_folder(site)}.")
        return lines

    def check(self, site: Site) -> None:
        try:
            room = room_at(self.subject)
        except OSError as error:
            raise Stale(f"the disk at {self.subject} cannot be read: {error.strerror}") from None
        if not room.lacks_bytes(is_blamed=True) and not room.lacks_inodes(is_blamed=True):
            raise Stale(f"the disk at {self.subject} has room again")
        in_use = open_files.by_target()
        for loss in self.losses:
            info = paths.status(loss.file.path)
            gone = info is None and not os.path.lexists(loss.file.path)
            if not gone and (
                info is None or not _is_as_planned(loss, info) or (not loss.cut and loss.file.path in in_use)
            ):
                raise Stale(f"a file in {os.path.dirname(loss.file.path)} has changed or is in use since it was chosen")

    def act(self, site: Site) -> None:
        if self.rescues:
            self._rescue(self._rescue_folder(site))
        for loss in self.losses:
            with contextlib.suppress(FileNotFoundError):
                (_cut if loss.cut else _delete)(loss)

    def _rescue(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-KEPT_RESCUES]:
            shutil.rmtree(old)
        # A second run must not replace the copies of files that the first one has deleted.
        archive = folder / f"{time.time_ns()}.tar.gz"
        with gzip.open(archive, "wb", compresslevel=1) as packed, tarfile.open(fileobj=packed, mode="w") as tar:
            for loss in (each for each in self.losses if each.kind != "expired session"):
                with (
                    contextlib.suppress(FileNotFoundError),
                    paths.opened(loss.file.path, os.O_RDONLY) as descriptor,
                    open(descriptor, "rb", closefd=False) as file,
                ):
                    if _is_as_planned(loss, os.fstat(descriptor)):
                        start = os.lseek(descriptor, 0, os.SEEK_DATA) if loss.cut else 0
                        entry = tarfile.TarInfo(loss.file.path[1:])
                        entry.size = max(0, (loss.cut or loss.file.length) - start)
                        entry.mtime, entry.mode = int(loss.file.changed), 0o600
                        file.seek(start)
                        tar.addfile(entry, file)
        sync(archive)
        sync(folder)


def _line(site: Site, loss: Loss) -> str:
    name = paths.short(site, loss.file.path)
    if loss.cut:
        return f"- the oldest {size(loss.bytes)} of {name}; its last {size(loss.file.length - loss.cut)} stay"
    return f"- {name} ({size(loss.bytes)}, {date(loss.file.changed)})"


def _is_as_planned(loss: Loss, info: os.stat_result) -> bool:
    """A runaway log may have grown."""
    file = loss.file
    unchanged = (
        info.st_size >= file.length if loss.cut else (info.st_size, info.st_mtime) == (file.length, file.changed)
    )
    return info.st_ino == file.inode and info.st_nlink == 1 and unchanged


def _delete(loss: Loss) -> None:
    with paths.beside(loss.file.path) as (folder, name):
        if _is_as_planned(loss, os.stat(name, dir_fd=folder, follow_symlinks=False)):
            os.unlink(name, dir_fd=folder)


def _cut(loss: Loss) -> None:
    """Punches a hole, so that the file keeps its length and its writer loses no line."""
    with paths.opened(loss.file.path, os.O_RDWR) as descriptor:
        if _is_as_planned(loss, os.fstat(descriptor)):
            with mmap.mmap(descriptor, loss.cut) as old_part:
                old_part.madvise(mmap.MADV_REMOVE)
