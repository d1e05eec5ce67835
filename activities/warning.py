"""Tells people, once, of what will break a healthy service soon. It opens no incident."""

import time
from collections.abc import Sequence

from temporalio.service import RPCError

from activities.host import announce, stored
from activities.incident import notice
from mayday.rules.host import outlook
from mayday.rules.host.outlook import EarlyWarning
from mayday.store import warnings


async def warn(service: str, standing: Sequence[EarlyWarning]) -> bool:
    """Returns False if Temporal did not take a notice, which the next patrol then posts again."""
    known, now = await stored(warnings.known, service), time.time()
    for warning in outlook.news(known, standing, now):
        try:
            await notice.post_warning(service, warning)
        except RPCError:
            return False
        announce(service, f"warning: {warning.text}")
    if (latest := outlook.remembered(known, standing, now)) != known:
        await stored(warnings.remember, service, latest)
    return True
