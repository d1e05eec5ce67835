"""The diagnosis in the terminal."""

import pytest

from mayday.config import load
from mayday.explanation import HINT_ON_RECORD
from mayday.state import State
from mayday.store.incident import incidents
from mayday.tools.monitor.patrols import patrol
from mayday.tools.site import Site
from tests.support.apps.shop import write_toml
from tests.support.diagnoses import ASIDE, CAUSE, ERROR, STEP, diagnosed
from tests.support.stored import note


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("words", [("show", "last"), ("status",), ("postmortem", "last")])
def test_the_diagnosis_comes_before_the_failing_check(record, terminal, words):
    diagnosed(*record)
    text = terminal(*words).text
    told = ["dependency", CAUSE, "logged 14 times", ERROR, "Nothing that Mayday watches has changed", STEP, ASIDE]
    assert [text.index(each) for each in told] == sorted(text.index(each) for each in told)
    assert "answers 500" not in text.partition(CAUSE)[0]


def test_a_list_shows_the_cause_or_else_the_failure(record, terminal):
    assert "answers 500" in terminal("incidents").text
    diagnosed(*record)
    assert f"dependency: {CAUSE}" in terminal("incidents").text
    assert terminal("status", "--json").json["services"][0]["incident"]["diagnosis"]["error_count"] == 14


@pytest.mark.parametrize("verb", ["show", "postmortem"])
def test_what_cannot_be_taken_back_is_named(record, terminal, verb):
    store, incident = record
    ran = note(actions=1, irreversible_actions=["migrate"]).model_copy(update={"kind": "applied"})
    incidents.record(store, incident, "ran", ran)
    assert "It cannot take back: migrate." in terminal(verb, "last").text


@pytest.mark.parametrize(("model", "warned"), [("", True), ('[model]\nname = "any"', False)])
def test_a_hint_that_nobody_reads_is_said_to_be_for_the_record(record, terminal, tmp_path, shop, model, warned):
    write_toml(tmp_path / "mayday.toml", [shop.settings()], model)
    incidents.record(*record, "end", note(status="inconclusive"))
    assert (HINT_ON_RECORD in terminal("show", "last").text) == warned
    assert (HINT_ON_RECORD in terminal("reinvestigate", "last", "--hint", "Look at the pool.").text) == warned


def test_diagnose_explains_a_service_that_mayday_has_never_seen(terminal, tmp_path, shop):
    write_toml(tmp_path / "mayday.toml", [shop.settings()])
    assert (said := terminal("diagnose")).code == 0 and "shop: healthy" in said.text
    shop.break_config()
    said = terminal("diagnose", "shop")
    assert said.code == 1 and "Diagnosis (" in said.text and "Mayday cannot tell" in said.text
    assert not (tmp_path / "state").exists()
    assert (said := terminal("diagnose", "shpo")).code == 2 and "there are: shop" in said.text


def test_diagnose_compares_with_the_stored_generations_and_leaves_them_alone(terminal, tmp_path, shop):
    config = write_toml(tmp_path / "mayday.toml", [shop.settings(quiet=0)])
    assert patrol(Site(load(config).service[0], State(tmp_path / "state").prepare(), config)).recorded
    shop.break_config()
    before = contents(tmp_path / "state")
    diagnosis = terminal("diagnose", "--json").json["services"][0]["diagnosis"]
    assert (diagnosis["layer"], diagnosis["baseline"], len(diagnosis["changed"])) == ("config", True, 1)
    assert contents(tmp_path / "state") == before
