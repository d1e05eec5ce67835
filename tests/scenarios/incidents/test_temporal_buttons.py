import asyncio
import gc
import inspect
import time
import uuid

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.client import WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy

from activities.host import Ref
from activities.incident import notice
from activities.incident.gate import Proposal
from activities.investigation.built_in import Assignment
from activities.models.phases import PhaseTask
from activities.models.transcripts import Seat
from activities.parliament.advocate import Plea
from activities.signals import incident_workflow, service_workflow
from activities.trial.steps import Step
from activities.watch import Watch
from mayday.config import load
from mayday.notices.sending import by_id
from mayday.rules.fixes.fix import RELOAD_ONLY
from mayday.rules.investigation.hypothesis import Brief
from tests.support.api import events
from tests.support.apps.shop import CONF, UNJAM, write_toml
from tests.support.servers.receivers import Hook
from tests.support.waiting import until
from workflows.incident.continuing import Start
from workflows.trial.workflow import Trial, TrialWorkflow

HOLD = "! grep -q 'backend = good' conf/app.conf || { : >run/held; while [ ! -e run/go ]; do sleep 0.02; done; }"


def in_mid_trial(shop, run_mayday, more=""):
    mayday = run_mayday(shop.settings(), more=more)
    shop.break_config()
    broken = shop.files()
    shop.before("reload", HOLD)
    until((shop.root / "run/held").exists, "the trial's reload")
    return mayday, incident_workflow(mayday.incident()["id"]), broken


@pytest.fixture
def tracebacks(caplog):
    """Returns the tracebacks in this test's log. A failure that nobody awaited is logged only once it is collected."""
    gc.collect()

    def logged():
        gc.collect()
        return [record.getMessage() for record in caplog.records if record.exc_info]

    return logged


def reset(mayday, workflow_id):
    """To its very start."""
    history = mayday.wait_for(mayday.temporal.get_workflow_handle(workflow_id).fetch_history())
    first = next(e.event_id for e in history.events if e.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED)
    request = ResetWorkflowExecutionRequest(
        namespace="default",
        workflow_execution=WorkflowExecution(workflow_id=workflow_id),
        workflow_task_finish_event_id=first,
        request_id=str(uuid.uuid4()),
    )
    mayday.wait_for(mayday.temporal.workflow_service.reset_workflow_execution(request))


@pytest.mark.parametrize("button", ["cancel", "terminate"])
def test_ending_the_workflow_in_mid_trial_leaves_the_service_as_it_was_and_mutes_nothing(
    shop, run_mayday, closing, tracebacks, button
):
    hook = closing(Hook())
    mayday, workflow_id, broken = in_mid_trial(shop, run_mayday, hook.toml())
    mayday.wait_for(getattr(mayday.temporal.get_workflow_handle(workflow_id), button)())
    shop.write("run/go", "")
    incident = mayday.await_status("inconclusive")
    assert "in Temporal" in incident["reason"]
    until(lambda: "trouble" in hook.events(), "the notice")
    assert (shop.files(), shop.read("run/loaded").count("elsewhere"), len(mayday.incidents())) == (broken, 1, 1)
    assert mayday.answer(incident, "reinvestigate").status_code == 202
    assert mayday.await_status("resolved")["trouble"] is None
    assert tracebacks() == []


@pytest.mark.parametrize("button", ["cancel", "terminate"])
def test_ending_the_workflow_in_the_soak_takes_the_unverified_fix_back(shop, run_mayday, button):
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}))
    shop.break_config()
    broken = shop.files()
    handle = mayday.temporal.get_workflow_handle(incident_workflow(mayday.await_status("verifying")["id"]))
    mayday.wait_for(getattr(handle, button)())
    mayday.await_status("inconclusive")
    assert shop.files() == broken


def test_a_trial_that_a_stopped_worker_left_behind_starts_nothing_when_it_is_collected(shop, run_mayday):
    """The collector may run in the middle of another workflow, which would then be given this trial's revert."""
    gc.collect()
    mayday, _, _ = in_mid_trial(shop, run_mayday)
    coroutines = filter(inspect.iscoroutine, gc.get_objects())
    trials = [each for each in coroutines if each.cr_code is TrialWorkflow.run.__code__]
    mayday.close()
    shop.write("run/go", "")
    assert any(trial.cr_suspended for trial in trials)

    async def started_by_collecting():
        for trial in trials:
            trial.close()
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert asyncio.run(started_by_collecting()) == set()


