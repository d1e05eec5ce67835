"""Where the secrets are in a text. Every pattern is bounded, so the time is linear in the text's length."""

import bisect
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from mayday.rules.text import arguments, tokens

HANDLE = re.compile(r"\[secret:[0-9a-f]{8}\]")
_PIECE_OF_HANDLE = re.compile(r"\[secret:[0-9a-f]*|\bsecret:[0-9a-f]{8}\b|(?<![\w\[-])[0-9a-f]{8}\]")
Origin = Literal["config", "code", "output"]

_HINT = re.compile(r"pass|pw|secret|token|key|cred|auth|salt|cookie|session|signature|dsn|psk")
_NAME = re.compile(r"(?<![\w.-])[\w.-]{2,80}(?![\w.-])")
_KEY = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase)?|pwd|masterauth)"
    r"|(?P<strong>secret|token|psk|credential|(?:api|app|access|private|secret|license|master|signing|encryption|auth)[_.-]?key)"
    r"|key|auth|authorization|salt|cookie|session(?:_?id)?|signature|dsn|pw)"
    r"s?(?:[_.-]?(?:base|hash|value|old|new|prod|\d+))?$",
    re.IGNORECASE,
)
_INNOCENT_KEY = re.compile(
    r"(?:by|com|sur|(?:proxy|cgi|wsgi|grpc|memcached|first|second|single)[_-]?)pass$"
    r"|(?:max|min|num|total|prompt|completion|input|output|server)[_-]?tokens$"
    r"|(?:primary|foreign|sort|cache|partition|routing|public|idempotency)[_-]?keys?$",
    re.IGNORECASE,
)
_SIGN = re.compile(
    r"""(?:\\?["'])?\]?(?:[ \t]*:[ \t]*(?:str|string|bytes|String)(?=[ \t]*=))?"""
    r"""(?:[ \t]*(?P<sign>=>|:=|={1,3}|!==?|[:,>]|value=)[ \t]*|[ \t]+)(?:[bru]?\\?(?P<quote>"{3}|'{3}|["']))?"""
)
_WORD = re.compile(r"""[^\s"'<;,&)}]+""")
_STARTS_LINE = re.compile(
    r"""[\s$"'-]*(?:(?:export|set|setenv|env|arg|\w+_header|\w+_param)[ \t]+\$?|Environment="?)?""", re.IGNORECASE
)
_SETS_BY_CALL = re.compile(r"""(?:define|env|environ\.get|setdefault|ini_set|setProperty|ENV\.fetch)\(\s*["']$""")
_EXPRESSION = re.compile(
    r"""[A-Za-z_$][\w.:>$-]{0,80}[(\[](?:["'$)]|[\w., ]{0,80}[)\]](?![^\s;,.)])|\s*$)"""
    r"|(?:[A-Z]+(?:_[A-Z]+)+|(?:self|os|settings|config|process|request)\.[\w.]+|\$[A-Za-z_]+)(?![^\s;,)])"
)
_NAMES_A_SLOT = re.compile(r"\w*(?:SCOPE|SESSION|CONTEXT|CONFIG|LOOKUP|STATE|META)_KEY [a-z_.:-]+")
_NO_VALUE = re.compile(
    r"(?:true|false|yes|no|on|off|none|null|nil|required|optional|\W*|[|>][+-]?|\$[A-Z_]+|%s|\{\w*\}|<[\w -]+>)$"
    r"|\$\{|\$\(|\{\{|%\(|%env|<%|<\?|'\s?\.\s?\$|!env|!vault|\*{17}|\w{1,20}://|unix:|[a-z\d.-]+:\d{2,5}$"
    r"|(?-i:[.~]{0,2}/[a-z_.][a-z\d_.-]*(?:/[\w.@ -]*)*$)",
    re.IGNORECASE,
)
_HEADER = (
    r"(?i)(?:header (?:always )?(?:set|add|append)|(?:set|add)-header|header_up) {1,40}"
    r"""[\w-]{0,40}(?:key|token|secret|password) {1,40}["']?(?![$%{"'])([^\s"']+)"""
)
_FALLBACK = r"""(?i)(?:pass(?:word|wd)?|secret|token|api_?key)["'\])]{0,3} ?(?:\|\||\?\?|\?:) ?["']([^"']{1,256})["']"""
# These patterns find secrets by their position. Each is tried only on a line that holds its marker.
_PLACES = [
    (mark, re.compile(pattern))
    for mark, pattern in [
        ("://", r"""://(?![\d.]+:|localhost:)[^\s/:@]{0,128}:(?!\d{1,5}[/?#,])([^\s"'<>]{1,256})@(?=[\w\[/.$-])"""),
        ("://", r"://([\w-]{16,256})@"),
        ("@", r"""(?<=\w):([^\s:"']{1,128})@(?:tcp|unix)\("""),
        (":", r"^[\w.@-]{1,80}:(?:\{[A-Z0-9-]{1,20}\}|(?=\$\w{1,8}\$))(\S+)"),  # htpasswd
        (":", r"^[\w.*-]{1,255}:(?:\d{2,5}|\*):[\w*-]{1,80}:[\w*-]{1,80}:(\S+)$"),  # .pgpass
        ("$", r"(\$(?:2[aby]|apr1|argon2i?d?|[156y])\$[\w./$=,+]{20,})"),
        ("bearer ", r"\bBearer {1,4}((?=[\w.~+/=-]{0,80}[\d_=-])[\w.~+/=-]{8,})"),
        ("basic ", r"\bBasic {1,4}((?=[\w+/]{0,80}[\d=])[\w+/=]{8,})"),
        ("authorization", r"""(?i)authorization[\\"'\]:=, \t]{1,8}(?:bearer|basic|token|apikey) ([\w.~+/=-]{4,})"""),
        ("hooks", r"(?:hooks\.slack\.com/services|/api/webhooks)/([\w/-]{12,})"),
        ("services", r"/services\\?/(T[A-Z\d]{4,20}\\?/B[A-Z\d]{4,20}\\?/\w{12,80})"),  # Slack's path without its host
        ("oracle", r"""\b(?:cx_Oracle|oracledb)\.connect\( ?(?:dsn ?= ?)?["']\w{1,128}/([^\s"'@]{1,128})"""),
        ("jdbc:oracle", r"""(?i)jdbc:oracle:\w{1,8}:[\w$#.-]{1,128}/("[^"]{1,128}"|[^\s"'<>]{1,128})@"""),
        ("/", r"""\b(?:sqlplus|sqlldr|rman target|(?:exp|imp)dp) (?:-\w{1,8} ){0,3}\w{1,128}/([^\s"'@]{1,128})"""),
        ("sshpass", r"""\bsshpass -p ?["']?([^\s"']+)"""),
        ("curl", r"""\bcurl\b.{0,200}? (?:-u|--user) ["']?[\w.@-]{0,80}:([^\s"']+)"""),
        (" -p", r"""\b(?:mysql\w{0,8}|mariadb) (?:.{0,200}? )?-p["']?([^\s"']+)"""),
        ("redis-cli", r"""\bredis-cli (?:.{0,200}? )?-a ["']?([^\s"']+)"""),
        ("identified by", r"(?i)identified by '([^']{1,256})'"),
        ("mosquitto_", r"""\bmosquitto_\w{1,8} (?:.{0,200}? )?-P ["']?([^\s"']+)"""),
        ("login ", r"\blogin \S{1,80} password (\S+)$"),  # .netrc
        ("user ", r"^\s{0,40}user \S{1,80} {1,40}(?:\w{1,20}-)?password {1,40}(\S+)"),
        ("auth ", r"^\s{0,40}(?:[\w-]{1,40} {1,40})?auth {1,40}[\w.@-]{1,80}:(?!//|\d{2,5}\b)(\S+)"),
        ("dns ", r"^\s{0,40}(?:acme_)?dns \w{1,40} ([\w-]{20,})\s*$"),  # a provider's token
        ("header", _HEADER),
        ("||", _FALLBACK),
        ("??", _FALLBACK),
        ("?:", _FALLBACK),
        ("user ", r"^user \S{1,80} .{0,80}?>(\S+)"),  # a Redis ACL
    ]
]
# Hiding these wherever they show would blot out ordinary text, and so give them away.
_EVERYDAY = re.compile(
    r"passw(?:or)?d|secret|postgres(?:ql)?|mariadb|rabbitmq|default|example|testing|scram-sha-256|bearer", re.I
)
_PLACEHOLDER = re.compile(r"\$\{|\{\{|(?:\{\w*\}|%s|\$[A-Z_]+|\*+)$")
_PEM = re.compile(r"-----(BEGIN|END) [A-Z ]{0,30}PRIVATE KEY")
_OPENS_VALUE = re.compile(r"""\s*(?:-\s+)?["']?([\w.-]{2,80})["']?\s*[:=]\s*(?:([|>][+-]?|"{3}|'{3})|\[)?\s*$""")
_NAMES_NEXT = re.compile(r"""\s*(?:-\s+)?(?:"?name"?:\s*|<name>)["']?([\w.-]{2,80})""")
_NEXT_VALUE = re.compile(r"""\s*(?:"?value"?:\s*|<value>)["']?""")
LONGEST_ELEMENT = 8192
GLANCE = 256  # this many characters of a value decide whether it is a secret


