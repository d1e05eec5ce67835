"""Plain words, which tell a name that somebody meant from one that they mistyped."""

import builtins
import datetime
import functools
import itertools
import json
import keyword
import math
import os
import re
import sys
import time
from collections.abc import Iterator
from importlib import resources
from string import ascii_lowercase

from mayday.rules.text.spelling import slips

YES, NO = ("on", "true", "yes", "enabled"), ("off", "false", "no", "disabled")
KEYWORDS = (
    *("async", "await", "break", "catch", "class", "const", "continue", "echo", "elseif", "elsif", "export"),
    *("extends", "foreach", "function", "import", "include", "module", "private", "public", "require", "return"),
    *("print", "printf", "sprintf", "static", "switch", "then", "throw", "unless", "while"),
)
_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


@functools.cache
def _listed() -> frozenset[str]:
    return frozenset(resources.files("mayday.investigators").joinpath("plain_words.txt").read_text().split())


@functools.cache
def _plain() -> frozenset[str]:
    forms = set(_listed())
    for word in (word for word in _listed() if len(word) > 2):
        plural = f"{word}es" if word.endswith(("s", "x", "ch", "sh")) else re.sub(r"(?<![aeiou])y$", "ie", word) + "s"
        forms |= {plural, f"{word.removesuffix('e')}ed", f"{word.removesuffix('e')}ing"}
    return frozenset(forms)


@functools.cache
def _letter_runs() -> frozenset[str]:
    return frozenset(run for word in _plain() for run in _runs(word))


def _runs(word: str) -> Iterator[str]:
    edged = f"^{word}$"
    return (edged[at : at + 3] for at in range(len(word)))


def _is_plain_piece(piece: str) -> bool:
    """Returns whether the piece is a plain word, or two plain words run together."""
    cuts = range(3, len(piece) - 2) if len(piece) > 6 else ()
    return piece in _plain() or any(piece[:at] in _listed() and piece[at:] in _plain() for at in cuts)


def odd_pieces(name: str) -> set[str]:
    return {piece for piece in map(str.lower, _PIECE.findall(name)) if not _is_plain_piece(piece)}


def awkwardness(name: str) -> int:
    """Counts the runs of three letters that no plain word has. A typo tends to create some."""
    return sum(run not in _letter_runs() for piece in odd_pieces(name) for run in _runs(piece))


def cased_like(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.capitalize() if model.istitle() else word


def respellings(name: str, most: int = 1) -> Iterator[str]:
    """Yields variants of the name in which one odd piece is corrected to a plain word."""
    for found in _PIECE.finditer(name):
        piece = found[0].lower()
        if len(piece) < 3 or _is_plain_piece(piece):
            continue
        words = [word for word in (*YES, *NO) if found[0] == name and slips(piece, word) == 1]
        for word in list(dict.fromkeys([*words, *_mended(piece)]))[: max(most, len(words))]:
            yield name[: found.start()] + cased_like(found[0], word) + name[found.end() :]


def lengthenings(name: str) -> list[str]:
    """Returns longer spellings of a refused name that is made of plain words.

    A typo that drops a letter can make another real word.
    """
    found = []
    for piece in _PIECE.finditer(name):
        word = piece[0].lower()
        longer = (word[:at] + letter + word[at:] for at in range(1, len(word)) for letter in ascii_lowercase)
        longer = (other for other in longer if len(word) > 2 and other in _listed())
        found += [name[: piece.start()] + cased_like(piece[0], other) + name[piece.end() :] for other in longer]
    single = [name[:at] + name[at + 1 :] for at in range(1, len(name)) if name[at] == name[at - 1]]
    found += [other for other in single if all(piece.lower() in _plain() for piece in _PIECE.findall(other))]
    return list(dict.fromkeys(found))[:3]


def smoothings(name: str) -> list[str]:
    """Returns spellings for jargon that no word list holds.

    Each undoubles a letter, or makes the swap that reads best.
    """
    inside = [at for at in range(2, len(name)) if name[at - 1 : at + 1].isalpha() and name[at - 1 : at + 1].islower()]
    single = [name[:at] + name[at + 1 :] for at in inside if name[at] == name[at - 1]]
    swapped = [name[: at - 1] + name[at] + name[at - 1] + name[at + 1 :] for at in inside]
    pieces = odd_pieces(name)
    single = [new for new in single if pieces - odd_pieces(new) and awkwardness(new) <= awkwardness(name)]
    swapped = [new for new in swapped if awkwardness(new) < awkwardness(name) - 1]
    return sorted(dict.fromkeys(single + swapped), key=awkwardness)[:2]


def _mended(piece: str) -> list[str]:
    """Returns corrections, likeliest first.

    A short word is one typo away from too many others, and its first letter is seldom wrong.
    """
    letters, inside = "abcdefghijklmnopqrstuvwxyz", range(1, len(piece))
    swapped = [piece[: at - 1] + piece[at] + piece[at - 1] + piece[at + 1 :] for at in inside]
    doubled = [piece[:at] + piece[at + 1 :] for at in inside if piece[at] == piece[at - 1]]
    dropped = [piece[:at] + letter + piece[at:] for at in range(1, len(piece) + 1) for letter in letters]
    wrong = [piece[:at] + letter + piece[at + 1 :] for at in inside for letter in ("", *letters) if len(piece) > 4]
    words = [word for word in (*swapped, *doubled, *dropped, *wrong) if len(word) > 3 and word in _plain()]
    return words or [word for word in (*swapped, *doubled, *dropped) if len(word) > 7 and _is_plain_piece(word)]


@functools.cache
def python_names() -> frozenset[str]:
    """Returns Python's own names. Python is the only language whose names are available here."""
    owners = (builtins, str, list, dict, set, json, math, os, os.path, re, sys, time, datetime, datetime.datetime)
    names = itertools.chain(keyword.kwlist, sys.stdlib_module_names, *map(dir, owners))
    return frozenset(name for name in names if len(name) > 2 and not name.startswith("_"))