@pytest.mark.slow
def test_a_trial_terminated_on_its_own_is_reverted_and_run_again(shop, run_mayday):
    mayday, workflow_id, _ = in_mid_trial(shop, run_mayday)
    mayday.wait_for(mayday.temporal.get_workflow_handle(f"{workflow_id}.trial-1").terminate())
    shop.write("run/go", "")
    assert events(mayday.await_status("resolved"), "restarted")
    assert shop.read("conf/app.conf") == CONF


@pytest.mark.slow
def test_a_reset_in_mid_trial_still_ends_resolved(shop, run_mayday):
    mayday, workflow_id, _ = in_mid_trial(shop, run_mayday)
    reset(mayday, workflow_id)
    shop.write("run/go", "")
    mayday.await_status("resolved")
    assert (shop.read("conf/app.conf"), len(mayday.incidents())) == (CONF, 1)


@pytest.mark.slow
def test_a_reset_runs_no_irreversible_action_again(shop, run_mayday):
    mayday = run_mayday(shop.settings(action=[UNJAM]))
    shop.before("unjam", "false")
    shop.jam()
    reset(mayday, incident_workflow(mayday.await_status("inconclusive")["id"]))
    mayday.await_incident(lambda incident: len(events(incident, "inconclusive")) == 2)
    assert shop.runs("unjam") == 1


def test_a_reset_of_a_closed_incident_changes_nothing(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.break_config()
    workflow_id = incident_workflow(mayday.await_status("resolved")["id"])
    mayday.wait_for(mayday.temporal.get_workflow_handle(workflow_id).result())
    closed, ran = mayday.incident(), shop.read("run/ctl.log")
    reset(mayday, workflow_id)
    assert mayday.wait_for(mayday.temporal.get_workflow_handle(workflow_id).result()) == "closed already"
    assert (mayday.incident(), shop.read("run/ctl.log")) == (closed, ran)


@pytest.mark.slow
@pytest.mark.parametrize("button", ["cancel", "terminate"])
def test_a_service_whose_workflow_was_ended_is_watched_again(shop, run_mayday, button):
    mayday = run_mayday(shop.settings(check=[{"name": "home", "url": shop.url}]))
    mayday.wait_for(getattr(mayday.temporal.get_workflow_handle(service_workflow("shop")), button)())
    shop.break_config()
    mayday.await_status("resolved")


@pytest.mark.slow
def test_workflows_that_mayday_did_not_start_change_nothing(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}))
    shop.break_config()
    ref = Ref(incident=mayday.await_status("verifying")["id"], service="shop")
    (soaking,) = mayday.sites.changer("shop").journal.open()
    ran = shop.read("run/ctl.log")

    def start(name, argument):
        options = {"id": str(uuid.uuid4()), "task_queue": mayday.state.task_queue}
        return mayday.wait_for(mayday.temporal.execute_workflow(name, argument, **options))

    proposal = Proposal(ref=ref, fix=RELOAD_ONLY, investigator="nobody", cause="")
    for op in ("new", soaking.id):
        tried = start(TrialWorkflow.run, Trial(step=Step(proposal=proposal, op=op, trial=9), control=False))
        assert "no permit" in tried.applied.reason
    with pytest.raises(WorkflowFailureError):
        start("incident", ref)
    for name in ("undo", "delivery"):
        start(name, ref)
    assert (shop.read("conf/app.conf"), shop.read("run/ctl.log")) == (CONF, ran)
    assert mayday.incident()["status"] == "verifying"


@pytest.mark.slow
def test_the_other_workflows_change_nothing_while_a_fix_waits_for_a_person(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"config": "ask-first"}))
    shop.break_config()
    waiting = mayday.await_approval()
    ref, before = Ref(incident=waiting["id"], service="shop"), (shop.files(), shop.runs("reload"))
    health = events(waiting, "brief")[0]["data"]["health"]
    brief = Brief(incident=ref.incident, service="shop", round=2, category="config", health=health)

    def start(name, *arguments):
        options = {"id": str(uuid.uuid4()), "task_queue": mayday.state.task_queue}
        return mayday.wait_for(mayday.temporal.start_workflow(name, args=arguments, **options))

    started = [
        start("investigation", Assignment(investigator="changes", brief=brief)),
        start("deliberation", PhaseTask(seat=Seat(ref=ref, investigator="changes", round=1), brief=brief)),
        start("advocate", Plea(ref=ref, ruling="made-up")),
        start("parliament"),
    ]
    for handle in started:
        until(lambda handle=handle: mayday.wait_for(handle.describe()).close_time, "the workflow to end")
    start("service", Watch(service="shop"))
    mayday.await_patrols(3)
    assert (shop.files(), shop.runs("reload")) == before
    assert (mayday.incident()["approval"], len(mayday.incidents())) == (waiting["approval"], 1)