class Span(NamedTuple):
    start: int
    end: int
    named: bool  # known by its key or place, so the same value must be hidden wherever else it shows


def looks_random(value: str) -> bool:
    return len(value) >= 8 and " " not in value and bool(re.search(r"\d", value) and re.search(r"[a-zA-Z]", value))


def is_everyday(value: str) -> bool:
    return bool(_EVERYDAY.fullmatch(value))


def _secret_key(key: str) -> re.Match[str] | None:
    return None if not _HINT.search(key.lower()) or _INNOCENT_KEY.search(key) else _KEY.search(key)


def is_secret(key: str, value: str) -> bool:
    found, value = _secret_key(key[-80:]), value[:GLANCE]
    if not found or _NO_VALUE.match(value):
        return False
    if re.fullmatch(r"\d{1,5}\w?", value):
        return bool(found["password"]) and len(value) > 3
    certain = found["password"] or found["strong"] or (key.isupper() and key.endswith(("AUTH", "KEY", "SALT")))
    return bool(certain) or looks_random(value)


def _quoted_end(line: str, start: int, quote: str, escaped: bool, limit: int) -> int:
    closer = rf"\\{quote}" if escaped else quote
    found = re.compile(rf"(?:(?!{closer})(?:\\.|.))*+").match(line, start, limit)
    return found.end() if found else start


