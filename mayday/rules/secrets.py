"""Where the secrets are in a line of text."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

HANDLE = re.compile(r"\[secret:[0-9a-f]{8}\]")
Origin = Literal["config", "code", "output"]

_STRONG = r"pass(?:word|wd|phrase)|[a-z]pass|pwd|secret|token|(?:api|access|private|secret|license)[_.-]?key|credential"
_WEAK = r"pass|key|auth|authorization|salt|cookie|session(?:_?id)?|signature|dsn|pw"
_KEY = re.compile(rf"(?:(?P<strong>{_STRONG})|{_WEAK})s?(?:[_.-]?(?:base|hash|value|\d+))?$", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]{2,80})(?=(?:\\?["'])?\]?(?P<sign>[ \t]*(?:=>|:=|[=:,>])[ \t]*|[ \t]+)"""
    r"""(?:b?\\?(?P<quote>["'])(?P<quoted>(?:(?!\\?(?P=quote))(?:\\.|[^\n])){1,512})|(?P<bare>[^\s"'<]{1,512})))"""
)
_ALWAYS = re.compile(
    r"://[^\s/:@]{0,128}:([^\s/]{1,256})@"
    r"|^[\w.@-]+:(?:\{[A-Z0-9-]+\}|(?=\$\w+\$))(\S+)"
    r"|\b(?:Bearer|Basic) +((?=[\w.~+/=-]*[\d_=-])[\w.~+/=-]{8,})"
)
_RANDOM = re.compile(
    r"(?<![0-9a-fA-F])[0-9a-fA-F]{32,}"
    r"|\b(?:sk|pk|rk|gh[pousr]|glpat|xox[abprs])[-_][\w-]{12,}|\bAKIA[A-Z0-9]{16}|\beyJ[\w-]{8,}\.[\w.-]{16,}"
    r"|(?<![\w+/-])[A-Za-z0-9+/]{24,}={0,2}"
)
_PLAIN = re.compile(
    r"(?:true|false|yes|no|on|off|none|null|nil|required|optional|\W*|\d{1,4}\w?)$"
    r"|\$\{|\$[A-Z_]+$|\{\{|%\(|\.{0,2}/[\w.-]+(?:/|$)|\w+://|unix:|[\w.-]+:\d+$",
    re.IGNORECASE,
)
_HINT = re.compile(r"pass|pw|secret|token|key|cred|auth|salt|cookie|session|signature|dsn", re.IGNORECASE)


class Span(NamedTuple):
    start: int
    end: int
    named: bool  # known by its key or place, so the same value must be hidden wherever else it shows


def _looks_random(value: str) -> bool:
    return len(value) >= 8 and " " not in value and bool(re.search(r"\d", value) and re.search(r"[a-zA-Z]", value))


def is_secret(key: str, value: str) -> bool:
    found = _KEY.search(key)
    if not found or _PLAIN.match(value) or key.lower().endswith(("bypass", "compass")):
        return False
    certain = found["strong"] or (key.isupper() and key.endswith(("PASS", "AUTH", "KEY")))
    return bool(certain) or _looks_random(value)


def _assigned(line: str, origin: Origin) -> Iterator[Span]:
    for found in _ASSIGNMENT.finditer(line):
        if not _KEY.search(found["key"]):
            continue
        group = "quoted" if found["quoted"] else "bare"
        value, sign = found[group], found["sign"].strip()
        first = not line[: found.start()].strip(" \t-$\"'").removeprefix("export").strip()
        if group == "bare":
            value = value.rstrip(";,") if first and origin == "config" else re.split(r"[;,&)}]", value)[0]
            if re.match(r"[A-Za-z_$][\w.]*[(\[]", value) or (origin == "code" and not _looks_random(value)):
                continue
        # Prose says "the password is wrong" and "token: expired"; only a line that sets a key is taken at its word.
        sets = sign in ("=", "=>", ":=", ">") or (group == "quoted" and sign == ":") or (first and origin == "config")
        if is_secret(found["key"], value) and (_looks_random(value) or (sets and sign != ",")):
            yield Span(found.start(group), found.start(group) + len(value), True)


def _is_token(text: str) -> bool:
    """Tells base64 from a long path or a long name by how often the kind of character changes."""
    if not re.fullmatch(r"[A-Za-z0-9+/]+=*", text) or re.fullmatch(r"[0-9a-fA-F]+|AKIA\w+", text):
        return True
    return len(re.findall(r"[a-z]+|[A-Z]+|\d+", text)) > len(text) * 0.45 and bool(re.search(r"[\d+=]", text))


def find(line: str, origin: Origin) -> list[Span]:
    spans = [Span(*found.span(found.lastindex or 0), True) for found in _ALWAYS.finditer(line)]
    spans = [span for span in spans if not re.match(r"\$\{|\{\{|\{\w+\}$|%s$", line[span.start : span.end])]
    if _HINT.search(line):
        spans += _assigned(line, origin)
    return spans + [Span(*found.span(), False) for found in _RANDOM.finditer(line) if _is_token(found[0])]


def key_before(text: str) -> str:
    """The key that a secret belongs to: the words of its line that come before it."""
    return " ".join(re.findall(r"[\w-]+", HANDLE.sub("", text)))
