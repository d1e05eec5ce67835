"""The cause lies outside the service. Mayday names it, and writes nothing."""

import contextlib

import psycopg
import pytest

from tests.support.api import events, story
from tests.support.ports import free_port
from tests.support.servers.receivers import Hook
from tests.support.servers.scripted_model import ScriptedModel, call
from tests.support.waiting import until

pytestmark = pytest.mark.slow
AUTO = {"config": "auto", "code": "auto", "action": "auto"}
RESTARTS = [
    {
        "name": f"restart-{name}",
        "description": f"Restart {name} when it refuses connections.",
        "command": ["./ctl", name],
    }
    for name in ("app", "redis", "postgres")
]


def test_a_stopped_database_is_named_and_its_return_is_noticed(webapp, own_postgres, watch, closing):
    app, hook = webapp(DATABASE_URL=own_postgres.database()), closing(Hook())
    mayday = watch(app.settings(policy=AUTO, action=RESTARTS[:2]), hook.toml())
    own_postgres.stop()
    app.edit(".env", "TITLE=Old", "TITLE=New")
    stamps = app.stamps()

    incident = mayday.await_status("inconclusive")
    diagnosis = incident["diagnosis"]
    assert diagnosis["layer"] == "dependency"
    assert f"PostgreSQL at 127.0.0.1:{own_postgres.port}" in diagnosis["summary"]
    assert ("Connection refused" in diagnosis["error"], diagnosis["error_count"] > 0) == (True, True)
    assert diagnosis["changed"] == [".env:2 changed from `TITLE=Old` to `TITLE=New`"]
    assert diagnosis["summary"] in incident["reason"]
    assert (app.stamps(), app.commands, incident["harm"]["restarts"]) == (stamps, [], 0)
    assert until(lambda: hook.taken)[0]["incident"]["diagnosis"]["layer"] == "dependency"

    own_postgres.start()
    mayday.await_status("recovered")
    assert (app.stamps(), app.commands, "first_write" in hook.events()) == (stamps, [], False)


def test_a_database_that_is_out_of_connections_gets_one_restart_at_most(webapp, own_postgres, watch):
    url = own_postgres.database()
    app = webapp(DATABASE_URL=url)
    mayday = watch(app.settings(policy=AUTO | {"host": "never"}, action=RESTARTS))
    stamps = app.stamps()
    with contextlib.ExitStack() as held:

        def is_full():
            with contextlib.suppress(psycopg.OperationalError):
                while True:
                    held.enter_context(contextlib.closing(psycopg.connect(url)))
            return mayday.incidents() or not mayday.services()

        until(is_full, "an incident", every=0.5)
        incident = mayday.await_status("inconclusive")
    assert incident["diagnosis"]["layer"] == "dependency"
    assert all(words in incident["diagnosis"]["summary"] for words in ("PostgreSQL", "connections"))
    # The restart is pointed at only if Mayday could not see the sessions in time.
    assert app.stamps() == stamps and app.commands in ([], ["postgres"]), story(incident)


def test_the_one_action_that_is_meant_for_a_stopped_database_is_run_and_listed(webapp, own_postgres, watch):
    app = webapp(DATABASE_URL=own_postgres.database())
    mayday = watch(app.settings(policy=AUTO, action=RESTARTS))
    own_postgres.stop()

    incident = mayday.await_status("inconclusive")
    assert (app.commands, incident["harm"]["irreversible"]) == (["postgres"], ["restart-postgres"]), story(incident)
    assert "It cannot take back: restart-postgres." in incident["reason"]


def test_an_edit_that_points_at_the_wrong_database_is_not_blamed_on_the_database(webapp, own_postgres, watch):
    app = webapp(DATABASE_URL=own_postgres.database())
    mayday = watch(app.settings(policy=AUTO))
    app.edit(".env", "TITLE=Old", "TITLE=New")
    wanted = app.read(".env")
    app.edit(".env", f":{own_postgres.port}/", f":{free_port()}/")
    app.restart()

    incident = mayday.await_status("verifying")
    assert "config" in [event["data"]["diagnosis"]["layer"] for event in events(incident, "diagnosis")]
    assert (app.read(".env"), app.commands) == (wanted, ["restart"] * 3), story(incident)


def test_a_models_finding_with_no_fix_is_the_diagnosis(webapp, watch, closing):
    cause = "The licence for the page renderer ran out at midnight."

    def investigator(request):
        if not request.call_ids:
            return call("service_info" if "service_info" in request.tools else request.tools[0])
        found = {"cause": cause, "confidence": 0.95, "layer": "dependency", "next": ["Renew the licence."]}
        return call("submit_hypothesis", evidence=request.call_ids, fix=[], **found)

    app, model = webapp(), closing(ScriptedModel(investigator))
    app.write("conf/kept", "")
    mayday = watch(app.settings(config=[".env"]), model.toml())
    app.write("conf/kept", "broken")

    incident = mayday.await_incident(lambda found: found["approval"] or found["status"] == "inconclusive")
    if incident["approval"]:  # the reload alone, which the default policy asks about
        mayday.decide(incident, "reject")
        incident = mayday.await_status("inconclusive")
    diagnosis = incident["diagnosis"]
    assert (diagnosis["layer"], diagnosis["summary"], diagnosis["next"][0]) == (
        "dependency",
        cause,
        "Renew the licence.",
    )
    assert cause in incident["reason"]
