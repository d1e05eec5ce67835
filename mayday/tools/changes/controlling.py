"""The control of a trial: does the service fail again without the fix?"""

import time

from mayday.rules.fixes.verdict import control_seconds, has_failed_again
from mayday.rules.health import Health
from mayday.tools.api.messages import Observed
from mayday.tools.changes.changer import Changer
from mayday.tools.monitor.settling import observe, settle
from mayday.tools.probes.lifecycle import is_starting


def control(changer: Changer, op: str) -> Observed:
    """Waits out `settle`, so that a slow start does not pass for a failure, unless the trial has shown a quick one."""
    site, operation = changer.site, changer.journal.get(op)
    before = operation.applied.before if operation and operation.applied else None
    if before is None or op not in changer.healed_after:  # the tool server has been restarted
        return observe(site, "settled")
    seconds = control_seconds(changer.healed_after[op])
    earliest = time.time() + seconds

    def is_clear(health: Health) -> bool:
        return health.at >= earliest and has_failed_again(before, health) and not is_starting(site, health)

    return settle(site, "settled", site.health, ends_early=is_clear, look_after=seconds)
