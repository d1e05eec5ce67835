"""One model investigator's conversation in one round. Each entry is written once, under a name that gives its place."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from mayday.models.prompts import no_call, too_many_calls
from mayday.models.replies import CALL_ID, Reply, ToolCall
from mayday.models.reply_tools import PHASES, Phase
from mayday.models.schemas import ToolSpec
from mayday.models.window import SEALED, Message
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.value import Value, short_hash


class PhaseStart(Value):
    """What begins a phase."""

    text: str
    instructions: str = ""
    tools: tuple[ToolSpec, ...] = ()  # every tool that the investigator holds or could be given
    at_first: tuple[str, ...] = ()  # the tools that fit into the first request
    refuted: dict[str, int] = {}  # noqa: RUF012 (a fix's id, and its trial)
    exhibits: tuple[str, ...] = ()  # the ids of other investigators' calls that it is shown
    rivals: tuple[str, ...] = ()  # the investigators whose words it is shown


class Attack(Value):
    by: str
    target: str
    argument: str
    evidence: tuple[str, ...] = ()


class Outcome(Value):
    """What a phase ends with."""

    hypothesis: Hypothesis | None = None
    attack: Attack | None = None


class Answer(Value):
    """The result of one tool call that a model made."""

    text: str
    call: str | None = None  # the id of the tool call on record, if it gave a result
    faulty: bool = False  # the call could not be understood
    uncited: bool = False  # a submission was sent back because it cited nothing
    outcome: Outcome | None = None


def place(phase: Phase, turn: int = 0, call: int | None = None) -> str:
    """Turn 0 is the start of the phase. Places sort in the order of the conversation."""
    return f"{PHASES.index(phase)}/{turn:02}" + ("" if call is None else f"/{call}")


@dataclass(frozen=True)
class Transcript:
    entries: dict[str, str]

    def before(self, limit: str) -> "Transcript":
        """Returns the entries before `limit`, so that a late attempt sees what the first attempt saw."""
        return Transcript({name: body for name, body in self.entries.items() if name < limit})

    @property
    def phase_starts(self) -> list[PhaseStart]:
        return [
            PhaseStart.model_validate_json(self.entries[name]) for name in map(place, PHASES) if name in self.entries
        ]

    def tool(self, name: str) -> ToolSpec | None:
        """Returns a tool that the investigator holds or could be given."""
        return next((each for each in self.phase_starts[0].tools if each.name == name), None)

    def reply(self, name: str) -> Reply:
        return Reply.model_validate_json(self.entries[name])

    def _replies(self) -> list[str]:
        return sorted(name for name in self.entries if name.count("/") == 1 and not name.endswith("/00"))

    def _calls(self, name: str, used: set[str]) -> Iterator[tuple[str, ToolCall, Answer | None]]:
        """Yields each call with its answer, and the id under which it is sent back to the model."""
        for index, call in enumerate(self.reply(name).calls):
            # A provider's random id can look like a secret, and the handle that then replaces it is no valid id.
            fit = CALL_ID.fullmatch(call.id) and call.id not in used
            used.add(call_id := call.id if fit else short_hash(name, str(index))[:9])
            body = self.entries.get(f"{name}/{index}")
            yield call_id, call, Answer.model_validate_json(body) if body else None

    @property
    def calls_made(self) -> int:
        return sum(name.count("/") == 2 for name in self.entries)

    @property
    def was_asked_to_cite(self) -> bool:
        return any(
            Answer.model_validate_json(body).uncited for name, body in self.entries.items() if name.count("/") == 2
        )

    @property
    def citable(self) -> dict[str, str]:
        """Maps each id that the model may cite to the call whose result it has seen."""
        found = {call_id: call_id for phase_start in self.phase_starts for call_id in phase_start.exhibits}
        used: set[str] = set()
        for call_id, _, answer in (call for name in self._replies() for call in self._calls(name, used)):
            if answer and answer.call:
                found |= {call_id: answer.call, answer.call: answer.call}
        return found

    def messages(self) -> list[Message]:
        said: list[Message] = [{"role": "system", "content": self.phase_starts[0].instructions}]
        used: set[str] = set()
        for name in sorted(name for name in self.entries if name.count("/") == 1):
            if name.endswith("/00"):
                # Some chat templates take a user's message only after the assistant's.
                said += [{"role": "assistant", "content": "Done."}] if said[1:] else []
                said.append({"role": "user", "content": PhaseStart.model_validate_json(self.entries[name]).text})
            else:
                said += self._exchange(name, used)
        return said

    def _exchange(self, name: str, used: set[str]) -> list[Message]:
        reply = self.reply(name)
        message: Message = {"role": "assistant", "content": reply.text}
        if reply.reasoning:
            message["reasoning_content"] = reply.reasoning
        if reply.sealed:
            message[SEALED] = reply.sealed
        if not reply.calls:
            return [message | {"content": reply.text or "…"}, {"role": "user", "content": no_call(reply.cut_off)}]
        calls, results = [], []
        for call_id, call, answer in self._calls(name, used):
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            calls.append({"id": call_id, "type": "function", "function": function})
            results.append({"role": "tool", "tool_call_id": call_id, "content": answer.text if answer else "Not run."})
        if reply.dropped:
            results[-1]["content"] += f"\n\n{too_many_calls(reply.dropped)}"
        return [message | {"tool_calls": calls}, *results]
