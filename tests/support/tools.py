"""Calling the tool server's functions directly."""

import functools
import itertools
import time

from mayday.rules.fixes.fix import Draft, Fix
from mayday.tools.api.messages import Order
from mayday.tools.changes.applying import apply
from mayday.tools.changes.changer import Changer
from mayday.tools.planning.drafts import draft_fix
from mayday.tools.reading.differences import snapshot_diff

_numbers = itertools.count()


@functools.cache
def changer(site):
    """The one holder of this site's lock and leases."""
    return Changer(site)


def drafted(site, *drafts):
    found = draft_fix(site, [Draft(**draft) for draft in drafts])
    assert found.fix, found.problem
    return found.fix


def undoing_everything(site):
    return Fix(parts=tuple(difference.undo for difference in snapshot_diff(site).differences))


def order(fix, **more):
    return Order(**{"op": f"op-{next(_numbers)}", "incident": "incident", "fix": fix, "issued": time.time()} | more)


def applied(site, fix, **more):
    """Returns the operation's id."""
    given = order(fix, **more)
    result = apply(changer(site), given)
    assert result.outcome == "applied", result
    return given.op
