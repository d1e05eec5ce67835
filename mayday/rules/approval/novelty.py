"""Finds the addresses and secrets that a fix would bring in, and that no healthy generation had."""

import re
from collections.abc import Callable, Iterable

from mayday.rules.text import secrets
from mayday.rules.text.addresses import addresses


def _sensitive(content: str, origin: secrets.Origin) -> set[tuple[str, str]]:
    # A commented-out line does not count as known. Otherwise uncommenting it would add its host without approval.
    lines = [line.rstrip("\r") for line in content.split("\n") if not re.match(r"\s*(#|//|;)", line)]
    found = {("secret", line[span.start : span.end]) for line in lines for span in secrets.find(line, origin)}
    found |= {("secret", lines[at][span.start : span.end]) for at, span in secrets.below_their_keys(lines)}
    return found | {("address", address) for line in lines for address in addresses(line, origin == "code")}


def novelties(
    content: str, known: Iterable[str], origin: secrets.Origin, redact: Callable[[str], str]
) -> tuple[str, ...]:
    """`known` are the contents that the same resource has now, and had when the service was healthy."""
    new = _sensitive(content, origin)
    for earlier in known if new else ():
        if not (new := new - _sensitive(earlier, origin)):
            break
    return tuple(sorted({"a secret" if kind == "secret" else f"the address {redact(value)}" for kind, value in new}))
