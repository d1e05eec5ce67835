"""A whole fix as the diff that people read, and as the patch that `git apply` takes."""

import base64
import shlex

from mayday.rules.fixes.fix import Fix
from mayday.tools.resources.host import plans
from mayday.tools.site import Site
from mayday.tools.snapshots.history import Write

DIFF_CHARS = 300_000


def diff(site: Site, fix: Fix, writes: list[Write]) -> str:
    out = [site.resources.driver_of(write).diff(write) for write in writes]
    out += [plans.shown(site, remedy) for remedy in plans.of(site, fix)]
    for action in filter(None, map(site.service.action_named, fix.actions)):
        out.append(f"action {action.name}: {site.vault.redact(shlex.join(action.command))}\n")
    if not fix.parts and site.service.reload:
        out.append(f"action reload: {site.vault.redact(shlex.join(site.service.reload))}\n")
    text = "".join(out)
    if len(text) > DIFF_CHARS:
        paths = ", ".join(write.path for write in writes)
        return text[:DIFF_CHARS].rpartition("\n")[0] + f"\n(The rest is too long to show. It changes: {paths})\n"
    return text


def patch(site: Site, writes: list[Write]) -> str | None:
    """The patch in base64. None if it would be empty, too long, or hold a secret."""
    shares = [site.resources.driver_of(write).patch(write) for write in writes]
    whole = b"" if None in shares else b"".join(filter(None, shares))
    return base64.b64encode(whole).decode() if 0 < len(whole) <= DIFF_CHARS else None
