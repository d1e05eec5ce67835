"""The hosts and datastores that a text points at."""

import re

_ADDRESS = re.compile(
    r"""[a-z][a-z0-9+.-]*://(?:[^\s/@]*@)?(/?[^\s/"';,)]+|/+[^\s"';,)]+)
    | \b(\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?)
    | (\[[0-9a-f]*:[0-9a-f:]+\](?::\d+)?)
    | \b([a-z][\w.-]*:\d{2,5})\b
    | ([\w./-]+\.(?:db|sqlite3?|sock|rdb))\b
    | \b((?:[a-z0-9-]+\.)+(?:com|net|org|io|dev|cloud|internal|local|lan|example|test))\b(?![.(\w])
    | (?:host|hostname|server|addr|address|endpoint|port|dbname|database)["']?\s*(?:=>|[=:\s])\s*["']?([\w./:-]+)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DATASTORE = re.compile(r"\b(?:postgres|mysql|mariadb|redis|mongodb|amqp)[\w+]*://(?:[^\s/@]*@)?([^\s\"';,)?]+)")


def addresses(text: str) -> set[str]:
    return {found[found.lastindex or 0] for found in _ADDRESS.finditer(text)} | set(_DATASTORE.findall(text))
