"""The tools behind the delivery workflow. They run in the tool server, because they handle secrets."""

from collections.abc import Callable

from mayday.delivery import branch, culprit, forges
from mayday.delivery.checkouts import live_checkout
from mayday.delivery.errors import NotYet, Undeliverable
from mayday.delivery.kept import KeptFix
from mayday.delivery.remote import Remote
from mayday.delivery.scratch import turns
from mayday.rules.delivery import request
from mayday.rules.delivery.drift import Drift
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.value import clip
from mayday.tools.api.delivery import Delivered
from mayday.tools.changes.changer import Changer
from mayday.tools.site import Site


def _attempted(site: Site, step: Callable[[], Delivered]) -> Delivered:
    try:
        return step()
    except (Undeliverable, NotYet, OSError) as error:
        return Delivered(problem=clip(site.vault.redact(str(error)), 400), final=isinstance(error, Undeliverable))


def find_culprit(changer: Changer, drift: Drift, errors: list[str]) -> Delivered:
    def step() -> Delivered:
        return Delivered(culprit=culprit.find(changer, KeptFix.of(changer.site, drift.op), Clues(tuple(errors))))

    return _attempted(changer.site, step)


def push_branch(site: Site, drift: Drift) -> Delivered:
    def step() -> Delivered:
        if not site.service.git:
            return Delivered()
        pushed = branch.push(site.service.git, KeptFix.of(site, drift.op), drift)
        if pushed is None and (drift.is_rollback or live_checkout(site).tree):
            raise Undeliverable("the remote's branch has the fix already, so deploy that")
        return Delivered(branch=pushed, needless=pushed is None)

    return _attempted(site, step)


def open_request(site: Site, drift: Drift, description: str) -> Delivered:
    def step() -> Delivered:
        settings = site.service.git
        if not settings or not settings.forge or not drift.branch:
            return Delivered()
        KeptFix.of(site, drift.op)
        remote, title = Remote.of(settings, live_checkout(site)), request.title(site.service.name, drift)
        with turns[site.home]:
            return Delivered(request=forges.open_once(remote, drift.branch, title, description))

    return _attempted(site, step)
