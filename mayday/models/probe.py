"""Holds a conversation of two turns with each configured model, to tell whether it is usable.

Some providers take any first request, and refuse only a history that holds their own tool calls.
"""

import asyncio
import time
from dataclasses import dataclass, replace

from mayday.config import Config
from mayday.models.chain import Endpoint, chains
from mayday.models.providers.client import send
from mayday.models.providers.failures import Failure
from mayday.models.providers.quirks import QUIRKS
from mayday.models.replies import Reply
from mayday.models.schemas import spec
from mayday.models.transcript import Answer, PhaseStart, Transcript, place
from mayday.models.window import Prompt, reply_room
from mayday.rules.value import clip

_TOOLS = (spec("ready", "Says that you are ready.", {}),)
_START = PhaseStart(
    instructions="You are Mayday's probe. Answer with one tool call, whose arguments are JSON.",
    text="Call the tool `ready`.",
)
_AGAIN = Answer(text="Noted. Call `ready` once more.")


@dataclass(frozen=True)
class Probed:
    name: str
    provider: str
    ok: bool
    detail: str
    remedy: str = ""
    roles: tuple[str, ...] = ()  # who asks it this way, if others ask a model of this name in another way

    @property
    def title(self) -> str:
        return f"{self.name} ({', '.join(self.roles)})" if self.roles else self.name


async def _turn(endpoint: Endpoint, transcript: Transcript, seconds: float) -> Reply | Failure:
    prompt = Prompt(transcript.messages(), _TOOLS)
    endpoint = replace(endpoint, reply_tokens=reply_room(endpoint, prompt, endpoint.window))
    for _ in range(len(QUIRKS) + 1):
        outcome = await send(endpoint, prompt, min(seconds, endpoint.timeout))
        if not (isinstance(outcome, Failure) and outcome.step == "adapt"):
            break
    return outcome


async def _probe(endpoint: Endpoint, seconds: float) -> Probed:
    name, provider, began = endpoint.name, endpoint.provider, time.monotonic()
    entries = {place("investigate"): _START.model_dump_json()}
    for turn, when in ((1, ""), (2, "on its second turn, ")):
        outcome = await _turn(endpoint, Transcript(entries), seconds)
        if isinstance(outcome, Failure):
            said = "".join(filter(str.isprintable, clip(outcome.said, 300)))
            detail = when + outcome.cause + (f" ({said})" if said else "")
            return Probed(name, provider, False, detail, outcome.remedy or "try later")
        if not outcome.calls and turn == 1:  # a model may well find that one call was enough
            remedy = (
                "raise model.reply_tokens" if outcome.cut_off else "choose a model and a chat template that have tools"
            )
            return Probed(name, provider, False, "it answers, but made no tool call", remedy)
        entries[place("investigate", turn)] = outcome.model_dump_json()
        entries |= {place("investigate", turn, at): _AGAIN.model_dump_json() for at in range(len(outcome.calls))}
    return Probed(name, provider, True, f"it made a tool call and took its result, in {time.monotonic() - began:.1f} s")


async def probe(config: Config, seconds: float = 30) -> list[Probed]:
    """One result for each model of each chain, and for each way in which it is asked. Empty if none is configured."""
    endpoints: dict[str, Endpoint] = {}
    roles: dict[str, list[str]] = {}
    for role, found in chains(config).items():
        for endpoint in found:
            endpoints.setdefault(endpoint.setup, endpoint)
            roles.setdefault(endpoint.setup, []).append(role)
    names = [endpoint.name for endpoint in endpoints.values()]
    results = await asyncio.gather(*(_probe(endpoint, seconds) for endpoint in endpoints.values()))
    return [
        replace(result, roles=tuple(askers)) if names.count(result.name) > 1 else result
        for result, askers in zip(results, roles.values(), strict=True)
    ]
