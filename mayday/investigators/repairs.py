"""Small repairs to the syntax of a line that an error blames."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_COMMENT = re.compile(r"\s*($|#|//|;)")
_PAIRS = {"(": ")", "[": "]", "{": "}"}


class Repair(NamedTuple):
    at: int  # into the lines
    new: str
    cause: str
    likelihood: float


def _unclosed(line: str) -> str:
    stack: list[str] = []
    for char in re.sub(r"\\.", "", line):
        if stack and char == stack[-1]:
            stack.pop()
        elif not (stack and stack[-1] in "\"'") and (char in _PAIRS or char in "\"'"):
            stack.append(_PAIRS.get(char, char))
    return "".join(reversed(stack))


def repairs(lines: Sequence[str], blamed: int) -> Iterator[Repair]:
    """A parser notices a missing terminator only at the next token, so the lines before are suspects too."""
    code = [index for index, line in enumerate(lines) if not _COMMENT.match(line)]
    for rank, index in enumerate(reversed([index for index in code if index <= blamed][-3:])):
        line = lines[index].rstrip()
        if line.endswith(("{", "[", "(")):
            continue
        if closers := _unclosed(line):
            body, end = (line[:-1], line[-1]) if line[-1] in ";,:" else (line, "")
            yield Repair(index, body + closers + end, f"lacks its closing {closers}", 0.6 - 0.05 * rank)
        elif line[-1] not in ";,:}":
            for end in ";,":
                share = sum(lines[other].rstrip().endswith(end) for other in code) / len(code)
                if share > 0.25:
                    yield Repair(index, line + end, f"lacks its closing {end}", 0.7 - 0.05 * rank)
