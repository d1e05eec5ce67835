"""Asks each configured model for one tool call, to tell whether it is usable."""

import asyncio
import time
from dataclasses import dataclass

from mayday.config import Config
from mayday.models.chain import Endpoint, chains
from mayday.models.client import send
from mayday.models.failures import QUIRKS, Failure
from mayday.models.schemas import spec
from mayday.models.window import Prompt
from mayday.rules.value import clip

_PROMPT = Prompt(
    [
        {"role": "system", "content": "You are Mayday's probe. Answer with one tool call, whose arguments are JSON."},
        {"role": "user", "content": "Call the tool `ready`."},
    ],
    (spec("ready", "Says that you are ready.", {}),),
)


@dataclass(frozen=True)
class Probed:
    name: str
    provider: str
    ok: bool
    detail: str
    remedy: str = ""


async def _probe(endpoint: Endpoint, seconds: float) -> Probed:
    for _ in range(len(QUIRKS) + 1):
        began = time.monotonic()
        outcome = await send(endpoint, _PROMPT, min(seconds, endpoint.timeout))
        if not (isinstance(outcome, Failure) and outcome.step == "adapt"):
            break
    name, provider = endpoint.name, endpoint.provider
    if isinstance(outcome, Failure):
        said = "".join(filter(str.isprintable, clip(outcome.said, 300)))
        return Probed(
            name, provider, False, outcome.cause + (f" ({said})" if said else ""), outcome.remedy or "try later"
        )
    if not outcome.calls:
        remedy = "raise model.reply_tokens" if outcome.cut_off else "choose a model and a chat template that have tools"
        return Probed(name, provider, False, "it answers, but made no tool call", remedy)
    return Probed(name, provider, True, f"it made a tool call in {time.monotonic() - began:.1f} s")


async def probe(config: Config, seconds: float = 30) -> list[Probed]:
    """One result for each model of each chain. Empty if none is configured."""
    endpoints = {(e.base_url, e.name, e.key_env): e for found in chains(config).values() for e in found}
    return list(await asyncio.gather(*(_probe(endpoint, seconds) for endpoint in endpoints.values())))
