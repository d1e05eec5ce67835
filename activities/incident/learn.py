"""Updates the investigators' trust and files the case, for later incidents to use."""

from temporalio import activity

from activities.host import Ref, step_key, stored, tool
from activities.incident.gate import Proposal
from mayday.rules.fixes.fix import Fix
from mayday.rules.value import Value
from mayday.store.incident import incidents, learning
from mayday.store.incident.learning import Stake
from mayday.store.tables import CaseFile
from mayday.tools.api import table


class Lesson(Value):
    ref: Ref
    stakes: tuple[Stake, ...]
    cure: Proposal | None = None
    signature: str = ""
    error_signature: str = ""
    failed: tuple[str, ...] = ()


class Likeness(Value):
    ref: Ref
    result: str
    fixes: tuple[Fix, ...]


@activity.defn(name="same_fixes")
async def same_fixes(asked: Likeness) -> list[str]:
    """The ids of those fixes that would leave this result, however they are written."""
    previews = {fix.id: await tool(table.preview, asked.ref.service, fix=fix) for fix in asked.fixes}
    return [name for name, preview in previews.items() if not preview.problem and preview.result == asked.result]


@activity.defn(name="learn")
async def learn(lesson: Lesson) -> None:
    ref, cure = lesson.ref, lesson.cure
    await stored(learning.settle, ref.incident, step_key("trust"), list(lesson.stakes))
    if cure and (incident := await stored(incidents.get, ref.incident)):
        kept = [event for event in await stored(incidents.events, ref.incident) if event.kind == "kept"]
        case = CaseFile(
            incident_id=ref.incident,
            service=ref.service,
            category=incident.category,
            signature=lesson.signature,
            error_signature=lesson.error_signature,
            summary=incident.summary,
            cause=cure.cause,
            investigator=cure.investigator,
            fix=cure.fix.model_dump(mode="json"),
            diff=kept[-1].data["diff"],
            failed=list(lesson.failed),
        )
        await stored(learning.file_case, case)
