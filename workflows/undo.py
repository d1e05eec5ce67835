"""Takes a committed fix back, on the host that has its journal."""

from temporalio import workflow

from activities.host import Ref
from activities.incident.ending import undo_commit
from mayday.tools.api.messages import Undone
from workflows.presets import run


@workflow.defn(name="undo")
class UndoWorkflow:
    @workflow.run
    async def run(self, ref: Ref) -> Undone:
        return await run(undo_commit, ref, f"undo the fix of {ref.incident}")
