import json
import re

import pytest
from temporalio.client import Client

from activities.signals import incident_workflow
from mayday.store import services
from mayday.store.incident import incidents
from temporal_client import histories
from tests.support.ports import free_port
from tests.support.processes import mayday as run
from tests.support.stored import closed
from tests.support.waiting import until
from worker import history_file


def archived(mayday, incident):
    return until(lambda: (row := incidents.get(mayday.store, incident["id"])).archived and row, "the archive")


async def nowhere():
    return await Client.connect(f"127.0.0.1:{free_port()}", lazy=True)


@pytest.mark.slow
def test_a_closed_incident_and_its_children_replay_when_temporal_no_longer_has_them(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.break_config()
    incident = archived(mayday, mayday.await_status("resolved"))
    live = mayday.wait_for(mayday.temporal.get_workflow_handle(incident_workflow(incident.id)).fetch_history())
    assert mayday.get(f"/api/incidents/{incident.id}/history") == json.loads(live.to_json())
    done = run("replay", incident.id, "--state", mayday.state.folder, embedded=True)  # it knows of no Temporal
    assert done.returncode == 0, done.stdout + done.stderr
    started = {child.workflow_id for child in histories.offspring(live)}
    assert started
    assert started <= set(re.findall(r"^(\S+): \w+, from", done.stdout, re.M))


@pytest.mark.slow
def test_an_open_incident_is_read_live_and_archived_when_it_closes(shop, run_mayday, tmp_path):
    mayday = run_mayday(shop.settings())
    shop.break_code()
    incident = mayday.await_approval()
    path = f"/api/incidents/{incident['id']}/history"
    assert mayday.http.get(path, headers={"Authorization": ""}).status_code == 401
    assert not histories.has_ended(history_file.parse(mayday.http.get(path).content))
    done = run("replay", incident["id"], cwd=tmp_path)  # with TEMPORAL_ADDRESS alone
    assert (done.returncode, "still running" in done.stdout) == (0, True), done.stdout + done.stderr

    async def kept():
        row = incidents.get(mayday.store, incident["id"])
        await histories.archive_incident(mayday.store, mayday.temporal, row)
        return [found.archived async for found in histories.family(mayday.store, mayday.temporal, row)]

    own, *children = mayday.wait_for(kept())
    assert (own, any(children)) == (False, True)  # an approval may wait for longer than the children's retention
    with pytest.raises(histories.TemporalAway):
        row = incidents.get(mayday.store, incident["id"])
        mayday.wait_for(histories.history_json(mayday.store, mayday.wait_for(nowhere()), row))

    mayday.wait_for(mayday.temporal.get_workflow_handle(incident_workflow(incident["id"])).terminate())
    mayday.answer(mayday.await_status("inconclusive"), "dismiss")
    row = archived(mayday, incident)
    text = mayday.wait_for(histories.history_json(mayday.store, mayday.wait_for(nowhere()), row))
    assert histories.has_ended(history_file.parse(text.encode()))
    assert run("replay", "-q", row.id, "--state", mayday.state.folder, embedded=True).returncode == 0


@pytest.mark.slow
def test_a_history_that_nobody_has_is_said_to_be_gone(shop, run_mayday):
    mayday = run_mayday(shop.settings(), cold=True)
    services.register(mayday.store, "elsewhere", {"old": {}})
    incident = archived(mayday, {"id": closed(mayday.store, "old")})
    assert mayday.http.get(f"/api/incidents/{incident.id}/history").status_code == 404
    for name, cause in ((incident.id, "neither Temporal nor the archive"), ("typo", "no incident, workflow or file")):
        done = run("replay", name, "--state", mayday.state.folder)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
