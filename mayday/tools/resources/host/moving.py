"""Moves a stale lock, pid file, socket or flag aside. The journal keeps it, so that `mayday undo` can put it back."""

import contextlib
import os
import stat
from collections.abc import Sequence

from mayday.rules.host.markers import Marker
from mayday.rules.host.rights import Rights
from mayday.rules.host.wording import date
from mayday.rules.value import Value, short_hash
from mayday.tools.probes.host import makers
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host import paths
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site

LARGEST, MOST_INSIDE = 16 << 10, 4


class Item(Value):
    path: str
    rights: Rights
    changed_ns: int
    content: str = ""  # in hex


def items_at(path: str) -> tuple[Item, ...] | None:
    """The marker, and the few files in it if it is a folder. Returns None if it is gone, or is more than a marker."""
    try:
        first = _item(path)
        names = sorted(os.listdir(path)) if first.rights.is_folder else []
        inside = [_item(f"{path}/{name}") for name in names[:MOST_INSIDE]]
    except (OSError, ValueError):
        return None
    is_plain = len(names) <= MOST_INSIDE and all(stat.S_ISREG(each.rights.mode) for each in inside)
    return (first, *inside) if is_plain else None


def _item(path: str) -> Item:
    with paths.opened(path) as descriptor:
        info = os.fstat(descriptor)
        item = Item(path=path, rights=paths.rights_of(info), changed_ns=info.st_mtime_ns)
        if stat.S_ISDIR(info.st_mode) or stat.S_ISSOCK(info.st_mode):
            return item
        if not stat.S_ISREG(info.st_mode) or info.st_size > LARGEST or not path.isprintable():
            raise ValueError(f"{path} is no marker")
        with open(f"/proc/self/fd/{descriptor}", "rb") as file:
            return item.model_copy(update={"content": file.read(LARGEST).hex()})


def text_of(items: Sequence[Item]) -> str:
    return "\n".join(bytes.fromhex(item.content).decode(errors="replace") for item in items if item.content)


class MoveAside(Remedy):
    name = "move-aside"
    reversible = True

    marker: Marker
    items: tuple[Item, ...]
    maker_unknown: bool = False

    @property
    def caution(self) -> str:
        return f"nothing shows that the job which made {self.subject} is dead" if self.maker_unknown else ""

    @property
    def title(self) -> str:
        return f"move the stale {self.marker} {self.subject} aside"

    @property
    def lasting_cure(self) -> str:
        return f"Make the job that writes {self.subject} remove it when it fails, or keep it in a RuntimeDirectory."

    @property
    def paths(self) -> Sequence[str]:
        return [item.path for item in self.items]

    def shown(self, site: Site) -> list[str]:
        return [
            f"- {paths.short(site, item.path)} ({paths.described(item.rights)}, written {date(item.changed_ns / 1e9)})"
            for item in self.items
        ]

    def check(self, site: Site) -> None:
        first = self.items[0]
        if items_at(first.path) != self.items:
            raise Stale(f"{self.subject} has changed since this remedy was planned")
        if user := makers.live_user(site, first.path, text_of(self.items), first.changed_ns / 1e9):
            raise Stale(f"{self.subject} may belong to {user}")

    def act(self, site: Site) -> None:
        for item in reversed(self.items):
            with paths.beside(item.path) as (folder, name):
                (os.rmdir if item.rights.is_folder else os.unlink)(name, dir_fd=folder)

    def undo(self, site: Site) -> None:
        first = self.items[0]
        now = paths.status(first.path)
        if now and now.st_mtime_ns != first.changed_ns:
            return  # the service has made a new one, which stands
        try:
            for item in self.items:
                with contextlib.suppress(FileExistsError):
                    _make(item)
        finally:  # by its time, a retry knows the folder that a failed try left
            with contextlib.suppress(FileNotFoundError), paths.beside(first.path) as (folder, name):
                os.utime(name, ns=(first.changed_ns, first.changed_ns), dir_fd=folder, follow_symlinks=False)


def _write_whole(folder: int, name: str, item: Item) -> None:
    """The file gets its name last, so that neither a full disk nor a kill leaves a part of it."""
    draft = f".mayday-{short_hash(name)}"
    with contextlib.suppress(FileNotFoundError):
        os.unlink(draft, dir_fd=folder)
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
            file.write(bytes.fromhex(item.content))
            file.flush()
            paths.set_rights(file.fileno(), item.rights)
            os.utime(file.fileno(), ns=(item.changed_ns, item.changed_ns))
        os.link(draft, name, src_dir_fd=folder, dst_dir_fd=folder, follow_symlinks=False)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)


def _make(item: Item) -> None:
    with paths.beside(item.path) as (folder, name):
        if item.rights.is_folder:
            os.mkdir(name, 0o700, dir_fd=folder)
        elif stat.S_ISSOCK(item.rights.mode):
            os.mknod(name, stat.S_IFSOCK | 0o600, dir_fd=folder)
        else:
            _write_whole(folder, name, item)
            return
        os.utime(name, ns=(item.changed_ns, item.changed_ns), dir_fd=folder, follow_symlinks=False)
    with paths.opened(item.path) as descriptor:
        if item.rights.is_folder or os.fstat(descriptor).st_nlink == 1:
            paths.set_rights(descriptor, item.rights)
