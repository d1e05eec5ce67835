"""Keeps a prompt within a model's context. Some servers would silently drop the start of a longer one."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from mayday.models.chain import Endpoint
from mayday.models.schemas import ToolSpec
from mayday.rules.value import clip

Message = dict[str, Any]
SEALED = "sealed"  # a message's key for what goes back to its model unread; it is never counted or cut
OPENING = 2  # the instructions and the brief
STUB = 200
_PIECE = re.compile(r"[A-Za-z]{1,5}|[!-/:-@\[-`{-~]{1,2}|\s{2,8}|[^ ]")


def tokens_in(text: str) -> int:
    """Estimates tokens on the high side. Logs are full of digits and signs, which take far more tokens than prose."""
    return len(_PIECE.findall(text)) + (len(text.encode(errors="replace")) - len(text)) // 2


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    tools: tuple[ToolSpec, ...]

    @property
    def text(self) -> str:
        messages = [{key: value for key, value in each.items() if key != SEALED} for each in self.messages]
        return json.dumps([messages, [tool.wire for tool in self.tools]], ensure_ascii=False, separators=(",", ":"))

    @property
    def tokens(self) -> int:
        return tokens_in(self.text)


def _cut(message: Message, limit: int) -> Message:
    cut = message | {"content": clip(message["content"], limit)}
    return cut | ({"reasoning_content": clip(cut["reasoning_content"], limit)} if "reasoning_content" in cut else {})


def _shorter(messages: list[Message]) -> Iterator[list[Message]]:
    """Yields ever shorter histories. A call is dropped with its result, or the provider would refuse the history."""
    opening, rest = messages[:OPENING], messages[OPENING:]
    starts = [at for at, message in enumerate(rest) if message["role"] == "assistant"]
    for at in range(starts[-1] if starts else 0):
        rest[at] = _cut(rest[at], STUB)
        yield opening + rest
    for start in starts[1:]:
        yield opening + rest[start:]
    rest = rest[starts[-1] :] if starts else rest
    for limit in (8000, 4000, 2000, 1200, 600, 300):
        yield [opening[0], *(_cut(message, limit) for message in opening[1:] + rest)]


def reply_room(endpoint: Endpoint, prompt: Prompt, budget: int) -> int:
    """Returns the limit for a reply: as much as the window and `budget`, which also pays for the prompt, leave."""
    return max(endpoint.least_reply, min(endpoint.reply_tokens, min(endpoint.window, budget) - prompt.tokens))


def is_cramped(endpoint: Endpoint, room: int) -> bool:
    """Returns whether a spent budget or a long prompt leaves a reply less than half of the most that it could get."""
    return 2 * room < min(endpoint.reply_tokens, endpoint.window)


def fit(prompt: Prompt, tokens: int, or_shortest: bool = False) -> Prompt | None:
    """Old results shrink first, then old turns go, and last the brief is cut. None if even that is too long."""
    if prompt.tokens <= tokens:
        return prompt
    for messages in _shorter(prompt.messages):
        form = replace(prompt, messages=messages)
        if form.tokens <= tokens:
            return form
    return form if or_shortest else None
