"""Tests for `mayday doctor` that the remote and the forge of `[service.git]` can be read."""

from collections.abc import Iterator

from mayday.delivery import forges
from mayday.delivery.checkouts import live_checkout
from mayday.delivery.errors import NotYet
from mayday.delivery.remote import Remote
from mayday.delivery.scratch import scratch_clone
from mayday.onboarding.doctor.finding import Finding, this_user
from mayday.rules.delivery.drift import Branch
from mayday.tools.site import Site

SECONDS = 20


def examine(site: Site) -> Iterator[Finding]:
    if not (settings := site.service.git):
        return
    checkout = live_checkout(site)
    if not checkout.commit:
        text = f"{checkout.top} has neither .git nor a file REVISION, so a bad commit cannot be named"
        yield Finding("warn", "git", text, "have each deploy write its commit's hash to REVISION")
    try:
        remote = Remote.of(settings, checkout)
        with scratch_clone(site, []) as scratch:
            target = scratch.target(remote, SECONDS)
    except (NotYet, OSError) as error:
        yield Finding("fail", "git", str(error), f"correct [service.git], or let {this_user()} reach the remote")
        return
    yield Finding("ok", "git", f"the remote can be read, and fixes are meant for its branch {target}")
    if settings.forge:
        try:
            with forges.reached(remote) as forge:
                forge.find(Branch(name=target, target=target))
        except NotYet as error:
            yield Finding("fail", "forge", str(error), f"correct the token in {settings.token_env}, or [service.git]")
        else:
            yield Finding("ok", "forge", f"the token can read the pull requests of {remote.repository}")
