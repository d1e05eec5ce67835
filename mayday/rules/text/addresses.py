"""The hosts and datastores that a text points at. Every pattern is bounded, so a long line is no slower than many."""

import re

_PLAIN = re.compile(
    r"""(?<=\w)://(?:[^\s"'<>]{0,384}@(?=[\w\[/]))?(/{0,3}[^\s/"'`<>;,)?\#]{1,255})
    | (?<![\w.])(\d{1,3}(?:\.\d{1,3}){3}(?::\d{1,5})?)(?![\w.])
    | (\[[0-9a-f]{0,4}:[0-9a-f]{0,4}:[0-9a-f:]{1,40}\](?::\d{1,5})?)
    | (?<![\w./-])([\w./-]{1,255}\.(?:db|sqlite3?|sock|rdb))(?![\w.(])
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NAMED = re.compile(
    r"""(?<![\w.\[{-])([a-z][\w.-]{0,255}:\d{2,5})(?![\w%\]}.])
    | (?<![\w.-])((?:[a-z0-9-]{1,63}\.){1,8}(?:com|net|org|io|dev|cloud|internal|local|lan|example|test))(?![.(\w-])
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SET = re.compile(
    r"""(?:(?<![a-z])|(?-i:(?<=[a-z])(?=[A-Z]))|(?<=db)|(?<=pg))
    (?:hosts?|hostname|servers?|addr|address|endpoint|port|db_?name|database|replicaof|slaveof|(?<=[iy]_)pass)
    ["']?\]?(?P<sign>[ \t]{0,40}(?:=>|=(?!=)|[:>]|,(?=\s?["']))[ \t]{0,40}|[ \t]{1,40})\[?(?P<quote>["']?)
    (?P<value>[\w./:-]{1,255}+)(?P<after>[(\[]|[ \t]+[a-z])?""",
    re.IGNORECASE | re.VERBOSE,
)
_NOTHING = re.compile(r"true|false|yes|no|on|off|none|null|nil|str|int|string|\W+|.*://.*", re.IGNORECASE)
_DATASTORE = re.compile(
    r"""\b(?:postgres|mysql|mariadb|redis|mongodb|amqp|sqlite)[\w+]{0,20}://(?:[^\s"']{0,384}@)?([^\s"';,)?]{1,512})"""
)
_STRING = re.compile(r""""[^"]{0,2000}"|'[^']{0,2000}'""")


def _set_by_key(text: str, code: bool) -> set[str]:
    found = set()
    for setting in _SET.finditer(text):
        value, spaced = setting["value"], not setting["sign"].strip()
        # "the server is down" is prose, and `host = settings.HOST` names no host.
        prose = spaced and not re.fullmatch(r"\s*[\w.-]*", text[max(0, setting.start() - 80) : setting.start()])
        computed = not setting["quote"] and (setting["after"] in ("(", "[") or (code and not value.isdecimal()))
        if not (prose or computed or _NOTHING.fullmatch(value) or (spaced and value.isalpha() and setting["after"])):
            found.add(value)
    return found


def addresses(text: str, code: bool = False) -> set[str]:
    """Returns the addresses in a text. In code, a dotted name such as `self.db` counts only inside a string."""
    literal = " ".join(_STRING.findall(text)) if code else text
    found = {hit[hit.lastindex or 0] for hit in _PLAIN.finditer(text) if not code or hit.lastindex != 4}
    found |= {hit[hit.lastindex or 0] for pattern in (_PLAIN, _NAMED) for hit in pattern.finditer(literal)}
    return found | _set_by_key(text, code) | set(_DATASTORE.findall(text))
