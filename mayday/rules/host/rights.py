"""What a user may do with a file, and which of a service's rights are gone since it was healthy."""

import stat
from collections.abc import Sequence
from typing import NamedTuple

READ, WRITE, RUN = 4, 2, 1
DENIED = (
    r"permission|denied|forbidden|\b403\b|EACCES|EPERM|not permitted|not (?:writ|read|execut)e?able|read-?only"
    r"|(?:unable to|cannot|can't|could not|failed to) (?:open|write|create|read)|wrong ownership"
)


class User(NamedTuple):
    id: int
    groups: tuple[int, ...]


class Rights(NamedTuple):
    user: int
    group: int
    mode: int  # with the bits that tell its type

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    def granted(self, user: User) -> int:
        shift = 6 if user.id == self.user else 3 if self.group in user.groups else 0
        return self.mode >> shift & 7


def lost(healthy: Rights, now: Rights, users: Sequence[User]) -> int:
    """The rights that some user of the service had, and has no more."""
    if stat.S_IFMT(healthy.mode) != stat.S_IFMT(now.mode):
        return 0
    bits = 0
    for user in users:
        bits |= healthy.granted(user) & ~now.granted(user)
    return bits


def verb(bits: int, is_folder: bool) -> str:
    if bits & RUN and is_folder:
        return "enter"
    return "read" if bits & READ else "write to" if bits & WRITE else "run"


def inherited(folder: Rights, now: Rights, users: Sequence[User]) -> Rights | None:
    """The rights for a file that was not recorded: the healthy owner of its folder, and the mode that it has.

    Returns None unless the service owned that folder, and would gain something by it.
    """
    if folder.user not in {user.id for user in users} or now.user == folder.user:
        return None
    target = Rights(folder.user, folder.group, now.mode)
    return target if lost(target, now, users) else None


def is_restorable(rights: Rights) -> bool:
    """A program that runs with its owner's rights is left to a person, since its content may have changed too."""
    is_plain = stat.S_ISREG(rights.mode) and not rights.mode & (stat.S_ISUID | stat.S_ISGID)
    return rights.is_folder or is_plain or stat.S_ISSOCK(rights.mode)
