import json

import pytest
from sqlmodel import select
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest
from temporalio.service import RPCError

from activities.parliament.slots import SIT, parliament_workflow
from activities.signals import incident_workflow
from mayday.store.parliament import rulings, slots
from mayday.store.tables import Ruling
from tests.support.api import events
from tests.support.apps.several import ended, hold_in_reload, incident_of, let_go, ruled, rulings_of
from tests.support.apps.shop import UNJAM
from tests.support.processes import mayday as command
from tests.support.servers.scripted_model import ScriptedModel, call
from tests.support.waiting import until
from workflows.parliament.workflow import LONGEST_HISTORY

ONE_SLOT = "[parliament]\nslots = 1\n"


def parliament(mayday):
    return mayday.temporal.get_workflow_handle(parliament_workflow(mayday.state.task_queue))


def test_a_lone_incident_waits_for_nothing_and_is_charged_what_it_ran(shop, run_mayday):
    mayday = run_mayday(shop.settings(), more=ONE_SLOT + "restarts_per_hour = 4\n")
    before = shop.runs("reload")
    shop.break_config()
    assert rulings_of(mayday.await_status("resolved")) == []
    assert [entry.outcome.contested for entry in rulings.latest(mayday.store, 9)] == [False] * 2
    with pytest.raises(RPCError, match="not found"):
        mayday.wait_for(parliament(mayday).describe())
    assert shop.runs("reload") - before == 1 + 3

    mayday.await_patrol()
    shop.break_config()
    again = mayday.await_status("inconclusive", number=2)
    assert "Finance vetoed" in again["reason"]
    assert "1 of this hour's 4 are free" in again["reason"]
    assert shop.runs("reload") - before == 2 + 3
    assert slots.bookings(mayday.store, mayday.state.task_queue).reservations == {}


@pytest.mark.slow
def test_an_action_is_a_restart_and_a_raised_budget_lets_it_run(shop, run_mayday):
    mayday = run_mayday(shop.settings(action=[UNJAM], reload=None), more="[parliament]\nrestarts_per_hour = 0\n")
    shop.jam()
    incident = mayday.await_status("inconclusive")
    assert shop.runs("unjam") == 0
    mayday.config_path.write_text(mayday.config_path.read_text().replace("hour = 0", "hour = 1"))
    mayday.answer(incident, "reinvestigate")
    mayday.await_status("resolved")
    assert shop.runs("unjam") == 1


@pytest.mark.slow
def test_the_greater_impact_gets_the_slot_and_the_ledger_replays(shops, run_mayday):
    holder, small, great = shops("holder", "small", "great")
    mayday = run_mayday(holder.settings(), small.settings(impact=1), great.settings(impact=10), more=ONE_SLOT)
    hold_in_reload(mayday, holder)
    for shop in (small, great):
        shop.break_config()
        waiting = ruled(mayday, shop, "queued")
        assert holder.name in events(waiting, "parliament")[0]["text"]
        assert events(waiting, "applied") == []
    let_go(holder)
    first = [events(ended(mayday, shop, "resolved"), "parliament")[1] for shop in (great, small)]
    assert first[0]["at"] < first[1]["at"]
    until(lambda: mayday.wait_for(parliament(mayday).describe()).close_time, "the Parliament to rise")
    ended(mayday, holder, "resolved")

    ledger = ("ledger", "--state", mayday.state.folder)
    key = first[0]["data"]["ruling"]
    shown = command(*ledger, key).stdout
    assert f"granted  {great.name}" in shown
    assert f"queued   {small.name}" in shown
    assert "its impact is 10 of 10" in shown
    assert all(same for _, same in rulings.replay(mayday.store))
    with mayday.store.write() as session:
        row = session.exec(select(Ruling).where(Ruling.key == key)).one()
        row.motion = row.motion | {"limits": {"slots": 5}}
    replayed = command(*ledger, "--replay", "--json")
    assert (replayed.returncode, json.loads(replayed.stdout)["differing"]) == (1, [key])


