"""The slips of a hand, made in any text. Each yields its kind and the text with one slip in it."""

import re

from mayday.investigators.syntax.page import Line


def _each(text, pattern, change, anywhere=False):
    lines = text.splitlines(keepends=True)
    for at, line in enumerate(lines):
        parts = Line.of(line.rstrip("\n"))
        for hit in re.finditer(pattern, parts.code if anywhere else parts.bare):
            new = line[: hit.start()] + change(hit[0]) + line[hit.end() :]
            if new != line:
                yield "".join([*lines[:at], new if new.strip() else "", *lines[at + 1 :]])


def marks(text):
    kinds = {
        "quote": r"""["']""",
        "bracket": r"[()\[\]{}]",
        "end": r"^\s*(?:end|</\w+>)$",
        "tag": r"(?<=[\w\"])>$",
        "terminator": r"[;,:]$",
        "comma": r",(?= )",
        "separator": r"(?<=[\w\"] )=>?(?= )|(?<=[\w\"]):(?= )|(?<=\w)=(?=[\w\"'])",
    }
    return [(kind, slipped) for kind, pattern in kinds.items() for slipped in _each(text, pattern, lambda _: "")]


def spellings(text):
    kinds = {
        "swap": lambda word: word[:2] + word[3] + word[2] + word[4:],
        "drop": lambda word: word[:-2] + word[-1],
        "double": lambda word: word[:3] + word[2:],
    }
    return [(kind, new) for kind, change in kinds.items() for new in _each(text, r"[A-Za-z]{4,}", change, True)]
