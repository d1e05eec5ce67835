"""Finding known secrets in a text: whole, encoded, or cut short."""

import base64
import html
import json
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus, unquote

from mayday.rules.text.secrets import is_everyday, looks_random

SHORTEST = 6  # a shorter value is hidden beside its key only, or it would blot out ordinary words
TELLING = 16  # a piece of a secret that is this long is no coincidence
_ELLIPSES = ("...", "…")


def _encoded(value: str) -> set[str]:
    data = value.encode(errors="replace")
    forms = {quote(data, safe=""), quote(data), quote_plus(data), unquote(value), html.escape(value), data.hex()}
    forms |= {json.dumps(value)[1:-1], repr(value)[1:-1], " ".join(value.split()), value.replace("\\", "")}
    # Inside a longer base64 text, the characters depend on where the value starts.
    for shift, skipped in ((0, 0), (1, 2), (2, 3)):
        forms.add(base64.b64encode(bytes(shift) + data).decode()[skipped : (shift + len(data)) * 4 // 3])
    return forms - {value}


def _shared(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _tells(piece: str, cut: bool) -> bool:
    return cut or len(piece) >= TELLING or looks_random(piece)


class KnownSecrets:
    """Indexes each secret by both of its ends, so that search time hardly grows with the number of secrets."""

    def __init__(self, values: Iterable[str]) -> None:
        self._heads: dict[str, set[tuple[str, bool]]] = {}  # the flag says whether the form is the value itself
        self._tails: dict[str, set[str]] = {}
        for value in values:
            if len(value) >= SHORTEST and not is_everyday(value):
                self._tails.setdefault(value[-SHORTEST:], set()).add(value)
                for form in {value, *_encoded(value)}:
                    if len(form) >= SHORTEST:
                        self._heads.setdefault(form[:SHORTEST], set()).add((form, form == value))
        self._ends = self._heads.keys() | self._tails.keys()

    def _places(self, text: str) -> Iterator[int]:
        if len(self._ends) > 200 or len(self._ends) > 2 * len(text):
            yield from (at for at in range(len(text)) if text[at : at + SHORTEST] in self._ends)
            return
        for end in self._ends:
            at = text.find(end)
            while at >= 0:
                yield at
                at = text.find(end, at + 1)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for at in self._places(text):
            stop = at + SHORTEST
            for form, plain in self._heads.get(text[at:stop], ()):
                if text.startswith(form, at):
                    yield at, at + len(form)
                elif plain:
                    end = at + _shared(form, text[at : at + len(form)])
                    if _tells(text[at:end], text.startswith(_ELLIPSES, end)):
                        yield at, end
            for value in self._tails.get(text[at:stop], ()):
                start = stop - _shared(value[::-1], text[max(0, stop - len(value)) : stop][::-1])
                if _tells(text[start:stop], text.endswith(_ELLIPSES, 0, start)):
                    yield start, stop
