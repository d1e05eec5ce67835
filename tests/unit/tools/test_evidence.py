"""What counts as evidence after Mayday's own trials."""

from mayday.rules.fixes.fix import Draft
from mayday.tools.changes.operations import keep, revert
from mayday.tools.changes.tending import tend_operation
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning.drafts import draft_fix
from mayday.tools.planning.preview import preview
from mayday.tools.probes.diagnosing import diagnose
from mayday.tools.reading.differences import snapshot_diff
from mayday.tools.reading.inspecting import recent_errors
from tests.support.tools import applied, changer, drafted, undoing_everything


def test_the_errors_that_a_trial_caused_are_no_evidence(shop, site):
    shop.break_config()
    site.health()
    op = applied(site, drafted(site, {"path": "conf/app.conf", "old": "elsewhere", "new": "nowhere"}))
    assert "nowhere" in tend_operation(changer(site), op, "once").errors[0]
    revert(changer(site), op)
    assert diagnose(site).diagnosis.error == "ERROR cannot use backend = elsewhere"
    assert [entry.text for entry in recent_errors(site).entries] == ["ERROR cannot use backend = elsewhere"]


def test_what_an_incident_took_out_is_not_brought_back(shop, site):
    shop.edit("conf/app.conf", "backend = good", "backend = elsewhere")
    assert patrol(site).recorded  # the bad line is in a healthy generation, since nothing has reloaded yet
    shop.reload()
    op = applied(site, undoing_everything(site), commit=True)
    tend_operation(changer(site), op, "passing")
    assert keep(changer(site), op).kept and patrol(site).recorded

    assert [(each.healthy, each.proved_bad) for each in snapshot_diff(site).differences] == [
        (("backend = elsewhere",), True)
    ]
    again = drafted(site, {"path": "conf/app.conf", "old": "backend = good", "new": "backend = elsewhere"})
    assert preview(site, again).gate.level == "never"


def test_a_comment_is_no_fix(site):
    draft = Draft(path="conf/app.conf", old="# The shop.", new="# The ship.")
    assert "only a comment" in draft_fix(site, [draft]).problem
