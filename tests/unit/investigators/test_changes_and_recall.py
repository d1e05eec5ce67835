"""The investigators that go by the past: healthy generations, case files and runbooks."""

import pytest

from mayday.rules.fixes.fix import RunAction
from mayday.rules.investigation.hypothesis import Precedent
from mayday.tools.monitor import patrols
from tests.support.apps.shop import UNJAM
from tests.unit.investigators.desk import investigate


@pytest.fixture
def site(shop, open_site):
    site = open_site(shop.settings(quiet=0, action=[UNJAM]))
    assert patrols.patrol(site).recorded
    return site


def test_the_edit_that_the_error_names_is_undone_first_and_a_comment_last(shop, site):
    shop.edit("conf/app.conf", "# The shop.", "# Our shop.")
    shop.edit("conf/app.conf", "workers = 2", "workers = 8")
    shop.break_config()
    (found,) = investigate(site, "changes")
    assert [part.start for part in found.fix.parts] == [2, 5, 0]
    assert [(lead.named, lead.inert) for lead in found.leads] == [(True, False), (False, False), (False, True)]
    assert found.evidence


def test_an_edit_that_lay_unnoticed_is_found_in_an_older_generation(shop, site):
    shop.edit("conf/app.conf", "backend = good", "backend = elsewhere")
    assert patrols.patrol(site).recorded
    shop.edit("conf/app.conf", "workers = 2", "workers = 8")
    shop.reload()
    best = investigate(site, "changes")[0]
    assert best.fix.parts[0].start == 2 and "earlier healthy generation" in best.cause


def test_nothing_is_undone_where_nothing_changed(shop, site):
    shop.outage()
    assert investigate(site, "changes") == []


def test_an_earlier_fix_follows_its_line_and_is_dropped_once_that_line_is_another(shop, site):
    shop.break_config()
    case = Precedent(incident="before", cause="the backend", fix=investigate(site, "changes")[0].fix, same_errors=True)
    shop.edit("conf/app.conf", "# The shop.\n", "# The shop.\n# Open on Sundays.\n")
    (found,) = investigate(site, "recall", precedents=(case,))
    assert found.fix.parts[0].start == 3
    shop.edit("conf/app.conf", "elsewhere", "nowhere")
    assert investigate(site, "recall", precedents=(case,)) == []


def test_a_runbooks_action_is_offered_unless_it_warns_against_it(shop, site):
    shop.jam()
    assert [each.fix.parts for each in investigate(site, "recall")] == [(RunAction(name="unjam"),)]
    shop.edit("docs/runbook.md", "run `unjam`", "never run `unjam`")
    assert investigate(site, "recall") == []


@pytest.mark.parametrize(
    ("error", "hinted"),
    [("request failed in app.conf", True), ('Traceback (\n  File "conf/app.conf", line 90\nOSError: gone', False)],
)
def test_a_file_is_hinted_at_by_a_message_and_not_by_a_stack_frame(shop, site, error, hinted):
    shop.edit("conf/app.conf", "workers = 2", "workers = 8")
    (found,) = investigate(site, "changes", errors=(error,))
    assert [lead.hinted for lead in found.leads] == [hinted]
