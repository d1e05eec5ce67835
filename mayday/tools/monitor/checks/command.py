"""The `command` check: a command exits with 0."""

import re
from pathlib import Path

from mayday.config import Check
from mayday.tools import commands
from mayday.tools.monitor.checks.reading import Reading, holds, late

_UNREACHABLE = re.compile(r"connection refused|could not connect|can.?t connect|failed to connect|no response", re.I)


def ask(check: Check, root: Path) -> Reading:
    assert check.command
    done = commands.run(check.command, root, check.timeout)
    if done.status is None:
        return late(check)
    if done.failure:
        return Reading("down" if _UNREACHABLE.search(done.output) else "exit", done.failure)
    return holds(check.contains, done.output)