def _bare_end(line: str, start: int, sign: str, whole_line: bool, limit: int) -> int:
    if sign == ">":
        return end if (end := line.find("<", start, limit)) >= 0 else limit
    if whole_line:  # an INI or YAML value runs to the end of its line, spaces and all
        rest = re.split(r"\s[#;]|\s[\w.-]{1,80}=", line[start:limit], maxsplit=1)[0]
        return start + len(rest.rstrip().removesuffix(";").removesuffix(","))
    return word.end() if (word := _WORD.match(line, start, limit)) else start


def _assigned(line: str, key: re.Match[str], origin: Origin) -> Span | None:
    joint = _SIGN.match(line, key.end())
    if not joint:
        return None
    start, sign, quote, before = (
        joint.end(),
        joint["sign"] or "",
        joint["quote"],
        line[max(0, key.start() - 40) : key.start()],
    )
    first = key.start() < 200 and bool(_STARTS_LINE.fullmatch(line, 0, key.start()))
    inside_quotes = before.endswith(("'", '"')) and line[key.end()] not in "'\"\\"
    whole_line = first and origin == "config" and bool(sign) and not inside_quotes

    def end(limit: int) -> int:
        if quote:
            return _quoted_end(line, start, quote, joint[0].endswith(f"\\{quote}"), limit)
        return _bare_end(line, start, sign, whole_line, limit)

    value = line[start : end(min(len(line), start + GLANCE))]
    # A quote right after the sign closes a string where the key stands inside one: "password=" + typed.
    if not is_secret(key[0], value) or (quote and inside_quotes and before.endswith(quote) and origin == "code"):
        return None
    if quote and origin == "code" and _NAMES_A_SLOT.fullmatch(f"{key[0]} {value}"):
        return None
    if not quote and sign != ">":
        in_shell = first and joint[0] == "=" and key[0].isupper()
        a_name = (
            origin == "code"
            and not in_shell
            and not (looks_random(value) and re.fullmatch(r"[a-zA-Z\d+/=-]+", value) and sign != ",")
        )
        if a_name or _EXPRESSION.match(line, start, start + GLANCE):
            return None
    # Prose can say "the password is wrong" or "token: expired". Only a line that sets a key surely holds one.
    match sign:
        case ":":
            sets = bool(quote) or whole_line or bool(re.match(r"x-|api-", key[0], re.IGNORECASE))
        case ",":
            sets = bool(quote and _SETS_BY_CALL.search(before))
        case ">":
            sets = bool(re.search(r"<(?:\w+:)?$", before)) and line.find("</", start, start + LONGEST_ELEMENT) >= 0
        case "":
            alone = bool(quote) or not line[start + len(value) : start + GLANCE].split("#")[0].strip(" \t\r\n;")
            sets = (
                key[0].startswith("--")
                or (first and origin == "config" and alone)
                or bool(quote and key[0] == "PASSWORD")
            )
            sets = sets and not value.startswith("-")
        case _:
            sets = not (sign.startswith(("==", "!=")) and origin == "code" and not key[0].lower().endswith("password"))
    if sets or (looks_random(value) and "=" not in value.rstrip("=")) or (looks_random(value) and sign == ":"):
        return Span(start, end(len(line)), True)
    return None


