"""One line of `mayday doctor`."""

import getpass
from collections.abc import Sequence
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warn", "fail"]
    subject: str
    text: str
    remedy: str = ""


def some(paths: Sequence[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if paths[3:] else "")


def this_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "this user"
