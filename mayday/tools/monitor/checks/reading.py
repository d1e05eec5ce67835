"""What one run of a check found, before its secrets are redacted."""

import html
import re
from typing import NamedTuple

from mayday.config import Check
from mayday.rules.health import Symptom


class Reading(NamedTuple):
    symptom: Symptom
    detail: str = ""
    status: int | None = None
    framable: bool = True
    untested: bool = False


def late(check: Check) -> Reading:
    return Reading("timeout", f"no answer within {check.timeout:g} s")


def visible(body: str) -> str:
    """What a person would read of a page, in whole lines so that no secret is cut in two."""
    start = body if len(body) <= 50_000 else body[:50_000].rpartition("\n")[0]
    start = re.sub(r"&#\d{20,}", "\ufffd", start)  # Python refuses to read a number of thousands of digits
    text = html.unescape(re.sub(r"(?is)<(script|style)\b.*?(?:</\1>|$)|<[a-z/!][^<>]*>", " ", start))
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))


def holds(wanted: str | None, text: str) -> Reading:
    if wanted and wanted not in text:
        return Reading("content", f"the answer lacks {wanted!r}\n{visible(text)}")
    return Reading("ok")
