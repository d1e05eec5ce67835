"""Real incidents to record. Each takes a shop and a way to start Mayday, and returns its incident."""

from contextlib import closing

from activities.host import Ref
from mayday.store.tables import Alert
from tests.notices.receivers import Hook
from tests.support.waiting import until
from workflows.undo import UndoWorkflow

SCENES = {}


def scene(play):
    SCENES[play.__name__] = play
    return play


@scene
def resolved(shop, start):
    mayday = start(shop.settings())
    shop.break_config()
    incident = mayday.await_status("resolved")
    mayday.post(f"/api/services/{shop.name}/pause")
    ref, queue = Ref(incident=incident["id"], service=shop.name), mayday.state.task_queue
    mayday.wait_for(
        mayday.temporal.execute_workflow(UndoWorkflow.run, ref, id=f"undo-{ref.incident}", task_queue=queue)
    )
    return incident


@scene
def awaiting_approval(shop, start):
    mayday = start(shop.settings(policy={"action": "never"}))
    shop.break_code()
    return mayday.await_approval()


@scene
def resolved_after_approval(shop, start):
    with closing(Hook((503, {}))) as hook:
        mayday = start(shop.settings(policy={"action": "never"}), more=hook.toml())
        shop.break_code()
        mayday.decide(mayday.await_approval())
        until(lambda: "resolved" in hook.events(), "the notice")
        return mayday.await_status("resolved")


@scene
def recovered(shop, start):
    mayday = start(shop.settings(reload=None))
    shop.outage()
    mayday.await_status("inconclusive")
    shop.outage(False)
    return mayday.await_status("recovered")


@scene
def dismissed(shop, start):
    mayday = start(shop.settings(reload=None))
    shop.outage()
    mayday.answer(mayday.await_status("inconclusive"), "dismiss")
    return mayday.await_status("dismissed")


@scene
def needs_attention(shop, start):
    mayday = start(shop.settings())
    # The reload works up to the fix's trial, and fails from its revert on.
    shop.before("reload", "[ ! -e run/spent ] || exit 1; ! grep -q 'backend = good' conf/app.conf || : >run/spent")
    shop.break_config()
    return mayday.await_status("needs_attention")


@scene
def reported(shop, start):
    mayday = start(shop.settings())
    with mayday.store.write() as session:
        session.add(Alert(key="slow", service=shop.name, text="CheckoutIsSlow: p99 is above 2 s"))
    return mayday.await_status("reported")
