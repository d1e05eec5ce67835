"""Reaches a file through no link. The service's user can write to these folders, and Mayday may be root."""

import contextlib
import grp
import os
import pwd
import re
from collections.abc import Iterator

from mayday.rules.host.rights import Rights
from mayday.tools.site import Site


@contextlib.contextmanager
def opened(path: str, flags: int = os.O_PATH) -> Iterator[int]:
    """Raises OSError if any folder on the way is a link."""
    descriptor = os.open("/", os.O_PATH)
    try:
        names = [name for name in path.split("/") if name]
        for at, name in enumerate(names, 1):
            wanted = flags | os.O_NONBLOCK if at == len(names) else os.O_PATH | os.O_DIRECTORY
            inner = os.open(name, wanted | os.O_NOFOLLOW, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = inner
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def beside(path: str) -> Iterator[tuple[int, str]]:
    """The folder that holds a path, and its name in that folder."""
    with opened(os.path.dirname(path), os.O_PATH | os.O_DIRECTORY) as folder:
        yield folder, os.path.basename(path)


def status(path: str) -> os.stat_result | None:
    try:
        with opened(path) as descriptor:
            return os.fstat(descriptor)
    except OSError:
        return None


def rights_of(info: os.stat_result) -> Rights:
    return Rights(info.st_uid, info.st_gid, info.st_mode)


def set_rights(descriptor: int, rights: Rights) -> None:
    """Works on a descriptor that was opened with O_PATH too."""
    handle, now = f"/proc/self/fd/{descriptor}", rights_of(os.fstat(descriptor))
    if now[:2] != rights[:2]:
        os.chown(handle, rights.user, rights.group)
    os.chmod(handle, rights.mode & 0o7777)


def short(site: Site, path: str) -> str:
    return path.removeprefix(f"{site.root}/")


def user_name(user: int) -> str:
    try:
        return pwd.getpwuid(user).pw_name
    except KeyError:
        return str(user)


def owner_name(rights: Rights) -> str:
    try:
        return f"{user_name(rights.user)}:{grp.getgrgid(rights.group).gr_name}"
    except KeyError:
        return f"{user_name(rights.user)}:{rights.group}"


def described(rights: Rights) -> str:
    return f"{owner_name(rights)} {rights.mode & 0o7777:o}"


def first_of(lines: list[str], most: int = 300) -> list[str]:
    return lines if len(lines) <= most else [*lines[:most], f"… and {len(lines) - most:,} more in the same way"]


def masked(site: Site, path: str) -> str:
    """A path without the random names in it, because a session's name is its secret."""
    inside = short(site, path)
    folder, name = os.path.split(inside)
    return os.path.join(folder, re.sub(r"(?=[A-Za-z,-]*\d)[A-Za-z0-9,-]{20,}", "*", name))
