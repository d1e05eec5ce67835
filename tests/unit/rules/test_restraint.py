import pytest

from mayday.rules.diagnosis.diagnosis import Diagnosis, Finding
from mayday.rules.diagnosis.restraint import reload_goes_first, restraint
from mayday.rules.diagnosis.revision import after_giving_up, after_proof, cause_of
from mayday.rules.fixes.fix import Edit, Fix, RunAction, RunRemedy
from mayday.rules.fixes.trial_log import TrialLog
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.text.comments import only_comments_differ

LINE, OTHER = (Edit(path=path, base="b", start=67, end=68, text="") for path in ("views.py", "app.ini"))
EDIT, MIGRATE, RELOAD = Fix(parts=(LINE,)), Fix(parts=(RunAction(name="migrate"),)), Fix()


def diagnosed(layer, kind, baseline=True, actions=(), **more):
    finding = Finding(layer=layer, kind=kind, certainty=0.9, summary="It is so.", **more)
    return Diagnosis(layer=layer, summary=finding.summary, findings=(finding,), baseline=baseline, actions=actions)


OUTSIDE = diagnosed("dependency", "refuses", rules_out_edits=True, reload_may_help=False)
STOPPED = diagnosed("process", "stopped", rules_out_edits=True)
EDITED = diagnosed("config", "named_edit", subject="setting banner")


def staked(fix, grounds=None, confidence=0.5, **more):
    return Hypothesis(investigator="x", cause="The banner.", confidence=confidence, fix=fix, grounds=grounds, **more)


@pytest.mark.parametrize(
    ("diagnosis", "hypothesis", "level"),
    [
        (OUTSIDE, staked(EDIT, "change"), None),
        (OUTSIDE, staked(EDIT, "error"), None),
        (OUTSIDE, staked(EDIT, "evidence"), "auto"),
        (OUTSIDE, staked(RELOAD), None),
        (OUTSIDE, staked(MIGRATE), None),
        (OUTSIDE, staked(MIGRATE, "evidence"), "ask-first"),
        (EDITED, staked(EDIT, "change"), "auto"),
        (EDITED, staked(EDIT), "never"),
        (diagnosed("code", "named_line", baseline=False), staked(EDIT), "ask-first"),
        (EDITED, staked(MIGRATE, confidence=0.15), "never"),
        (EDITED, staked(MIGRATE, confidence=0.3), "ask-first"),
        (EDITED, staked(MIGRATE, "case"), "auto"),
        (diagnosed("config", "edits", actions=("migrate",)), staked(MIGRATE), "auto"),
        (diagnosed("unknown", "too_rare"), staked(EDIT, "change"), "never"),
        (STOPPED, staked(EDIT, "change"), None),
        (STOPPED, staked(EDIT, "evidence"), "ask-first"),
    ],
)
def test_what_may_be_tried_live(diagnosis, hypothesis, level):
    gate = restraint(hypothesis, bool(hypothesis.fix.actions), diagnosis, [], "ask-first")
    assert (gate and gate.level) == level


def test_edits_are_tried_once_a_start_has_failed():
    started = Attempt(number=1, fix=RELOAD, verdict="refuted", reason="")
    assert restraint(staked(EDIT, "change"), False, STOPPED, [started], "ask-first").level == "auto"


def test_the_reload_goes_first_only_where_it_may_be_the_cure():
    several = diagnosed("config", "edits")
    assert [reload_goes_first(each) for each in (STOPPED, several, EDITED, OUTSIDE)] == [True, True, False, False]


def test_the_cause_describes_the_part_that_was_proven():
    cause = cause_of(staked(Fix(parts=(OTHER, LINE)), "change"), EDIT)
    assert cause == "Somebody changed views.py:68 after the service was healthy."
    revised = after_proof(EDITED, EDIT, "code", cause, kept=True)
    assert (revised.layer, revised.summary) == ("code", cause)


def test_of_two_findings_on_the_host_the_cause_is_the_one_whose_remedy_healed():
    first, second = (Fix(parts=(RunRemedy(name="move", plan=name, title=name),)) for name in ("a.lock", "b.lock"))
    diagnosis = diagnosed("host", "leftover", fix=first)
    assert after_proof(diagnosis, first, "host", "It is a.lock.", kept=True).summary == diagnosis.summary
    assert after_proof(diagnosis, second, "host", "It is b.lock.", kept=True).summary == "It is b.lock."


def test_a_refuted_edit_is_not_the_cause():
    assert after_giving_up(EDITED, [], edits_refuted=True).layer == "unknown"
    assert after_giving_up(EDITED, [], edits_refuted=False) == EDITED


def test_a_finding_that_cites_nothing_is_no_diagnosis():
    assert after_giving_up(OUTSIDE, [staked(None, confidence=0.95)], False) == OUTSIDE
    assert after_giving_up(OUTSIDE, [staked(None, confidence=0.95, evidence=("1",))], False).summary == "The banner."


def test_what_made_a_copy_worse_is_known_inside_a_larger_fix():
    log = TrialLog()
    log.add_trial("r", Attempt(number=1, fix=EDIT, verdict="refuted", reason="", worse=("home",), on_copy=True))
    assert (log.harmed_a_copy(Fix(parts=(OTHER, LINE))), log.harmed_a_copy(Fix(parts=(OTHER,)))) == (True, False)


@pytest.mark.parametrize(
    ("path", "old", "new", "only_comments"),
    [
        ("wsgi.py", '"""See\n/en/docs\n"""\nx = 1', '"""See\n/env/docs\n"""\nx = 1', True),
        ("wsgi.py", 'x = "en"  # en', 'x = "en"  # env', True),
        ("wsgi.py", 'x = "en"', 'x = "env"', False),
        ("wsgi.py", '"""Never closed\nx = 1', '"""Never closed"""\nx = 1', False),
        ("run.py", "#!/usr/bin/pyton\nx = 1", "#!/usr/bin/python\nx = 1", False),
        ("app.ini", "# the prot\nport = 1", "# the port\nport = 1", True),
        ("app.ini", "# port = 1", "port = 1", False),
        ("nginx.conf", "// a comment", "# a comment", False),
        ("site.css", "#heder {", "#header {", False),
        ("app.js", 'say("a // b")', 'say("a // c")', False),
    ],
)
def test_an_edit_to_a_comment_or_a_docstring_is_told_apart(path, old, new, only_comments):
    assert only_comments_differ(path, old.split("\n"), new.split("\n")) == only_comments
