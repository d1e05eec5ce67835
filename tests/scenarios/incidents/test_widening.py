"""A fix that passes its trial and fails its soak."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.fixes.fix import Edit, Fix, RunAction
from mayday.rules.fixes.widening import widened
from mayday.rules.investigation.hypothesis import Lead
from tests.support.api import events
from tests.support.apps.shop import CONF


def line(number, path="a", text=""):
    return Edit(path=path, base="base", start=number, end=number + 1, text=text)


@given(st.sets(st.integers(0, 20), min_size=1), st.data())
def test_a_fix_grows_to_its_run_of_edited_lines_and_no_further(edited, data):
    cured = data.draw(st.sampled_from(sorted(edited)))
    run = {each for each in edited if set(range(min(each, cured), max(each, cured))) <= edited}
    pieces = [(line(number, path), Lead()) for path in "ab" for number in edited]
    wider = widened(Fix(parts=(line(cured),)), pieces)
    assert (wider and set(wider.parts)) == ({line(number) for number in run} if len(run) > 1 else None)


def test_it_takes_what_the_errors_name_and_leaves_comments_and_actions():
    pieces = [
        (line(1), Lead()),
        (line(2), Lead(inert=True)),
        (line(3), Lead()),
        (line(9, "b"), Lead(named=True)),
        (RunAction(name="flush"), Lead()),
    ]
    assert widened(Fix(parts=(line(1),)), pieces).parts == (line(1), line(3), line(9, "b"))


def test_a_refined_part_gives_way_to_the_whole_that_it_came_from():
    whole, finer = line(1, text="all"), line(1, text="some")
    assert widened(Fix(parts=(finer,)), [(whole, Lead(finer=(finer,)))]).parts == (whole,)


@pytest.mark.slow
@pytest.mark.parametrize("choice", ["approve", "reject"])
def test_a_wider_fix_waits_for_a_person_even_under_auto(shop, run_mayday, choice):
    mayday = run_mayday(shop.settings(policy={"soak": "5s", "action": "never"}))
    shop.before("reload", "rm -f run/outage")
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    shop.edit("conf/app.conf", "backend = good\ntimeout = 30", "backend = elsewhere\ntimeout = 31")
    broken = shop.files()
    shop.reload()
    mayday.await_status("verifying")
    shop.outage()  # the leak shows, until the next reload
    incident = mayday.await_approval()
    assert (len(events(incident, "rolled_back")), shop.files()) == (1, broken)
    assert "a smaller fix did not hold" in str(incident["approval"])
    mayday.decide(incident, choice)
    if choice == "approve":
        mayday.await_status("resolved")
        assert shop.read("conf/app.conf") == CONF.replace("workers = 2", "workers = 4")
    else:
        assert len(events(mayday.await_status("inconclusive"), "committed")) == 1
        assert shop.files() == broken
