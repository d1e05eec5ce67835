"""How late a failure was noticed, and the check that would have caught it sooner."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import Literal

from mayday.rules.value import Value, clip

SHORTEST_PHRASE = 12
QUICK_ENOUGH = 10  # seconds between patrols


class Sign(Value):
    """Something that was wrong already while every check passed."""

    kind: Literal["log", "lost-line", "added-line", "change"]
    at: float
    path: str = ""
    text: str = ""


class Signs(Value):
    signs: tuple[Sign, ...] = ()


class Retrospective(Value):
    detection_seconds: float | None  # None if the service was never seen healthy, or no check noticed
    suggested_check: str | None
    text: str


def phrase_of(error: str) -> str | None:
    """The longest stretch of an error's last line that holds no time, number, path or handle."""
    stretches = re.findall(
        r"(?<!\S)[A-Za-z][A-Za-z_:',]*(?: [A-Za-z][A-Za-z_:',]*)*(?!\S)", error.strip().split("\n")[-1]
    )
    longest = max(stretches, key=len, default="")[:80]
    return longest if len(longest) >= SHORTEST_PHRASE else None


def _toml(**keys: object) -> str:
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
    return "[[service.check]]\n" + "".join(lines)


def _log_check(phrase: str) -> str:
    return _toml(name=f"log: {phrase[:60]}", log=phrase, max_age="30s", advisory=True)


def _check_for(sign: Sign) -> str | None:
    """Advisory, so that a person sees how it behaves before it opens incidents."""
    if sign.kind == "log":
        return _log_check(sign.text)
    if sign.kind == "change":
        return None
    # The file is redirected: as an argument it could pass for the check's script, which no fix may change.
    script = f'{"" if sign.kind == "lost-line" else "! "}grep -qF -e "$1" <{shlex.quote(sign.path)}'
    return _toml(name=f"line in {sign.path[-60:]}", command=["sh", "-c", script, "sh", sign.text], advisory=True)


def _lasting(seconds: float) -> str:
    return (
        f"{seconds:.1f} s"
        if seconds < 120
        else f"{seconds / 60:.0f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )


def look_back(
    opened_at: float,
    last_healthy_at: float | None,
    by_check: bool,
    signs: Sequence[Sign],
    errors: Sequence[str],
    interval: float,
) -> Retrospective:
    if not by_check:
        phrase = next(filter(None, map(phrase_of, errors)), None)
        advice = f"A check of the log for `{phrase}` would." if phrase else "Add a check of what the alert measures."
        text = f"an alert or a failed revert opened this, and no check noticed it. {advice}"
        return Retrospective(detection_seconds=None, suggested_check=phrase and _log_check(phrase), text=text)
    if last_healthy_at is None:
        text = "the service was failing when Mayday first saw it, so nobody can tell since when"
        return Retrospective(detection_seconds=None, suggested_check=None, text=text)
    if early := sorted((sign for sign in signs if sign.at <= last_healthy_at), key=lambda sign: sign.at):
        sign, delay = early[0], max(0, opened_at - early[0].at)
        what = (
            f"the log said `{clip(sign.text, 100)}`" if sign.kind == "log" else f"the bad change to {sign.path} stood"
        )
        text = f"noticed at least {_lasting(delay)} late: {what} while every check passed"
        check = next(filter(None, map(_check_for, early)), None)
        return Retrospective(detection_seconds=round(delay, 2), suggested_check=check, text=text)
    delay = max(0, opened_at - last_healthy_at)
    advice = f"Only an interval below {interval:g} s would" if interval > QUICK_ENOUGH else "No other check would"
    text = f"noticed within {_lasting(delay)} of the last healthy patrol. {advice} have been sooner, by the evidence"
    return Retrospective(detection_seconds=round(delay, 2), suggested_check=None, text=text)
