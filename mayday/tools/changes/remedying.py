"""Carries out an operation's host remedies, and takes them back."""

from collections.abc import Iterator

from mayday.rules.health import Health
from mayday.tools.api.messages import Applied
from mayday.tools.changes.changer import Changer
from mayday.tools.probes import lifecycle
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.host import kinds
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.snapshots.history import Operation, RemedyRun


def records(remedies: list[Remedy]) -> list[RemedyRun]:
    return [
        RemedyRun(
            name=each.name,
            subject=each.subject,
            plan=each.model_dump_json(),
            reversible=each.reversible,
            reload=each.reload,
        )
        for each in remedies
    ]


def carry_out(changer: Changer, operation: Operation) -> Applied | None:
    """Returns None if every remedy was carried out."""
    site = changer.site
    for run, part in zip(operation.remedies, operation.fix.remedies, strict=True):
        remedy = kinds.parsed(run.name, run.plan)
        try:
            remedy.check(site)
            run.stage = "begun"
            changer.journal.save(operation)
            remedy.act(site)
        except Refused as error:
            return Applied(outcome="moved", reason=site.vault.redact(str(error)))
        except OSError as error:
            reason = site.vault.redact(f"Mayday could not {part.title}: {error}")
            return Applied(outcome="failed", failure="action", reason=reason)
    return None


def reloads_at_once(changer: Changer, operation: Operation, before: Health) -> bool:
    """A process that still answers is first given the chance to go on without a reload."""
    is_gone = bool(operation.remedies) and lifecycle.is_gone(changer.site, before)
    return any(run.reload == "always" or (run.reload == "if needed" and is_gone) for run in operation.remedies)


def note_reload(changer: Changer, operation: Operation) -> None:
    """Journals that the service may read the remedied host, so that a revert reloads it again."""
    operation.reloaded = True
    operation.reload_owed = bool(operation.writes) or any(run.reversible for run in operation.remedies)
    changer.journal.save(operation)


def take_back(changer: Changer, operation: Operation) -> Iterator[str]:
    """Yields each problem."""
    for run, part in reversed(list(zip(operation.remedies, operation.fix.remedies, strict=True))):
        if run.reversible and run.stage == "begun":
            try:
                kinds.parsed(run.name, run.plan).undo(changer.site)
                run.stage = "undone"
            except (OSError, LookupError) as error:
                yield f"The remedy “{part.title}” could not be undone ({error})."
