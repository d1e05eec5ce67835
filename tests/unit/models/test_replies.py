import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.models.replies import Reply, ToolCall, read
from mayday.models.reply_tools import SPECS, Submission
from mayday.models.schemas import spec
from mayday.models.transcript import Answer, PhaseStart, Transcript, place
from mayday.models.window import Prompt, fit
from tests.support.servers.scripted_model import message

TOOLS = ["log_search", "hold"]
WORDS = ("log_search", {"words": "x"})
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(codec=None), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["name", "function", "arguments", "id", "text", "type", "properties", "$ref", "anyOf"]),
            inner,
            max_size=4,
        )
    ),
    max_leaves=12,
)


def calls_in(**fields):
    return [(each.name, each.arguments) for each in read(message(**fields).body, TOOLS).calls if not each.problem]


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "log_search", "arguments": {"words": "x"}}\n</tool_call>',
        'I will look. <tool_call>{"name": "log_search", "parameters": {"words": "x"}}',
        '<function=log_search>{"words": "x"}</function>',
        "<tool_call><function=log_search>\n<parameter=words>\nx\n</parameter>\n</function></tool_call>",
        'So:\n```json\n{"name": "log_search", "arguments": {"words": "x"}}\n```',
        '[TOOL_CALLS][{"name": "log_search", "arguments": {"words": "x"}}]',
        '<tool_call>{"name": "hold"}</tool_call>, or not.</think>{"name": "log_search", "arguments": {"words": "x"}}',
    ],
)
def test_a_tool_call_that_arrives_as_text_is_read(text):
    assert calls_in(content=text) == [WORDS]


@pytest.mark.parametrize(
    "text",
    [
        'I could call {"name": "log_search", "arguments": {}} or not.',
        '{"name": "Ada", "arguments": {}}',
        '<think>Perhaps <tool_call>{"name": "hold", "arguments": {}}</tool_call>',
        '<tool_call>{"name": "log_search", "arguments": {"words": "x',
    ],
)
def test_what_is_ambiguous_is_no_call(text):
    assert calls_in(content=text) == []


@pytest.mark.parametrize("arguments", ['{"words": "x"}', {"words": "x"}, "{'words': 'x',}", '"{\\"words\\": \\"x\\"}"'])
def test_arguments_are_read_in_each_form_that_servers_send(arguments):
    assert calls_in(tool_calls=[{"function": {"name": "log_search", "arguments": arguments}}]) == [WORDS]


def test_empty_arguments_are_none_unless_the_reply_was_cut_off():
    empty = [{"function": {"name": "log_search", "arguments": ""}}]
    assert calls_in(tool_calls=empty) == [("log_search", {})]
    assert calls_in(tool_calls=empty, finish="length") == []
    assert calls_in(content="<function=log_search><parameter=words>x", finish="length") == []


@pytest.mark.parametrize(
    "fields", [{"reasoning": "Hm."}, {"reasoning_content": "Hm."}, {"content": "Hm.</think> Yes."}]
)
def test_reasoning_is_no_part_of_the_answer(fields):
    assert read(message(**{"content": "Yes."} | fields).body, TOOLS).text == "Yes."


@given(anything, anything, anything)
def test_any_reply_is_read_into_something_that_can_be_stored(content, tool_calls, usage):
    reply = read({"choices": [{"message": {"content": content, "tool_calls": tool_calls}}], "usage": usage}, TOOLS)
    stored = json.dumps(reply.model_dump(), allow_nan=False, ensure_ascii=False).encode()
    assert b"\\u0000" not in stored
    assert all(each.name.isascii() and 0 < len(each.name) <= 64 for each in reply.calls)


def test_a_mode_is_octal_and_a_lone_part_is_a_list():
    given = Submission.model_validate({"cause": "c", "confidence": 1, "fix": {"path": "a", "mode": 644, "row": None}})
    assert [part.draft.mode for part in given.fix] == [0o644]


@given(anything)
def test_any_schema_becomes_a_plain_one(schema):
    plain = spec(
        "tool", "", {"properties": {"given": schema, "loop": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"$ref": "a"}}}
    )
    assert all("type" in each and "$ref" not in each for each in plain.parameters["properties"].values())


@given(st.lists(st.integers(0, 3000), max_size=6), st.integers(1200, 6000))
def test_a_fitted_prompt_keeps_its_instructions_and_every_call_with_its_result(sizes, room):
    messages = [{"role": "system", "content": "rules"}, {"role": "user", "content": "brief " * 300}]
    for number, size in enumerate(sizes):
        messages.append({"role": "assistant", "content": "", "tool_calls": [{"id": number}]})
        messages.append({"role": "tool", "tool_call_id": number, "content": "7" * size})
    fitted = fit(Prompt(messages, tuple(SPECS.values())), room + 600)
    assert fitted.tokens <= room + 600
    assert fitted.messages[0] == messages[0]
    made = [said["tool_calls"][0]["id"] for said in fitted.messages if "tool_calls" in said]
    assert made == [said["tool_call_id"] for said in fitted.messages if said["role"] == "tool"]
    assert made[-1:] == list(range(len(sizes)))[-1:]


@pytest.mark.parametrize("given_id", ["call_1", "", "[secret:a00177fa]"])
def test_calls_go_back_under_plain_distinct_ids_that_can_be_cited(given_id):
    entries = {place("investigate"): PhaseStart(text="It fails.", instructions="Look.").model_dump_json()}
    for turn in (1, 2):
        reply = Reply(calls=(ToolCall(id=given_id, name="log_search"),))
        entries[place("investigate", turn)] = reply.model_dump_json()
        entries[place("investigate", turn, 0)] = Answer(text="Found.", call=f"ops-1-{turn}").model_dump_json()
    transcript = Transcript(entries)
    ids = [said["tool_call_id"] for said in transcript.messages() if said["role"] == "tool"]
    assert all(each.replace("_", "").isalnum() for each in ids)
    assert [transcript.citable[each] for each in ids] == ["ops-1-1", "ops-1-2"]


@pytest.mark.parametrize("misplaced", [{"path": "a", "old": "b", "new": "c"}, {"edits": [{"row": "a", "new": "c"}]}])
def test_a_fix_under_another_key_is_not_read_as_no_fix(misplaced):
    with pytest.raises(ValueError, match="under the key `fix`"):
        Submission.model_validate({"cause": "c", "confidence": 1} | misplaced)
    assert Submission.model_validate({"cause": "c", "confidence": 1, "path": "a", "notes": ["b"]}).fix == []
