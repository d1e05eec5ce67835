import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mayday import plain, postmortem
from mayday.rules.events import Note
from mayday.store.incident import incidents
from tests.support.stored import ask_approval

NOISY = "\x1b[2J\x1b]0;title\x07\x9b1A\r\u202e<b>bold</b> [link](page) | `cell`"
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.mark.parametrize("verb", ["show", "postmortem", "reject"])
def test_control_characters_are_spelled_out_and_not_sent(record, terminal, verb):
    store, name = record
    incidents.record(store, name, "one", Note(kind="not-known-yet", actor=NOISY, text=NOISY))
    ask_approval(store, name, "first", "fix", f"+{NOISY}\n", {"cause": NOISY}, NOISY)
    text = terminal(verb, name, input="n\n", color=True).text
    assert r"\x1b[2J" in text
    assert re.sub(r"\x1b\[\d+m|\n", "", text).isprintable()  # but for the diff's own colours


@given(st.text(st.sampled_from([*"ab1 \n\\`*_[]()<>|&#~!:/-=;"])))
def test_any_text_stays_one_plain_table_cell(text):
    tokens = MARKDOWN.parse(f"| a | b |\n| - | - |\n| {plain.markdown_text(text)} | end |")
    cell, end = [token.children for token in tokens if token.type == "inline"][2:]
    assert {child.type for child in cell} <= {"text"} and end[0].content == "end"
    assert "".join(child.content for child in cell) == " ".join(text.split())


@given(st.text(st.sampled_from([*"a`~\n "])))
def test_no_diff_breaks_out_of_its_fence(text):
    assert [token.type for token in MARKDOWN.parse(plain.fenced(text, "diff"))] == ["fence"]


def test_a_long_postmortem_keeps_both_ends_and_the_suggested_check(record):
    store, name = record
    for number in range(250):
        incidents.record(store, name, str(number), Note(kind="restarted", actor="adjudicator", text=f"step {number}."))
    check = '[[service.check]]\nname = "orders"'
    review = Note(kind="retrospective", actor="reviewer", text="looked back", data={"suggested_check": check})
    incidents.record(store, name, "review", review)
    text = postmortem.markdown(store, incidents.get(store, name))
    assert "step 0." in text and "step 249." in text and "(52 events are left out here)" in text
    assert f"```toml\n{check}\n```" in text and "this account is incomplete" in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["show", "nothing"], "there is no incident 'nothing'"),
        (["show", "%%%%"], "there is no incident"),
        (["incidents", "--service", "shpo"], "there are: shop"),
        (["pause", "shpo"], "there are: shop"),
        (["pause", "--for", "soon"], "is not a duration"),
        (["pause", "--for", "1m", "--", "true"], "either --for"),
        (["dismiss", "last", "--by", "a\nb"], "printable"),
        (["ping", "shop", "backup"], "no ping check named 'backup'"),
    ],
)
def test_a_mistake_is_named(record, terminal, words, cause):
    said = terminal(*words)
    assert said.code == 2 and cause in said.text


def test_a_wrong_state_folder_is_named_and_not_made(terminal, tmp_path):
    assert "holds no state" in terminal("status").text
    assert not (tmp_path / "state").exists()
