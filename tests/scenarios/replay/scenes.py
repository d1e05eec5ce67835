"""Real incidents to record. Each takes a shop and a way to start Mayday, and returns its incident."""

from contextlib import closing

from activities.host import Ref
from activities.signals import PATROL_NOW, service_workflow
from mayday.store.tables import Alert
from tests.support.api import events
from tests.support.apps.deploys import BROKEN, VIEWS, App, Origin, git
from tests.support.apps.several import ended, hold_in_reload, incident_of, let_go
from tests.support.apps.shadow import shadowed
from tests.support.apps.shop import UNJAM, Shop
from tests.support.servers.receivers import Hook
from tests.support.servers.scripted_model import ScriptedModel, call, submit
from tests.support.waiting import until
from workflows.delivery.workflow import DELIVERY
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
    mayday = start(shop.settings(logs=None))
    mayday.post(f"/api/services/{shop.name}/pause")
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")  # among unnamed edits, the reload alone is tried first
    # The reload works up to the fix's trial, and fails from its revert on, on files that it took before.
    shop.before("reload", "[ ! -e run/spent ] || exit 1; ! grep -q 'backend = good' conf/app.conf || : >run/spent")
    shop.break_config()
    mayday.post(f"/api/services/{shop.name}/resume")
    return mayday.await_status("needs_attention")


@scene
def reported(shop, start):
    mayday = start(shop.settings())
    with mayday.store.write() as session:
        session.add(Alert(key="slow", service=shop.name, text="CheckoutIsSlow: p99 is above 2 s"))
    return mayday.await_status("reported")


@scene
def on_a_copy(shop, start):
    mayday = start(shadowed(shop))
    shop.edit("app/view.txt", "header\nrender ok\nfooter", "header, new\nrender o\nfooter, new")
    mayday.decide(mayday.await_approval())
    return mayday.await_status("resolved")


def _leaking(shop, start):
    mayday = start(shop.settings(policy={"soak": "3s", "action": "never"}))
    shop.before("reload", "rm -f run/outage")
    return mayday


@scene
def widened(shop, start):
    mayday = _leaking(shop, start)
    shop.edit("conf/app.conf", "backend = good\ntimeout = 30", "backend = elsewhere\ntimeout = 31")
    shop.reload()
    mayday.await_status("verifying")
    shop.outage()
    mayday.decide(mayday.await_approval())
    return mayday.await_status("resolved")


@scene
def failed_soak(shop, start):
    mayday = _leaking(shop, start)
    shop.break_config()
    mayday.await_status("verifying")
    shop.outage()
    return mayday.await_status("inconclusive")


@scene
def cut_down(shop, start):
    shop.write("conf/more.conf", "".join(f"limit{number} = 1\n" for number in range(9)))
    mayday = start(shop.settings(logs=None))
    mayday.post(f"/api/services/{shop.name}/pause")
    shop.edit("conf/more.conf", "= 1", "= 2")
    shop.sql("update settings set value = 'many' where name = 'page_size'")
    shop.break_config()
    mayday.post(f"/api/services/{shop.name}/resume")
    return mayday.await_status("resolved")


@scene
def asked_first(shop, start):
    mayday = start(shop.settings(policy={"code": "ask-first", "action": "ask-first"}))
    shop.edit("app/view.txt", "header\nrender ok", "header, new\nexplode")
    incident = mayday.await_approval()
    mayday.post(f"/api/services/{shop.name}/pause")
    mayday.decide(incident)
    mayday.await_event("paused")
    mayday.post(f"/api/services/{shop.name}/resume")
    return mayday.await_status("resolved")


@scene
def rejected(shop, start):
    mayday = start(shop.settings(policy={"action": "never"}))
    shop.break_code()
    mayday.decide(mayday.await_approval(), "reject", reason="Not during the sale.")
    return mayday.await_status("inconclusive")


@scene
def reinvestigated(shop, start):
    mayday = start(shop.settings(action=[UNJAM], reload=None))
    shop.before("unjam", "[ -e run/oiled ]")
    shop.jam()
    incident = mayday.await_status("inconclusive")
    shop.write("run/oiled", "")
    mayday.answer(incident, "reinvestigate", hint="It is oiled now.")
    return mayday.await_status("resolved")


