"""The diagnosis on the pages."""

from mayday.explanation import HINT_ON_RECORD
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
