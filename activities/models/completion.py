"""Gets one reply from a role's chain of models.

Each request is budgeted and recorded, and each failover is an event.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from activities.host import Ref, host, note_once, stored, tool
from activities.investigation.broker import ceiling
from mayday.models.chain import Endpoint, chain
from mayday.models.providers import client
from mayday.models.providers.failures import Failure
from mayday.models.providers.route import Setback, lowered, ruled_out, tries_at
from mayday.models.replies import Reply, storable, with_texts
from mayday.models.window import Prompt, fit, is_cramped, reply_room, tokens_in
from mayday.rules import events
from mayday.rules.text.secrets import Origin
from mayday.rules.value import clip, short_hash
from mayday.store.incident import calls, requests
from mayday.store.parliament import rulings
from mayday.store.tables import Call, now
from mayday.tools.api import table

SIDE_BY_SIDE = 3
SHORTER = 0.6  # a prompt that overflowed is cut to this share of its length


async def redacted(service: str, value: Any, origin: Origin = "code") -> Any:
    """Returns the JSON value with handles in place of secrets. With the origin `code`, redacted text stays as it is."""
    texts: list[str] = []

    def collect(text: str) -> str:
        texts.append(storable(text))
        return text

    with_texts(value, collect)
    clean = iter((await tool(table.redact, service, texts=texts, origin=origin)).texts)
    return with_texts(value, lambda _: next(clean))


def _setbacks(made: Sequence[Call]) -> list[Setback]:
    return [
        Setback(
            call.investigator,
            call.arguments["topic"],
            call.arguments["provider"],
            call.name,
            Failure.model_validate(call.result),
            (now() - call.at).total_seconds(),
            call.arguments["key_env"],
        )
        for call in made
        if call.outcome == "failed" and call.result
    ]


@dataclass
class Completion:
    ref: Ref
    role: str
    topic: str  # names this prompt within the incident; its reply is fetched once, however often it is asked for
    prompt: Prompt
    seconds: float  # for all its requests together
    pause: Callable[[float], Awaitable[None]] = asyncio.sleep

    async def reply(self) -> Reply | None:
        """Returns the reply, or None if the broker refused or no model of the chain answered. The record says why."""
        while True:
            life, every = await stored(requests.so_far, self.ref.incident)
            made = [call for call in every if call.life == life]
            own = [call for call in made if call.arguments["topic"] == self.topic]
            if done := next((call for call in own if call.outcome == "done"), None):
                return Reply.model_validate(done.result)
            left, setbacks = self.seconds - sum(call.seconds for call in own), _setbacks(made)
            endpoint = await self._choose(life, setbacks)
            if endpoint is None or any(call.outcome == "refused" for call in own):
                return None
            if left <= 0:
                await self._failed(life, f"{endpoint.name}: the time for this answer has run out")
                return None
            tried = tries_at(endpoint, self.topic, setbacks)
            if (prompt := await self._sendable(life, endpoint, tried, every)) is None:
                return None
            number = 1 + sum(call.arguments["topic"] == self.topic for call in every)
            failure = await self._request(f"{self.topic}.{number}", endpoint, prompt, left, setbacks)
            if failure and failure.step == "retry" and (tries := len(tried) + 1) < failure.tries:
                if failure.delay(tries) >= left:
                    await self._failed(life, f"{endpoint.name}: {failure.reason}")
                    return None
                self.seconds -= failure.delay(tries)
                await self.pause(failure.delay(tries))

    async def _choose(self, life: int, setbacks: Sequence[Setback]) -> Endpoint | None:
        passed: tuple[Endpoint, Failure] | None = None
        for endpoint in chain(host().config.current, self.role):
            failure = ruled_out(endpoint, self.role, self.topic, setbacks)
            if passed and not (failure and failure.step in ("stop", "withhold") and failure == passed[1]):
                before, reason = passed[0].name, passed[1].reason
                text = f"{before} gives way to {endpoint.name}: {reason}"
                failover = events.FailedOver(from_model=before, to_model=endpoint.name, reason=reason)
                await note_once(self.ref, f"{life}/{short_hash(before, endpoint.name)}", failover, "broker", text)
            elif passed:
                continue
            if failure is None:
                return endpoint
            passed = endpoint, failure
        if passed:
            await self._failed(life, f"{passed[0].name}: {passed[1].reason}")
        return None

    async def _sendable(
        self, life: int, endpoint: Endpoint, tried: Sequence[Failure], every: Sequence[Call]
    ) -> Prompt | None:
        room = endpoint.window - endpoint.least_reply
        prompt = await asyncio.to_thread(fit, self.prompt, room)
        if prompt and any(failure.step == "shorten" for failure in tried):
            prompt = await asyncio.to_thread(fit, prompt, int(prompt.tokens * SHORTER), True)
        if prompt is None:
            reason = f"{endpoint.name}: the prompt cannot be cut to the {room} tokens that model.window leaves for it"
            await self._failed(life, reason)
            return None
        withheld = {call.arguments["digest"] for call in every if call.result.get("step") == "withhold"}
        if short_hash(prompt.text) in withheld:
            await self._failed(life, f"{endpoint.name}: a content filter refused this very prompt before")
            return None
        return prompt

    async def _budget(self, left_today: int | None) -> int:
        """Returns the tokens that one request may reserve. It leaves room for the requests that run beside it."""
        contract, own, total = await stored(calls.standing, self.ref.incident, self.role)
        shared = ceiling(self.ref.service).tokens - total.tokens
        shared = min(shared, shared if left_today is None else left_today) // SIDE_BY_SIDE
        return min(shared, contract.limit.tokens - own.tokens) if contract else shared

    async def _request(
        self, call_id: str, endpoint: Endpoint, prompt: Prompt, seconds: float, setbacks: Sequence[Setback]
    ) -> Failure | None:
        about = {
            "topic": self.topic,
            "provider": endpoint.provider,
            "key_env": endpoint.key_env,
            "characters": len(prompt.text),
            "digest": short_hash(prompt.text),
        }
        ref, asked = self.ref, prompt.tokens
        left_today = await stored(rulings.tokens_left_today, host().config.current)
        room = reply_room(endpoint, prompt, await self._budget(left_today))
        if any(failure.step == "shorten" for failure in tries_at(endpoint, self.topic, setbacks)):
            room = endpoint.least_reply  # some servers count the reply's limit too
        cramped, endpoint = is_cramped(endpoint, room), replace(endpoint, reply_tokens=room)
        most = asked + endpoint.reply_tokens
        call = await stored(
            requests.admit,
            ref.incident,
            call_id,
            self.role,
            endpoint.name,
            about,
            most,
            ceiling(ref.service),
            left_today,
        )
        if call is None or call.outcome == "refused":
            return None
        began, failure = time.monotonic(), None
        call.outcome, call.reason = "failed", "Mayday broke it off"
        try:
            outcome = await client.send(
                endpoint, prompt, min(seconds, endpoint.timeout), lowered(endpoint, self.role, setbacks), cramped
            )
            call.seconds = time.monotonic() - began
            if isinstance(outcome, Reply):
                read = outcome.model_dump(exclude={"sealed"})  # a signature looks like a secret, and must stay whole
                call.result = await redacted(ref.service, read) | outcome.model_dump(mode="json", include={"sealed"})
                call.outcome, call.reason = "done", ""
                call.tokens = outcome.tokens or asked + min(tokens_in(str(read)), endpoint.reply_tokens)
            else:
                said = clip(await redacted(ref.service, outcome.said, "output"), 300)
                failure = outcome.model_copy(update={"said": said})
                call.result, call.reason = failure.model_dump(), failure.reason
                call.tokens = asked + failure.tokens if failure.billed else 0
        finally:
            await asyncio.shield(stored(calls.finish, call))
        return failure

    async def _failed(self, life: int, reason: str) -> None:
        key = f"{life}/{short_hash(reason.partition(' (')[0])}"
        text = f"no model answers {self.role}: {reason}"
        await note_once(self.ref, key, events.ModelFailed(reason=reason), "broker", text)
