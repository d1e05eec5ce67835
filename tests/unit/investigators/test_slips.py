"""One slip of the hand in a real program's file, that program's own error, and no healthy generation."""

import difflib
import json
import tempfile
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mayday.investigators.syntax.repairs import repairs
from tests.unit.investigators import slips
from tests.unit.investigators.desk import alike, investigate, refused, repairs_of
from tests.unit.investigators.programs import COMMANDS, sample
from tests.unit.investigators.refusals import recorded

REFUSALS = recorded()
MISSED = set(Path(__file__).with_name("missed.txt").read_text().splitlines())
WORDS = st.sampled_from(["kiln", "glaze", "shelf", "cone", "batch", "wheel", "clay"])
VALUES = st.integers(0, 999) | st.booleans() | WORDS.map("the {} room".format) | st.lists(WORDS, min_size=1, max_size=3)
TABLES = st.dictionaries(WORDS, st.dictionaries(WORDS, VALUES, min_size=2, max_size=3), min_size=1, max_size=3)


def label(refusal):
    changes = difflib.unified_diff(sample(refusal.name).splitlines(), refusal.text.splitlines(), n=0, lineterm="")
    lines = list(changes)[2:]
    return f"{refusal.name}:{lines[0].split()[1][1:]} {lines[-1][0]} {' '.join(lines[-1][1:].split())}"


def is_mended(refusal):
    with tempfile.TemporaryDirectory() as folder:
        proposed = repairs_of(Path(folder), refusal.name, refusal.text, refusal.error)
    return any(alike(text, sample(refusal.name)) for text in proposed)


@settings(max_examples=60)
@given(st.sampled_from(REFUSALS))
def test_a_slip_is_mended_from_the_programs_own_error(refusal):
    assume(label(refusal) not in MISSED)
    assert is_mended(refusal), refusal.error


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_every_slip_is_mended_but_those_that_are_known_to_be_missed(name):
    missed = {label(each) for each in REFUSALS if each.name == name and not is_mended(each)}
    assert missed == {line for line in MISSED if line.startswith(f"{name}:")}


def as_toml(tables):
    rows = (
        f"[{name}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items()) for name, keys in tables.items()
    )
    return "\n".join(rows)


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [("new.json", lambda tables: json.dumps(tables, indent=2), json.loads), ("new.toml", as_toml, tomllib.loads)],
)
@settings(max_examples=100)
@given(tables=TABLES, data=st.data())
def test_a_lost_mark_in_any_settings_file_is_put_back(name, write, read, tables, data):
    _, text = data.draw(st.sampled_from(slips.marks(write(tables) + "\n")))
    with pytest.raises(ValueError):
        read(text)
    lines = text.splitlines()
    mended = ["\n".join([*lines[: r.at], r.new, *lines[r.at + 1 :]]) for r in repairs(name, lines, None)[:4]]
    assert tables in map(read, mended)


@settings(max_examples=100)
@given(TABLES, st.data())
def test_a_yaml_line_that_is_out_of_step_is_put_back(tables, data):
    lines = yaml.safe_dump(tables, default_flow_style=None).splitlines()
    at = data.draw(st.integers(0, len(lines) - 1))
    lines[at] = f"\t{lines[at].lstrip()}"
    mended = ["\n".join([*lines[: r.at], r.new, *lines[r.at + 1 :]]) for r in repairs("new.yaml", lines, None)[:4]]
    assert tables in map(yaml.safe_load, mended)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_sound_file_is_not_edited_for_a_failure_that_lies_elsewhere(tmp_path, name):
    site = refused(tmp_path, {name: sample(name)}, "the supplier did not answer in time")
    assert [each.cause for each in investigate(site)] == []


@settings(max_examples=300)
@given(
    st.sampled_from([*COMMANDS, "page.html"]),
    st.lists(st.text("ab $=:;,.#%/<>()[]{}\"'`\\\t\u201c", max_size=14), min_size=1, max_size=6),
    st.none() | st.integers(0, 5),
)
def test_any_text_gives_only_repairs_that_change_one_of_its_lines(name, lines, blamed):
    for repair in repairs(name, lines, blamed and min(blamed, len(lines) - 1)):
        assert repair.new != lines[repair.at] and repair.new.count("\n") <= 1
