import re
import shlex
import subprocess

from mayday.delivery.drift import find_repeats
from mayday.tools.changes.operations import undo
from tests.support.apps.deploys import BROKEN, VIEWS, git
from tests.support.tools import changer

MEND = {"path": "views.py", "old": "+ SITE_TITLE", "new": "+ TITLE"}


def test_a_rollback_drifts_until_a_healthy_deploy_and_the_same_deploy_is_recognised(production):
    live = production(git=None)
    bad = live.origin.commit("Break it", {"views.py": BROKEN})
    live.pull()
    live.site.tracker.look()
    assert not list(find_repeats(live.site, None))
    first = live.heal()
    assert f"from {bad[:7]} to {live.good[:7]}" in first.text and live.state_of(first) == "standing"

    live.pull()
    assert live.state_of(first) == "returned"
    assert "rolled it back in notes-1" in next(find_repeats(live.site, None)).summary
    second = live.heal(incident="notes-2")
    assert second.text.startswith("The same bad deploy came again") and live.state_of(first) == "superseded"

    live.origin.commit("Mend it", {"views.py": VIEWS + "# mended\n"})
    live.pull()
    assert live.state_of(second) == "standing"  # no patrol has found it healthy yet
    live.await_healthy()
    assert live.state_of(second) == "deployed"


def test_an_edit_drifts_until_its_advice_is_followed(production):
    live = production()
    live.origin.commit("Break it", {"views.py": BROKEN})
    live.pull()
    drift = live.heal(MEND)
    assert "Mayday changed views.py" in drift.text and live.state_of(drift) == "standing"
    live.origin.commit("Mend it", {"views.py": VIEWS})
    subprocess.run(shlex.split(re.search("`(git -C.*?)`", drift.text)[1]), check=True)
    live.pull()
    live.await_healthy()
    assert live.state_of(drift) == "deployed"


def test_undoing_an_uncommitted_edit_is_no_drift(production):
    live = production()
    (live.root / "views.py").write_text(BROKEN + "# a local note\n")
    live.app.restart()
    assert live.heal(MEND) is None and git(live.root, "status", "--short")


def test_a_fix_that_is_undone_drifts_no_more(production):
    live = production()
    live.origin.commit("Break it", {"views.py": BROKEN})
    live.pull()
    drift = live.heal()
    undo(changer(live.site), "notes-1")
    assert live.state_of(drift) == "undone"
