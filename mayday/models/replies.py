"""Reads a completion. No field is trusted, because servers and small models can get any of them wrong."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterator
from typing import Any

from mayday.rules.value import Value

MOST_CALLS = 4  # in one reply
LONGEST_TEXT, LONGEST_ARGUMENTS = 4000, 24_000
LONGEST_SEALED = 300_000
REASONING_ITEMS = "reasoning_items"  # where a translated reply of the Responses API has its reasoning
DEEPEST = 8
CALL_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_FENCE = re.compile(r"```\w*+\s*+(.*?)```", re.DOTALL)
_UNFIT = re.compile("[\0\ud800-\udfff]")  # no store or payload can hold these


class ToolCall(Value):
    id: str = ""
    name: str
    arguments: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    problem: str | None = None  # why it cannot be run


class Sealed(Value):
    """Signatures and encrypted reasoning that a provider wants back exactly as it gave them.

    They are held as JSON text, which any store takes, and they go only to the model that made them.
    """

    by: str = ""  # the model and its provider
    message: str = "{}"  # fields of the reply's message
    calls: tuple[str, ...] = ()  # fields of each tool call

    def fields(self) -> dict[str, Any]:
        return {key: value for key, value in json.loads(self.message).items() if key != REASONING_ITEMS}

    def items(self) -> list[dict[str, Any]]:
        found = json.loads(self.message).get(REASONING_ITEMS)
        return found if isinstance(found, list) else []

    def of_call(self, index: int) -> dict[str, Any]:
        return dict(json.loads(self.calls[index])) if index < len(self.calls) else {}


class Reply(Value):
    text: str = ""
    reasoning: str = ""  # only from providers that want it sent back
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    tokens: int | None = None
    dropped: int = 0  # the calls beyond MOST_CALLS, which are not run
    sealed: Sealed | None = None

    @property
    def is_starved(self) -> bool:
        """Reasoning took the whole reply."""
        return self.cut_off and not self.calls and not self.text


def with_texts(value: Any, change: Callable[[str], str], depth: int = 0) -> Any:
    """Returns the value as plain JSON, with `change` applied to every string and key."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict) and depth < DEEPEST:
        return {change(str(key)): with_texts(item, change, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple) and depth < DEEPEST:
        return [with_texts(item, change, depth + 1) for item in value]
    return value if isinstance(value, int | float) and abs(value) < 2**53 else None


def storable(text: str) -> str:
    return _UNFIT.sub("\ufffd", text)


def loose_json(text: str) -> Any:
    """Parses JSON, even if it is in a fence, has raw line breaks or is written as Python. Returns None otherwise."""
    text = text.strip()
    text = (fenced[1] if (fenced := _FENCE.fullmatch(text)) else text).strip()
    for read in (json.JSONDecoder(strict=False).decode, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                return read(text) if len(text) <= LONGEST_ARGUMENTS else None
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _call(call_id: Any, name: Any, arguments: Any, cut_off: bool) -> ToolCall:
    if isinstance(arguments, str) and not arguments.strip():
        arguments = None
    if arguments is None and not cut_off:
        arguments = {}
    for _ in range(2):  # some encode them twice
        arguments = loose_json(arguments) if isinstance(arguments, str) else arguments
    arguments, problem = with_texts(arguments, storable), None
    if not isinstance(arguments, dict) or len(json.dumps(arguments, ensure_ascii=False)) > LONGEST_ARGUMENTS:
        arguments = {}
        problem = "the reply was cut off; be briefer" if cut_off else "the arguments were not one short JSON object"
    return ToolCall(
        id=call_id if isinstance(call_id, str) and CALL_ID.fullmatch(call_id) else "",
        name=re.sub(r"[^A-Za-z0-9_-]", "_", str(name or "").removeprefix("functions."))[:64] or "unnamed",
        arguments=arguments,
        problem=problem,
    )


def _named(value: Any, cut_off: bool) -> ToolCall | None:
    if not isinstance(value, dict):
        return None
    inner = value["function"] if isinstance(value.get("function"), dict) else value
    arguments = inner.get("arguments", inner.get("parameters"))
    return _call(value.get("id"), inner["name"], arguments, cut_off) if inner.get("name") else None


def _parameter(text: str) -> Any:
    text = text.removeprefix("\n").removesuffix("\n")
    found = loose_json(text) if text.lstrip().startswith(("[", "{")) else None
    return text if found is None else found


def _calls_in(text: str, tools: Collection[str], cut_off: bool) -> Iterator[ToolCall | None]:
    if "<function=" in text:
        for name, body, end in re.findall(r"<function=([\w.-]{1,80})>(.*?)(</function>|\Z)", text, re.DOTALL):
            pairs = re.findall(r"<parameter=(\w{1,64})>(.*?)(?:</parameter>|\Z)", body, re.DOTALL)
            whole = end or not cut_off
            yield _call(None, name, ({k: _parameter(v) for k, v in pairs} or body) if whole else None, not whole)
    elif "<tool_call>" in text:
        for body in re.findall(r"<tool_call>(.*?)(?:</tool_call>|\Z)", text, re.DOTALL):
            yield _named(loose_json(body), False)
    else:  # bare JSON is a call only if it is all that was said, or the one fenced block, and names an offered tool
        blocks = _FENCE.findall(text)
        found = loose_json(blocks[0] if len(blocks) == 1 else text.removeprefix("[TOOL_CALLS]"))
        for each in found if isinstance(found, list) else [found]:
            if (call := _named(each, False)) and call.name in tools:
                yield call
        if len(tools) == 1 and isinstance(found, dict) and "name" not in found:
            yield _call(None, next(iter(tools)), found, False)


def _content(message: dict[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(part.get("text") or "") for part in content if isinstance(part, dict))
    text = content if isinstance(content, str) else ""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()[: 2 * LONGEST_ARGUMENTS]


def _tokens(usage: Any) -> int | None:
    if not isinstance(usage, dict):
        return None
    counts = [n if type(n := usage.get(f"{key}_tokens")) is int else 0 for key in ("prompt", "completion", "total")]
    total = max(counts[0] + counts[1], counts[2])
    return total if 0 < total < 10_000_000 else None


def _sealed(by: str, message: dict[str, Any], calls: list[dict[str, Any]]) -> Sealed | None:
    def kept(fields: dict[str, Any], *keys: str) -> str:
        return json.dumps({key: fields[key] for key in keys if fields.get(key)})

    texts = [kept(message, "extra_content", "reasoning_details", REASONING_ITEMS)]
    texts += [kept(call, "extra_content") for call in calls]
    if set(texts) == {"{}"} or sum(map(len, texts)) > LONGEST_SEALED:
        return None
    return Sealed(by=by, message=texts[0], calls=tuple(texts[1:]))


def read(body: Any, tools: Collection[str], by: str = "") -> Reply | None:
    """Parses a reply of the model `by`. Returns None if the body is not a completion."""
    choices = body.get("choices") if isinstance(body, dict) else None
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    message = choice.get("message")
    if not isinstance(message, dict) or choice.get("error"):
        return None
    text, cut_off = _content(message), choice.get("finish_reason") == "length"
    listed = message.get("tool_calls") or [message.get("function_call")]
    listed = listed if isinstance(listed, list) else [listed]
    calls = [(call, each) for each in listed if (call := _named(each, cut_off))]
    if not calls and (calls := [(call, {}) for call in _calls_in(text, tools, cut_off) if call]):
        text = ""
    distinct: dict[tuple[str, str], tuple[ToolCall, dict[str, Any]]] = {}
    for call, given in calls[:50]:  # of two equal calls the first is kept, because Gemini signs only that one
        distinct.setdefault((call.name, json.dumps(call.arguments)), (call, given))
    taken, reasoning = list(distinct.values())[:MOST_CALLS], message.get("reasoning_content")
    return Reply(
        text=storable(text[:LONGEST_TEXT]),
        reasoning=storable(reasoning[:LONGEST_TEXT]) if isinstance(reasoning, str) else "",
        calls=tuple(call for call, _ in taken),
        cut_off=cut_off,
        tokens=_tokens(body.get("usage")),
        dropped=len(distinct) - len(taken),
        sealed=_sealed(by, message, [given for _, given in taken]),
    )
