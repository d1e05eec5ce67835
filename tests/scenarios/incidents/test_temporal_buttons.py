import uuid

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest

from activities.signals import incident_workflow, service_workflow
from tests.support.api import events
from tests.support.shop import CONF, UNJAM
from tests.support.waiting import until

HOLD = "! grep -q 'backend = good' conf/app.conf || { : >run/held; while [ ! -e run/go ]; do sleep 0.02; done; }"


def in_mid_trial(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.break_config()
    broken = shop.files()
    shop.before("reload", HOLD)
    until((shop.root / "run/held").exists, "the trial's reload")
    return mayday, incident_workflow(mayday.incident()["id"]), broken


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
def test_ending_the_workflow_in_mid_trial_leaves_the_service_as_it_was(shop, run_mayday, button):
    mayday, workflow_id, broken = in_mid_trial(shop, run_mayday)
    mayday.wait_for(getattr(mayday.temporal.get_workflow_handle(workflow_id), button)())
    shop.write("run/go", "")
    assert "in Temporal" in mayday.await_status("dismissed")["reason"]
    mayday.await_patrols(5)
    assert (shop.files(), shop.read("run/loaded").count("elsewhere"), len(mayday.incidents())) == (broken, 1, 1)


@pytest.mark.parametrize("button", ["cancel", "terminate"])
def test_ending_the_workflow_in_the_soak_takes_the_unverified_fix_back(shop, run_mayday, button):
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}))
    shop.break_config()
    broken = shop.files()
    handle = mayday.temporal.get_workflow_handle(incident_workflow(mayday.await_status("verifying")["id"]))
    mayday.wait_for(getattr(handle, button)())
    mayday.await_status("dismissed")
    assert shop.files() == broken


def test_a_trial_terminated_on_its_own_is_reverted_and_run_again(shop, run_mayday):
    mayday, workflow_id, _ = in_mid_trial(shop, run_mayday)
    mayday.wait_for(mayday.temporal.get_workflow_handle(f"{workflow_id}.trial-1").terminate())
    shop.write("run/go", "")
    assert events(mayday.await_status("resolved"), "restarted")
    assert shop.read("conf/app.conf") == CONF


def test_a_reset_in_mid_trial_still_ends_resolved(shop, run_mayday):
    mayday, workflow_id, _ = in_mid_trial(shop, run_mayday)
    reset(mayday, workflow_id)
    shop.write("run/go", "")
    mayday.await_status("resolved")
    assert (shop.read("conf/app.conf"), len(mayday.incidents())) == (CONF, 1)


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
