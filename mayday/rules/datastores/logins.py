"""Finds the login for a datastore in the settings that name its address."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from mayday.rules.approval.cover_ups import active
from mayday.rules.diagnosis.endpoints import LONGEST_LINE, Endpoint, Product, endpoints_in, product_named

_URL = re.compile(r"""(?<![\w+])[a-z][\w+]{1,30}://[^\s"'<>]+""")
_SETTING = re.compile(
    r"""(?i)(?<![\w.-])(?P<prefix>[\w.-]{0,40}?)(?P<key>host(?:name)?|port|user(?:name)?|pass(?:word|wd)?|name|database|db)"""
    r"""["']?\]?\s{0,20}(?:=>|[=:,])\s{0,20}(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>[^\s"'(\[$]+?)[,;]?(?:\s|$))"""
)
_ROLES = {"host": "host", "port": "port", "user": "user", "pass": "password"}


@dataclass(frozen=True)
class Login:
    user: str = ""
    password: str = field(default="", repr=False)
    database: str = ""
    tls: bool = False
    is_exact: bool = False  # it comes whole from a URL, and was not pieced together from keys


def login_in_url(url: str, endpoint: Endpoint) -> Login | None:
    """Returns None unless the URL is that of this endpoint, so that no password goes to another server."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if not product_named(parts.scheme) or endpoint.key not in [each.key for each in endpoints_in(url)[:1]]:
        return None
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return Login(user, password, unquote(parts.path.strip("/")), parts.scheme in ("rediss", "valkeys"), is_exact=True)


def login_in(text: str, endpoint: Endpoint, product: Product) -> Login | None:
    lines = list(active(line[:LONGEST_LINE] for line in text.splitlines()))
    urls = (login_in_url(url, endpoint) for line in lines for url in _URL.findall(line))
    if (whole := next(filter(None, urls), None)) and (whole.user or whole.password):
        return whole
    settings = [
        (at, found["prefix"].lower(), _ROLES.get(found["key"].lower()[:4], "database"), value)
        for at, line in enumerate(lines)
        for found in _SETTING.finditer(line)
        if (value := found["double"] or found["single"] or found["bare"])
    ]
    anchors = [each for each in settings if each[2:] == ("port", str(endpoint.port))]
    if not anchors and endpoint.port == product.port:
        words = (*product.words, *(("db", "database", "pg") if "SQL" in product.name else ()))
        named = [each for each in settings if each[1].startswith(words)]
        anchors = [each for each in named if each[2] == "host" and _is_host(each[3], endpoint)]
    if not anchors:
        return whole
    line, prefix = anchors[0][:2]
    # The farthest come first, so that the nearest of each kind stays.
    beside = sorted((each for each in settings if each[1] == prefix), key=lambda each: -abs(each[0] - line))
    values = {role: value for at, _, role, value in beside if prefix or abs(at - line) <= 8}
    if not values.keys() & {"user", "password"} or not _is_host(values.get("host", "localhost"), endpoint):
        return whole
    return Login(values.get("user", ""), values.get("password", ""), values.get("database", ""))


def required_login(settings: Iterable[str]) -> Login | None:
    """The password that a Redis server's own settings ask for. The last one counts, as it does for Redis."""
    found = [each for text in settings for each in re.findall(r"(?mi)^[ \t]*requirepass[ \t]+(\S+)[ \t\r]*$", text)]
    return Login(password=found[-1].strip("\"'")) if found else None


def _is_host(host: str, endpoint: Endpoint) -> bool:
    return Endpoint(host=host, port=endpoint.port).key == endpoint.key
