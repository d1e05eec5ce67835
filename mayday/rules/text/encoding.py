"""A watched file as lines, without losing a byte of its encoding or line ends."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from mayday.rules.text.diff import split_lines

_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def decode(data: bytes) -> str:
    """Decodes any bytes. Latin-1 is the fallback, because it writes every byte back unchanged."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


@dataclass(frozen=True)
class Text:
    lines: list[bytes]  # UTF-16 is held as UTF-8; any other encoding as it is
    mark: bytes = b""  # the byte order mark

    @classmethod
    def of(cls, data: bytes) -> "Text | None":
        """Splits a file's bytes into lines. Returns None for a binary file."""
        if wide := _WIDE.get(data[:2]):
            try:
                return cls(split_lines(data[2:].decode(wide).encode()), data[:2])
            except UnicodeError:
                return None
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        return None if b"\0" in data else cls(split_lines(data[len(mark) :]), mark)

    def saved(self, lines: Sequence[bytes]) -> bytes:
        data = b"".join(lines)
        return self.mark + (decode(data).encode(_WIDE[self.mark]) if self.mark in _WIDE else data)

    @property
    def newline(self) -> bytes:
        return b"\r\n" if self.lines and self.lines[0].endswith(b"\r\n") else b"\n"

    @property
    def encoding(self) -> str:
        data = b"".join(self.lines)
        return "utf-8" if decode(data).encode() == data else "latin-1"
