"""A bad deploy, from the rollback to the deploy of its fix."""

import json

import pytest

from activities.host import Ref
from tests.support.api import events
from tests.support.apps.deploys import BROKEN, VIEWS, App, Origin, git, point
from tests.support.servers.forges import FORGE_TOKEN, Gitea, SmallForge
from tests.support.servers.receivers import Hook
from tests.support.waiting import until
from workflows.delivery.workflow import DELIVERY

pytestmark = pytest.mark.slow


def deliver_again(mayday, incident, name):
    ref = Ref(incident=incident["id"], service=incident["service"])
    mayday.wait_for(
        mayday.temporal.execute_workflow(DELIVERY, ref, id=f"{name}-{ref.incident}", task_queue=mayday.state.task_queue)
    )


def test_a_pull_request_is_opened_merged_and_deployed_and_the_drift_clears(
    tmp_path, closing, run_mayday, terminal, monkeypatch
):
    gitea, hook, origin = closing(Gitea()).create_repository(), closing(Hook()), Origin(tmp_path / "developer")
    monkeypatch.setenv("MAYDAY_FORGE_TOKEN", gitea.token)
    origin.commit("Begin", {"views.py": VIEWS, ".gitignore": "__pycache__\n"})
    git(origin.folder, "push", gitea.own_remote, "main")
    root = tmp_path / "notes"
    git(tmp_path, "clone", gitea.own_remote, root)
    app = closing(App(tmp_path, root)).restart()
    forge = {"remote": gitea.remote, "forge": "gitea", "api": gitea.api}
    mayday = run_mayday(app.settings(root, git=forge), more=hook.toml())

    def deploy():
        git(root, "pull", "--ff-only")
        app.restart()

    bad = origin.commit("Rename the title", {"views.py": BROKEN})
    origin.commit("Add a help page", {"help.py": "x = 1\n"})
    git(origin.folder, "push", gitea.own_remote, "main")
    deploy()
    incident = mayday.await_incident(lambda found: found["drift"] and found["drift"]["pull_request"])
    (opened,) = gitea.requests()
    assert (opened["head"]["ref"], opened["base"]["ref"]) == (f"mayday/{incident['id']}", "main")
    assert all(each in opened["body"] for each in ("SITE_TITLE", bad[:7], "proven", "was not trialled"))
    assert incident["drift"]["pull_request"] == opened["html_url"] and gitea.token not in json.dumps(incident)
    assert opened["html_url"] in terminal("status").text
    mayday.http.get("/login", params={"token": mayday.token})
    for page in ("/", f"/incidents/{incident['id']}"):
        assert "Production is behind its repository" in mayday.http.get(page).text
    until(lambda: "proposed" in [body["event"] for body in hook.taken], "the notice")
    resolved = next(body for body in hook.taken if body["event"] == "resolved")
    assert "Production is behind" in resolved["incident"]["drift"]["text"]

    deploy()
    again = mayday.await_status("resolved", number=2)
    assert again["drift"]["repeats"] == incident["id"] and again["drift"]["pull_request"] == opened["html_url"]
    assert any("has come again" in line for line in events(again, "diagnosis")[0]["data"]["diagnosis"]["changed"])
    deliver_again(mayday, again, "by-hand")
    assert [each["merged"] for each in gitea.requests()] == [False]

    gitea.merge(opened["number"])
    deploy()
    until(lambda: not mayday.services()["notes"]["drift"], "the drift to clear")
    assert mayday.incident(2)["drift"]["state"] == "deployed" and "drift" not in terminal("status").text
    assert app.get() == "Welcome to Notes" and (root / "help.py").exists()
    # On a busy machine the last restart may open an incident, but nothing is left to fix.
    assert [each["status"] for each in mayday.incidents()].count("resolved") == 2


def test_a_release_is_delivered_once_although_the_forge_fails(tmp_path, closing, run_mayday, monkeypatch):
    forge, origin, root = closing(SmallForge()), Origin(tmp_path / "developer"), tmp_path / "notes"
    (root / "releases").mkdir(parents=True)

    def release(name, views):
        commit = origin.commit(f"Release {name}", {"views.py": views})
        (root / "releases" / name).mkdir()
        (root / "releases" / name / "views.py").write_text(views)
        (root / "releases" / name / "REVISION").write_text(f"{commit}\n")
        point(root / "current", f"releases/{name}")
        app.restart()
        return commit

    app = closing(App(tmp_path, root / "current"))
    release("1", VIEWS)
    settings = {"remote": str(origin.folder), "forge": "gitlab", "api": forge.api, "repository": "dev/notes"}
    monkeypatch.setenv("MAYDAY_FORGE_TOKEN", "wrongtoken")
    mayday = run_mayday(app.settings(root, code=["current/**/*.py"], git=settings, policy={"rollback": "auto"}))
    bad = release("2", BROKEN)
    mayday.await_event("undelivered")
    incident = mayday.incident()  # the answer that first shows the event may have read the drift just before it
    assert incident["status"] == "resolved" and "No pull request has been opened yet" in incident["drift"]["text"]

    forge.losing = 1
    monkeypatch.setenv("MAYDAY_FORGE_TOKEN", FORGE_TOKEN)
    incident = mayday.await_incident(lambda found: found["drift"] and found["drift"]["pull_request"])
    assert incident["drift"]["commit"] == bad and "yet" not in incident["drift"]["text"]
    git(origin.folder, "branch", "-D", f"mayday/{incident['id']}")
    deliver_again(mayday, incident, "by-hand")
    deliver_again(mayday, incident | {"id": "notes-absent"}, "by-hand")
    assert len(forge.opened) == 1 and git(origin.folder, "branch") == "* main"

    release("3", VIEWS)
    mayday.await_incident(lambda found: found["drift"]["state"] == "deployed")