def without_handles(line: str) -> str:
    """Replaces each handle with as many asterisks, so that redacting twice changes nothing."""
    return HANDLE.sub(lambda handle: "*" * len(handle[0]), line)


def pieces_of_handles(line: str) -> list[str]:
    """What is left of the handles that an edit has cut or misspelled."""
    return _PIECE_OF_HANDLE.findall(without_handles(line))


def find(line: str, origin: Origin) -> list[Span]:
    line = without_handles(line)
    lower = line.lower()
    spans = [Span(*found.span(1), True) for mark, place in _PLACES if mark in lower for found in place.finditer(line)]
    spans += [Span(*place, True) for place in (*arguments.passwords(line), *tokens.in_webhooks(line))]
    spans = [s for s in spans if not _PLACEHOLDER.match(line, s.start, s.end)]
    if _HINT.search(lower):
        covered = 0
        for key in _NAME.finditer(line):
            if key.start() >= covered and _secret_key(key[0]) and (span := _assigned(line, key, origin)):
                spans.append(span)
                covered = span.end
    return spans + [Span(*place, False) for place in tokens.by_their_shape(line)]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _trimmed(line: str, start: int = 0) -> Span:
    end = len(line.rstrip().removesuffix("</value>").rstrip("\"',"))
    return Span(len(line) - len(line[start:].lstrip(" \t\"'")), end, True)


def below_their_keys(lines: Sequence[str]) -> Iterator[tuple[int, Span]]:
    """Yields secrets whose key is on an earlier line: a PEM body, a YAML block, a `name` and `value` pair, or
    an argument of a call.
    """
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    for start, end in arguments.passwords("\n".join(lines)):
        at = bisect.bisect(starts, start) - 1
        if not _PLACEHOLDER.match(lines[at], start - starts[at], end - starts[at]):
            yield at, Span(start - starts[at], end - starts[at], True)
    in_pem, key, opener, depth = False, "", "", 0
    for at, line in enumerate(lines):
        if mark := _PEM.search(line):
            in_pem = mark[1] == "BEGIN" and "-----END" not in line
            continue
        if not line.strip():
            continue
        span = None
        if key and (opener.startswith(("'", '"')) or _indent(line) > depth):
            nested = not opener and re.match(r"""\s*(?:#|["']?[\w.-]+["']?\s*(?::\s|:$|=)|-\s+\w+:)""", line)
            span = None if nested else _trimmed(line, _indent(line) + 2 * line.lstrip().startswith("- "))
            key = "" if nested or (opener.startswith(("'", '"')) and opener in line) else key
            span = span if span and is_secret(key or "secret", line[span.start : span.end]) else None
        else:
            key = ""
        if in_pem and re.fullmatch(r"[A-Za-z0-9+/=]+", line.strip()):
            span = _trimmed(line)
        elif at and (value := _NEXT_VALUE.match(line)) and (name := _NAMES_NEXT.match(lines[at - 1])):
            span = _trimmed(line, value.end())
            span = span if is_secret(name[1], line[span.start : span.end]) else None
        if span and span.start < span.end:
            yield at, span
        elif len(line) < GLANCE and (opens := _OPENS_VALUE.match(line)) and is_secret(opens[1], "word"):
            key, opener, depth = opens[1], opens[2] or "", _indent(line)


def key_before(text: str) -> str:
    """The key that a secret belongs to: the last words of its line that come before it."""
    return " ".join(re.findall(r"[\w-]+", HANDLE.sub(" ", text)[-GLANCE:])[-8:])
