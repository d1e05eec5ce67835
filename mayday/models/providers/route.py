"""Chooses the model for the next request from the incident's earlier requests, so a restart forgets nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

from mayday.models.chain import Endpoint
from mayday.models.providers.failures import Failure
from mayday.models.providers.quirks import QUIRKS, Quirk

FORGIVEN_AFTER = 300  # seconds until a model that was down is asked again
MOST_PASSES = 3  # refusals of different prompts, after which the model is at fault


@dataclass(frozen=True)
class Setback:
    """A request that failed."""

    role: str
    topic: str  # the same for every try at one prompt
    provider: str
    model: str
    failure: Failure
    age: float
    key_env: str


def tries_at(endpoint: Endpoint, topic: str, setbacks: Sequence[Setback]) -> list[Failure]:
    place = (endpoint.provider, endpoint.name, topic)
    return [each.failure for each in setbacks if (each.provider, each.model, each.topic) == place]


def lowered(endpoint: Endpoint, role: str, setbacks: Sequence[Setback]) -> set[Quirk]:
    """Returns the steps down in effort that this role has taken with this model in this incident."""
    place = (endpoint.provider, endpoint.name, role)
    failures = (each.failure for each in setbacks if (each.provider, each.model, each.role) == place)
    return {failure.quirk for failure in failures if failure.starved and failure.quirk}


def ruled_out(endpoint: Endpoint, role: str, topic: str, setbacks: Sequence[Setback]) -> Failure | None:
    """Returns the failure that rules this model out, or None if the model may be asked."""
    place = (endpoint.provider, endpoint.name, "pass")
    passes = sum((each.provider, each.model, each.failure.step) == place for each in setbacks)
    for setback in setbacks:
        failure, same_provider = setback.failure, setback.provider == endpoint.provider
        same_account = same_provider and setback.key_env == endpoint.key_env
        if (failure.step == "stop" and same_account) or (failure.step == "withhold" and setback.role == role):
            return failure
        if not same_provider or setback.model != endpoint.name:
            continue
        alike = sum(each.step == failure.step for each in tries_at(endpoint, setback.topic, setbacks))
        here = setback.topic == topic
        if (
            failure.step == "next"
            or (failure.step == "pass" and (here or passes >= MOST_PASSES))
            or (failure.step == "retry" and alike >= failure.tries and (here or setback.age < FORGIVEN_AFTER))
            or (failure.step == "shorten" and here and alike > 1)
            or (failure.step == "adapt" and here and alike > len(QUIRKS))
        ):
            return failure
    return None