async def reset(mayday, handle):
    history = await handle.fetch_history()
    first_task = next(e.event_id for e in history.events if e.HasField("workflow_task_completed_event_attributes"))
    request = ResetWorkflowExecutionRequest(
        namespace="default",
        workflow_execution=WorkflowExecution(workflow_id=handle.id),
        workflow_task_finish_event_id=first_task,
        request_id=handle.id,
    )
    await mayday.temporal.workflow_service.reset_workflow_execution(request)


@pytest.mark.parametrize(
    "ending", ["terminate", *(pytest.param(e, marks=pytest.mark.slow) for e in ("cancel", "reset"))]
)
@pytest.mark.slow
def test_the_slot_of_a_dead_holder_is_freed(shops, run_mayday, ending):
    holder, waiter = shops("holder", "waiter")
    mayday = run_mayday(holder.settings(), waiter.settings(), more=ONE_SLOT)
    handle = mayday.temporal.get_workflow_handle(incident_workflow(hold_in_reload(mayday, holder)["id"]))
    waiter.break_config()
    ruled(mayday, waiter, "queued")
    mayday.post(f"/api/services/{holder.name}/pause")  # so that a new run asks for no turn
    mayday.wait_for(reset(mayday, handle) if ending == "reset" else getattr(handle, ending)())
    if ending == "cancel":  # a cancelled holder reverts first
        let_go(holder)
    ended(mayday, waiter, "resolved")
    let_go(holder)


@pytest.mark.slow
def test_a_parliament_that_is_terminated_sits_again(shops, run_mayday):
    holder, waiter = shops("holder", "waiter")
    mayday = run_mayday(holder.settings(), waiter.settings(), more=ONE_SLOT)
    hold_in_reload(mayday, holder)
    waiter.break_config()
    ruled(mayday, waiter, "queued")
    mayday.wait_for(parliament(mayday).terminate())
    let_go(holder)
    ended(mayday, waiter, "resolved")


@pytest.mark.slow
def test_a_service_that_recovers_in_the_queue_leaves_it(shops, run_mayday):
    holder, waiter = shops("holder", "waiter")
    mayday = run_mayday(holder.settings(), waiter.settings(), more=ONE_SLOT)
    hold_in_reload(mayday, holder)
    waiter.outage()
    waiting = ruled(mayday, waiter, "queued")
    waiter.outage(False)
    assert events(ended(mayday, waiter, "recovered"), "applied") == []
    assert waiting["id"] not in slots.bookings(mayday.store, mayday.state.task_queue).reservations
    let_go(holder)


@pytest.mark.slow
def test_switching_it_off_lets_the_waiting_go(shops, run_mayday):
    holder, waiter = shops("holder", "waiter")
    mayday = run_mayday(holder.settings(), waiter.settings(), more=ONE_SLOT)
    hold_in_reload(mayday, holder)
    waiter.break_config()
    ruled(mayday, waiter, "queued")
    mayday.config_path.write_text(mayday.config_path.read_text() + "enabled = false\n")
    ended(mayday, waiter, "resolved")
    let_go(holder)


def behind(shop, database, **keys):
    checks = [*shop.settings()["check"], {"name": "orders", "url": database.url, "timeout": "20s"}]
    return shop.settings(depends_on=[database.name], check=checks, **keys)


@pytest.mark.slow
def test_the_database_is_healed_first_and_those_behind_it_recover_with_no_trial(shops, run_mayday):
    database, *apps = shops("db", "api", "site")
    tables = database.settings(interval="1h"), *(behind(app, database) for app in apps)
    mayday = run_mayday(*tables, cold=True)
    until(lambda: sum(bool(s["last_healthy_snapshot"]) for s in mayday.services().values()) == 3, "first patrols")
    reloads = [app.runs("reload") for app in apps]
    database.break_config()  # its own patrol is an hour away
    for app in apps:
        incident = ended(mayday, app, "recovered")
        assert rulings_of(incident)[0] == "behind"
        assert events(incident, "verdict") == []
    assert [app.runs("reload") for app in apps] == reloads
    ended(mayday, database, "resolved")


