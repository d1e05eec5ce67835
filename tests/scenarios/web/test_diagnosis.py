"""The diagnosis on the pages."""

from mayday.explanation import HINT_ON_RECORD
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.store.tables import Incident
from tests.scenarios.web.test_pages import MARKUP, text_of
from tests.support.diagnoses import ASIDE, CAUSE, ERROR, diagnosed


def test_the_diagnosis_leads_the_incident_the_overview_and_the_list(room, client):
    incident = room.open()
    diagnosed(room.store, incident)
    room.note(incident, "applied", trial=1, fix="run migrate", actions=1, irreversible_actions=["migrate"])
    text = text_of(client.get(f"/incidents/{incident}"))
    told = [CAUSE, "logged 14 times", ERROR, "Nothing that", "systemctl", ASIDE, "What broke", "take back: migrate"]
    assert [text.index(each) for each in told] == sorted(text.index(each) for each in told)
    assert HINT_ON_RECORD in text
    for path in ("/", "/incidents"):
        assert f"dependency {CAUSE}" in text_of(client.get(path))


def test_each_step_shows_the_diagnosis_of_its_time_as_text(room, client):
    incident = room.open()
    diagnosed(room.store, incident, baseline=False)
    diagnosed(room.store, incident, layer="code", summary=MARKUP, error=MARKUP, changed=(MARKUP,), next=(MARKUP,))
    first, second = (text_of(client.get(f"/incidents/{incident}?step={step}")) for step in (1, 2))
    assert CAUSE not in first and CAUSE in second and "Mayday cannot tell" in second
    for path in ("/", "/incidents", f"/incidents/{incident}"):
        assert "<img src=x" not in (page := client.get(path).text) and "&lt;img src=x" in page


def test_each_kind_of_measurement_is_drawn_unless_its_finding_is_doubtful(room, client):
    heap = {"path": "sessions", "bytes": 2000, "files": 900, "mostly": ""}
    inodes = {"mount": "/srv", "inodes": 1000, "free_inodes": 0, "heaps": [heap]}
    rights = {"user": "www", "count": 1, "paths": [{"path": "var", "healthy": "755", "now": "700"}]}
    drawn = [
        ("no_inodes", inodes, "1,000 files of 1,000 files sessions 2.0 kB 900 files"),
        ("packages", {"packages": [{"name": "slug", "from": None, "to": "2.0"}]}, "slug none 2.0"),
        ("lost_access", rights, "What www cannot use 1 path Path Healthy Now var 755 700"),
        ("port_taken", {"port": 80, "holders": [{"pid": 7, "name": "nc", "user": "www"}]}, "User 7 nc www"),
        ("open_files", {"open": 1020, "limit": 1024, "healthy": 12}, "Now 1,020 of 1,024 While healthy 12"),
    ]
    incident = room.open()
    for certainty in (0.9, 0.3):
        found = [Finding(layer="host", kind=k, certainty=certainty, summary="It is.", details=d) for k, d, _ in drawn]
        diagnosed(room.store, incident, findings=tuple(found))
        text = text_of(client.get(f"/incidents/{incident}"))
        assert [words in text for _, _, words in drawn] == [certainty > 0.5] * len(drawn)


def test_trouble_of_maydays_own_is_said_and_needs_a_person(room, client):
    incident = room.open()
    with room.store.write() as session:
        session.get_one(Incident, incident).trouble = "its disk is full"
    assert "Mayday cannot work on this incident. Its disk is full" in text_of(client.get(f"/incidents/{incident}"))
    assert "1 incident needs you" in text_of(client.get("/"))