@scene
def revived(shop, start):
    """The process is gone, and the reload cannot start one."""
    refuses = "[ -e run/up ] && grep -q 'backend = good' run/loaded || { echo connection refused; exit 1; }"
    starts = "grep -q 'backend = good' conf/app.conf && : >run/up"
    action = {"name": "start", "description": "Start it when it is down.", "command": ["sh", "-c", starts]}
    shop.write("run/up", "")
    shop.before("reload", "[ -e run/up ]")
    mayday = start(shop.settings(check=[{"name": "up", "command": ["sh", "-c", refuses]}], action=[action]))
    shop.edit("conf/app.conf", "backend = good", "backend = elsewhere")
    (shop.root / "run/up").unlink()
    return mayday.await_status("resolved")


@scene
def queued(shop, start):
    """It waits for the only trial slot, and a model argues for it."""
    argues = ScriptedModel(parliament=[call("answer", argument="It has waited long enough.")])
    with closing(Shop(shop.root.with_name("holder"), "holder")) as holder, closing(argues):
        more = f'[parliament]\nslots = 1\n{argues.toml()}[model.roles.parliament]\nname = "speaker"\n'
        mayday = start(shop.settings(), holder.settings(), more=more)
        hold_in_reload(mayday, holder)
        shop.break_config()
        incident_of(mayday, shop, lambda found: events(found, "argument"))
        let_go(holder)
        ended(mayday, holder, "resolved")
        return ended(mayday, shop, "resolved")


@scene
def debated(shop, start):
    def edit(old, new):
        return {"path": "conf/app.conf", "old": old, "new": new}

    model = ScriptedModel(
        code=[
            call("recent_errors"),
            submit("The view is slow.", edit("workers = 2", "workers = 9"), confidence=0.95),
            call("attack", argument="A backend's name cannot matter.", evidence=["code-1-1"]),
            call("hold", argument="It is still the workers."),
        ],
        ops=[
            call("config_read", path="conf/app.conf"),
            submit("Too few workers.", edit("workers = 2", "workers = 3")),
            call("log_search", words="backend"),
            lambda request: call("attack", argument="No error names them.", evidence=request.call_ids[-1:]),
            submit("No such backend.", edit("backend = elsewhere", "backend = good"), confidence=0.6),
        ],
        judge=[call("answer", order=[1], rejected=[2], reason="The first is bolder.")],
    )
    with closing(model):
        more = model.toml(when="always") + '[investigators]\noff = ["changes", "errors", "recall", "data"]\n'
        mayday = start(shop.settings(policy={"action": "ask-first"}), more=more)
        shop.break_config()
        return mayday.await_status("resolved")


@scene
def delivered(shop, start):
    """A bad commit is rolled back, and its revert is pushed as a branch."""
    origin = Origin(shop.root / "origin")
    origin.commit("Begin", {"views.py": VIEWS, ".gitignore": "__pycache__\n"})
    root = origin.clone(shop.root / "notes")
    with closing(App(shop.root, root).restart()) as app:
        mayday = start(app.settings(root, name=shop.name, git={}))
        origin.commit("Rename the title", {"views.py": BROKEN})
        git(root, "pull", "-q")
        app.restart()
        incident = mayday.await_event("pushed")
        mayday.wait_for(mayday.temporal.get_workflow_handle(f"{DELIVERY}-{incident['id']}").result())
        return incident


@scene
def continued_as_new(shop, start):
    """The service's workflow grows past its longest history while an incident is open."""
    mayday = start(shop.settings(reload=None))
    shop.outage()
    incident = mayday.await_status("inconclusive")
    watching = mayday.temporal.get_workflow_handle(service_workflow(shop.name))
    first = mayday.wait_for(watching.describe()).run_id

    def began_anew():
        mayday.wait_for(watching.signal(PATROL_NOW))
        return mayday.wait_for(watching.describe()).run_id != first

    until(began_anew, "the service's workflow to continue as new")
    mayday.answer(incident, "dismiss")
    return mayday.await_status("dismissed")