@pytest.mark.slow
def test_an_incident_that_somebody_starts_again_under_its_own_id_is_stopped_and_told(shop, run_mayday, closing):
    hook = closing(Hook())
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}), more=hook.toml())
    shop.break_config()
    broken, incident = shop.files(), mayday.await_status("verifying")["id"]
    reloads = shop.runs("reload")
    options = {"task_queue": mayday.state.task_queue, "id_conflict_policy": WorkflowIDConflictPolicy.TERMINATE_EXISTING}
    start = Start(incident=incident, service="shop")
    mayday.wait_for(mayday.temporal.start_workflow("incident", start, id=incident_workflow(incident), **options))
    until(lambda: "trouble" in hook.events(), hook.events)
    assert (mayday.incident()["status"], shop.files(), shop.runs("reload")) == ("inconclusive", broken, reloads + 1)


@pytest.mark.slow
def test_a_notice_that_the_store_does_not_hold_is_not_sent(shop, run_mayday, closing, monkeypatch):
    monkeypatch.setattr(notice, "WAITS_FOR_WARNING", 1)
    hook = closing(Hook())
    mayday = run_mayday(shop.settings(), more=hook.toml())
    (target,) = by_id(load(mayday.config_path).notify)
    for service in (None, "shop"):
        made_up = {"incident": "x", "event": "resolved", "notice": "n", "target": target, "posted_at": time.time()}
        delivery = notice.Delivery(**made_up, warning_of=service)
        mayday.wait_for(notice.hand_over(mayday.temporal, mayday.state.task_queue, delivery))
        mayday.wait_for(mayday.temporal.get_workflow_handle(f"notice-x-{target}").result())
    assert hook.events() == []


@pytest.mark.slow
@pytest.mark.parametrize("button", ["cancel", "terminate"])
def test_ending_the_workflow_of_waiting_notices_loses_none(shop, run_mayday, closing, monkeypatch, button):
    monkeypatch.setattr("worker.lost_notices.POLL_SECONDS", 0.2)
    hook = closing(Hook(status=503))
    mayday = run_mayday(shop.settings(), more=hook.toml())
    shop.break_config()
    incident = mayday.await_status("resolved")["id"]
    mayday.wait_for(mayday.temporal.get_workflow_handle(incident_workflow(incident)).result())
    (target,) = by_id(load(mayday.config_path).notify)
    handle = mayday.temporal.get_workflow_handle(f"notice-{incident}-{target}")
    ended = mayday.wait_for(handle.describe()).run_id
    mayday.wait_for(getattr(handle, button)())
    until(lambda: mayday.wait_for(handle.describe()).run_id != ended, "a new workflow")
    hook.status = 200
    until(lambda: list(dict.fromkeys(hook.events())) == ["opened", "first_write", "resolved"], hook.events)


@pytest.mark.slow
def test_renaming_a_service_in_mid_trial_reverts_the_trial_without_a_traceback(shop, run_mayday, tracebacks):
    mayday, _, broken = in_mid_trial(shop, run_mayday)
    write_toml(mayday.config_path, [shop.settings(name="till", policy={"config": "never", "action": "never"})])
    until(lambda: "till" in mayday.services(), "the new name")
    shop.write("run/go", "")
    assert "has left mayday.toml" in mayday.await_status("dismissed")["reason"]
    until(lambda: any(each["status"] == "inconclusive" for each in mayday.incidents()), "the new name's incident")
    assert shop.files() == broken
    assert tracebacks() == []


@pytest.mark.slow
def test_people_hear_that_an_incident_has_ended_when_its_service_leaves_the_settings(shop, run_mayday, closing):
    hook, observing = closing(Hook()), {"config": "never", "action": "never"}
    mayday = run_mayday(shop.settings(observing), more=hook.toml())
    shop.outage()
    until(lambda: "inconclusive" in hook.events(), hook.events)
    write_toml(mayday.config_path, [shop.settings(observing, name="till")], hook.toml())
    until(lambda: "dismissed" in hook.events(), hook.events)
