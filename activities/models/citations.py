"""Fetches from the record what a model needs in order to weigh somebody else's claim."""

from collections.abc import Sequence

from activities.host import Ref, host, stored, tool
from activities.models.transcripts import Seat, grantable
from mayday.models import exhibits, prompts
from mayday.models.chain import chain
from mayday.models.exhibits import Exhibit
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.text.excerpts import around
from mayday.rules.value import clip
from mayday.store import lookups
from mayday.store.incident import calls, diagnoses, incidents
from mayday.tools.api import table

MOST_EXHIBITS = 24  # all that three models can cite; a built-in investigator cites every call that it made
MOST_ROOM = 10_000
LONGEST_DIFF = 1200


def room_for(role: str) -> int:
    """Returns the characters of evidence that fit into this role's window, beside the claims and diffs."""
    return min([MOST_ROOM, *(each.window - each.least_reply for each in chain(host().config.current, role))])


async def cited(ref: Ref, ids: Sequence[str], reader: Seat | None = None) -> list[Exhibit]:
    """Returns the finished calls. It leaves out tools that the reader was denied or could not be granted."""
    found = [call for call in await stored(calls.named, ref.incident, ids) if call.outcome == "done"]
    if reader:
        contract, _, _ = await stored(calls.standing, ref.incident, reader.investigator)
        allowed = grantable(reader) - (contract.denied if contract else frozenset())
        found = [call for call in found if call.name in allowed]
    return [Exhibit(call.id, call.name, call.arguments, call.result) for call in found[-MOST_EXHIBITS:]]


async def failure_of(ref: Ref) -> str:
    """Describes the failure: the checks, the errors of the latest brief, and the diagnosis."""
    incident = await stored(incidents.get, ref.incident)
    brief = await stored(lookups.latest_event, ref.incident, "brief")
    lines = [incident.summary] if incident else []
    lines += [f"Error: {around(error, 600)}" for error in (brief.data.get("errors", ()) if brief else ())[:2]]
    if (diagnosis := diagnoses.of(incident)) and diagnosis.basis == "findings":  # any other repeats a model's words
        lines.append(f"Mayday's diagnosis ({diagnosis.layer}): {diagnosis.summary}")
    return "\n".join(lines)


async def claim_of(
    ref: Ref, hypothesis: Hypothesis, backers: Sequence[str], shown: Sequence[Exhibit], room: int
) -> str:
    """Describes a hypothesis with its real diff, in place of its author's account of the diff."""
    diff = (await tool(table.preview, ref.service, fix=hypothesis.fix)).diff if hypothesis.fix else ""
    evidence = exhibits.evidence(shown, room, diff, hypothesis.cause, await failure_of(ref))
    return prompts.claim(backers, hypothesis.confidence, hypothesis.cause, clip(diff, LONGEST_DIFF), evidence)