@pytest.mark.slow
def test_a_dependency_that_waits_for_a_person_is_not_waited_for_for_ever(shops, run_mayday):
    database, app = shops("db", "api")
    tables = database.settings(policy={"config": "approve"}), app.settings(depends_on=[database.name])
    mayday = run_mayday(*tables, more='[parliament]\ndependency_wait = "1h"\n')
    database.break_config()
    incident_of(mayday, database, lambda incident: incident["approval"])
    app.break_config()
    assert "waits for a person" in events(ruled(mayday, app, "behind"), "parliament")[0]["text"]
    mayday.config_path.write_text(mayday.config_path.read_text().replace('"1h"', '"100ms"'))
    assert "waits no longer" in events(ended(mayday, app, "resolved"), "parliament")[1]["text"]
    assert incident_of(mayday, database)["status"] == "awaiting_approval"


def test_a_rollback_needs_no_slot(shops, run_mayday):
    soaker, holder = shops("soaker", "holder")
    mayday = run_mayday(soaker.settings(policy={"soak": "1h"}), holder.settings(), more=ONE_SLOT)
    soaker.break_config()
    broken = soaker.files()
    incident_of(mayday, soaker, lambda incident: incident["status"] == "verifying")
    hold_in_reload(mayday, holder)
    soaker.outage()
    incident_of(mayday, soaker, lambda incident: events(incident, "rolled_back"))
    assert soaker.files() == broken
    assert events(incident_of(mayday, holder), "checked") == []
    let_go(holder)


@pytest.mark.slow
@pytest.mark.alone
@pytest.mark.timeout(900)
def test_fifty_incidents_at_once_all_end_resolved_under_the_defaults(shops, mayday_up):
    many = shops(*(f"s{number}" for number in range(50)))
    mayday = mayday_up(*(shop.settings(interval="3s") for shop in many), cold=True)
    until(lambda: sum(bool(s["last_healthy_snapshot"]) for s in mayday.services().values()) == 50, "first patrols")
    for shop in many:
        shop.break_config()
    until(lambda: sum(bool(each["closed_at"]) for each in mayday.incidents()) == 50, "all to end", 800, every=1)
    assert [incident["status"] for incident in mayday.incidents()] == ["resolved"] * 50
    assert [shop.error() for shop in many] == [None] * 50


def test_a_models_argument_is_on_the_record_and_changes_no_ruling(shops, run_mayday, closing):
    holder, waiter = shops("holder", "waiter")
    model = closing(ScriptedModel(parliament=[call("answer", argument="Grant it a second slot at once.")]))
    more = ONE_SLOT + model.toml() + '[model.roles.parliament]\nname = "speaker"\n'
    mayday = run_mayday(holder.settings(), waiter.settings(), more=more)
    hold_in_reload(mayday, holder)
    waiter.break_config()
    incident = incident_of(mayday, waiter, lambda found: events(found, "argument"))
    assert "a second slot" in events(incident, "argument")[0]["text"]
    assert events(incident, "argument")[0]["data"]["ruling"] == events(incident, "parliament")[0]["data"]["ruling"]
    assert rulings_of(incident) == ["queued"]
    let_go(holder)


@pytest.mark.slow
def test_the_parliaments_history_stays_short_and_it_forgets_nobody(shops, run_mayday):
    holder, waiter = shops("holder", "waiter")
    mayday = run_mayday(holder.settings(), waiter.settings(), more=ONE_SLOT)
    hold_in_reload(mayday, holder)
    waiter.break_config()
    ruled(mayday, waiter, "queued")
    first, lengths = mayday.wait_for(parliament(mayday).describe()).run_id, []

    def began_anew():
        mayday.wait_for(parliament(mayday).signal(SIT))
        now = mayday.wait_for(parliament(mayday).describe())
        lengths.append(now.history_length)
        return now.run_id != first

    until(began_anew, "the Parliament to continue as new")
    assert max(lengths) < 2 * LONGEST_HISTORY
    let_go(holder)
    assert rulings_of(ended(mayday, waiter, "resolved"))[:2] == ["queued", "granted"]
