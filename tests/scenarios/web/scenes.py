"""Stored incidents for the pages to show. Findings and remedies are worded by the code that words real ones."""

import time

from mayday.config import load
from mayday.rules.datastores.state import Session
from mayday.rules.delivery.drift import Drift
from mayday.rules.deploys.blame import Suspect
from mayday.rules.deploys.deploy import Commit, Deploy
from mayday.rules.deploys.findings import Moved, deploy_finding
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.host.expendable import File
from mayday.rules.host.space import Heap, Loss, Room
from mayday.rules.parliament.motion import Claim, Limits, Motion
from mayday.rules.parliament.ruling import rule
from mayday.store.incident import drifts, learning
from mayday.store.parliament import rulings
from mayday.store.tables import CaseFile
from mayday.tools.resources.host import plans
from mayday.tools.resources.host.freeing import FreeSpace
from mayday.tools.resources.host.sessions import EndSessions
from mayday.tools.site import Site
from tests.scenarios.web.serving import DIFF, health
from tests.support.diagnoses import diagnosed

NO_SPACE = "OSError: [Errno 28] No space left on device: '/srv/shop/var/sessions/" + "deep/" * 30 + "the-end'"
COMMITS = tuple(
    Commit(digit * 40, subject)
    for digit, subject in (("a", "Reword the about page"), ("b", "Rename <b>title</b>"), ("c", "Add a helper"))
)


def _led_by(room, finding, **changes):
    incident = room.open()
    told = {"layer": finding.layer, "summary": finding.summary, "next": finding.next, "changed": finding.changed}
    diagnosed(room.store, incident, findings=(finding,), **told, **changes)
    return incident


def _shown(room, remedy):
    return plans.shown(Site(load(room.config_path).service[0], room.state, room.config_path), remedy)


def full_disk(room):
    """It waits for approval to delete two rotated logs."""
    heaps = [
        Heap(path="logs", bytes=15 * 10**9, files=412, mostly="app.log.*"),
        Heap(path="shop.db", bytes=10**9, files=1),
    ]
    deleted = [{"path": "logs/old.log", "bytes": 2 * 10**9, "pid": 4242, "process": "gunicorn"}]
    disk = Room(mount="/srv", bytes=20 * 10**9, free=0, inodes=1000, free_inodes=500).model_dump()
    details = disk | {"heaps": [each.model_dump() for each in heaps], "deleted": deleted, "expendable": 3 * 10**9}
    summary = "The disk at /srv is full: 0 B of 20.0 GB are free."
    finding = Finding(layer="host", kind="disk_full", certainty=0.95, summary=summary, details=details)
    incident = _led_by(room, finding, error=NO_SPACE)
    sizes = {f"logs/app.log.{number}": number * 10**9 for number in (1, 2)}
    logs = [File(path=f"/srv/{name}", name=name, bytes=n, length=n, inode=1, changed=0) for name, n in sizes.items()]
    remedy = FreeSpace(subject="/srv", losses=[Loss(file=each, kind="rotated log") for each in logs], rescues=False)
    room.ask(
        incident, diff=_shown(room, remedy), fix=remedy.title, irreversible=True, investigator="host", cause=summary
    )
    return incident


def blocking_session(room):
    session = Session(id=71, user="reports", state="idle in transaction", statement="lock table orders", wrote=True)
    return _shown(room, EndSessions(subject="db:5432", product="PostgreSQL", reason="blocking", sessions=[session]))


def bad_deploy(room):
    """It is rolled back, after a trial that did harm, and production has drifted."""
    deploy = Deploy("git", ".", "d" * 40, "a" * 40, command="git reset --keep ddddddd")
    moved = Moved(deploy, "fresh", "git:.", "v", True, COMMITS, 25, Suspect(COMMITS[1], "the error names `title`"))
    incident = _led_by(room, deploy_finding(moved, Symptoms(health(False))), error="NameError: title")
    room.note(incident, "applied", trial=1, fix="run migrate", actions=1, irreversible_actions=["migrate"], diff="")
    room.note(incident, "checked", trial=1, health=health(False), harm_seconds=4.5)
    room.note(incident, "reverted", trial=1, reloads=1)
    room.note(incident, "verdict", trial=1, verdict="refuted", reason="it made things worse", harmful=True)
    room.note(incident, "applied", commit=True, fix="restore the work tree", diff=DIFF)
    resolve(room, incident, "restore the work tree")
    summary = "Production runs ddddddd, and its repository is at aaaaaaa."
    drifts.begin(room.store, Drift(incident=incident, op="op", since=time.time(), summary=summary))
    return incident


def resolve(room, incident, fix="restore app.conf:1", cause="An edit broke it."):
    cure = {"investigator": "changes", "cause": cause, "diff": DIFF}
    room.note(incident, "kept", fix=fix, undoable=True, **cure)
    alike = {"service": "shop", "category": "config", "signature": "s", "error_signature": "e"}
    learning.file_case(room.store, CaseFile(incident_id=incident, summary="home: answers 500", **alike, **cure))
    room.note(incident, "resolved", f"resolved: {fix}; every check passed", status="resolved")
    return incident


def ruling(room, *services, restarts_per_hour=None):
    """Each service asks for a trial that takes two restarts. The first has the greatest impact."""
    claims = tuple(
        Claim(incident=f"{name}-1", service=name, asked_at=time.time(), restarts=2, risk=0.08, impact=9 - place)
        for place, name in enumerate(services)
    )
    limits = Limits(slots=2, restarts_per_hour=restarts_per_hour, patience=7200)
    motion = Motion(at=time.time(), limits=limits, claims=claims)
    with room.store.write() as session:
        rulings.append(session, "queue", motion, rule(motion))
